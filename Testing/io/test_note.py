"""The header note: what this release writes, and what 0.1.0 wrote."""

from dataclasses import replace
from pathlib import Path

import nibabel
import pytest

from VesselWallDenoiseLib.io import read_provenance, read_volume, write_volume

RELEASED = Path(__file__).parents[1] / "released" / "note"


@pytest.mark.parametrize("name", sorted(path.name for path in RELEASED.iterdir()))
def test_an_output_of_0_1_0_opens_whole(name):
    volume = read_volume(RELEASED / name)
    strength, mean = {"half": (0.5, 501.274), "matched": (1, 500.951), "removed": (0.5, 0.694)}[
        name.split(".")[0]
    ]
    provenance = volume.provenance
    assert (provenance.model, provenance.weights) == ("self-supervised", "12a165f7")
    assert provenance.strength == strength
    assert provenance.is_matched == name.startswith("matched")
    assert provenance.is_removed_noise == name.startswith("removed")
    assert read_provenance(RELEASED / name).model == provenance.model
    assert volume.voxels.mean() == pytest.approx(mean, abs=0.002)
    assert volume.spacing + volume.origin == pytest.approx((0.5, 0.5, 0.6, 1, -2, 3))


@pytest.mark.parametrize("extension", [".nii", ".nii.gz", ".nrrd", ".mha", ""])
def test_an_output_knows_what_it_was_made_from(oblique, tmp_path, extension):
    reference = oblique.with_voxels(oblique.voxels + 1)
    result = oblique.as_denoised(
        oblique.voxels, model="血管 model=2", weights="0123abcd", reference=reference, device="cpu"
    )
    write_volume(result, tmp_path / f"out{extension}")
    stored = read_provenance(tmp_path / f"out{extension}")
    assert stored.to_record() == result.provenance.to_record()
    assert (stored.input_checksum, stored.reference_checksum) == (oblique.checksum(), reference.checksum())
    assert len({oblique.checksum(), reference.checksum(), replace(oblique, origin=(0, 0, 0)).checksum()}) == 3


@pytest.mark.parametrize("model", ["self-supervised", "a name that is too long for the field"])
def test_a_nifti_description_alone_keeps_the_checksum_and_the_matching(oblique, tmp_path, model):
    result = oblique.as_denoised(oblique.voxels, model=model, weights="0123abcd", reference=oblique)
    write_volume(result, tmp_path / "out.nii")
    image = nibabel.load(tmp_path / "out.nii")
    image.header.extensions.clear()
    nibabel.save(image, tmp_path / "stripped.nii")
    stored = read_provenance(tmp_path / "stripped.nii")
    assert (stored.weights, stored.is_matched, stored.model[:6]) == ("0123abcd", True, model[:6])
