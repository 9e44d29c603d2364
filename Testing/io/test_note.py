"""The header note: what this release writes, and what 0.1.0 wrote."""

from pathlib import Path

import pytest

from VesselWallDenoiseLib.io import read_provenance, read_volume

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
