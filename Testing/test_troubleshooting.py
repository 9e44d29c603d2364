"""Each fault under Scans and Outputs is provoked, and its message has the words that the page gives."""

import re
import shutil
from pathlib import Path

import pydicom
import pytest
import SimpleITK as sitk
from pydicom.encaps import encapsulate

from Testing.scanner import AXES, position, scanner_voxels, write_classic
from VesselWallDenoiseLib import Denoiser, VesselWallDenoiseError, Volume, read_volume, write_volume
from VesselWallDenoiseLib.errors import reason_of
from VesselWallDenoiseLib.io import list_cohort
from VesselWallDenoiseLib.io.bids import read_metadata
from VesselWallDenoiseLib.workflows.batch import Batch
from VesselWallDenoiseLib.workflows.batch_lock import batch_lock
from VesselWallDenoiseLib.workflows.denoise_file import Outputs, denoise_file

CHECKOUT = Path(__file__).parents[1]
PAGE = (CHECKOUT / "docs" / "how-to" / "troubleshoot.md").read_text("utf-8")
CELLS = re.findall(r"^\| (`[^|]*) \|", PAGE[PAGE.index("## Scans") : PAGE.index("## Models")], re.M)
SCAN = Volume(scanner_voxels())
RELEASED = CHECKOUT / "Testing" / "released" / "note"


def series(echoes=1, **attributes):
    (folder := Path("series")).mkdir()
    write_classic(folder, echoes, **attributes)
    return folder


def with_fourth_slice(syntax=None, **attributes):
    dataset = pydicom.dcmread(file := series() / "0004_e1.dcm")
    dataset.update(attributes)
    dataset.file_meta.TransferSyntaxUID = syntax or dataset.file_meta.TransferSyntaxUID
    dataset.save_as(file)
    read_volume(file.parent)


def moved(axis, millimetres):
    with_fourth_slice(ImagePositionPatient=(position(3) + millimetres * AXES[axis]).round(4).tolist())


def nrrd(*lines, sizes="2 2 2"):
    start = [
        "NRRD0004",
        "type: uchar",
        f"dimension: {len(sizes.split())}",
        f"sizes: {sizes}",
        "encoding: raw",
    ]
    Path("a.nrrd").write_text("\n".join([*start, *lines, "", "1234"]))
    read_volume("a.nrrd")


def written(name="a.nii"):
    write_volume(SCAN, name)
    return Path(name)


def batch(tree="in", **options):
    job = Batch(Path(tree), Path("out"), **options)
    return " ".join(report.reason for report in job.run(job.scans(), Denoiser(device="cpu")))


def batch_over(result):
    """`result` is the scan that the earlier output was made from, or its strength in a note of 0.1.0."""
    written("in/a.nii")
    card = Denoiser(device="cpu").card
    Path("out").mkdir()
    if isinstance(result, Volume):
        write_volume(
            result.as_denoised(result.voxels, model=card.name, weights=card.short_checksum), "out/a.nii"
        )
    else:
        image = SCAN.to_sitk()
        image.SetMetaData(
            "ITK_FileNotes",
            f"Denoised by VesselWallDenoise, strength {result}, model {card.name}@{card.short_checksum}",
        )
        sitk.WriteImage(image, "out/a.nii")
    return batch()


def bids_into_its_derivatives():
    written("in/sub-1/anat/sub-1_T1w.nii")
    Path("in/dataset_description.json").write_text("{}")
    Batch(Path("in"), Path("in/derivatives"))


def while_another_batch_runs():
    written("in/a.nii")
    with batch_lock(Path("out"), "00000000"):
        batch()


PROVOKED = {
    "Choose one": lambda: read_volume(series(echoes=2)),
    "is missing": lambda: with_fourth_slice(SeriesInstanceUID="1.2"),
    "doubled": lambda: with_fourth_slice(ImagePositionPatient=position(2)),
    "unevenly spaced": lambda: moved(2, 0.2),
    "shifted sideways": lambda: moved(0, 0.3),
    "damaged or cut short": nrrd,
    "needs its data file": lambda: nrrd("data file: gone.raw"),
    "an unknown unit": lambda: nrrd('units: "ft" "ft" "ft"'),
    "Unpack it first": lambda: read_volume(shutil.make_archive("a", "zip", written("in/a.nii").parent)),
    "only MR magnitude images": lambda: denoise_file(series(Modality="CT"), Outputs(Path("a.nii")), model=""),
    "not enough memory": lambda: reason_of(MemoryError()),
    "cannot be decoded": lambda: with_fourth_slice(
        pydicom.uid.JPEGLosslessSV1, PixelData=encapsulate([b"no"])
    ),
    "mosaic": lambda: read_volume(series(ImageType=["ORIGINAL", "PRIMARY", "MOSAIC"])),
    "colour, inverted or remapped": lambda: read_volume(series(PhotometricInterpretation="MONOCHROME1")),
    "holds several volumes": lambda: nrrd(sizes="2 1 1 2"),
    "and the limit is": lambda: nrrd(sizes="2000 2000 2000"),
    "holds DICOM slices": lambda: list_cohort(series()),
    "already denoised": lambda: read_volume(RELEASED / "half.nii").provenance.earlier_denoising,
    "already exists": lambda: written(written()),
    "is or holds an input": lambda: write_volume(read_volume(written()), "a.nii", overwrite=True),
    "holds files that are not": lambda: write_volume(SCAN, series(), overwrite=True),
    "has other settings": lambda: batch_over(0.5),
    "another version": lambda: batch_over(1),
    "from another scan": lambda: batch_over(SCAN.with_voxels(scanner_voxels(2))),
    "a folder of its own": bids_into_its_derivatives,
    "as a JSON object": lambda: read_metadata([written()]),
    "Another batch": while_another_batch_runs,
    "holds a series": lambda: shutil.copytree(RELEASED / "half", "out") and batch(series()),
    "End the name in": lambda: written("a.nii.gx"),
    "Cannot write": lambda: written(written() / "b.nii"),
}


@pytest.mark.parametrize("words", [words for cell in CELLS for words in re.findall(r"`(.*?)`", cell)])
def test_the_fault_gives_the_words_on_the_page(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    try:
        message = PROVOKED[words]()
    except VesselWallDenoiseError as error:
        message = str(error)
    assert words in message
