import numpy as np
import pydicom
import pytest

from VesselWallDenoiseLib import __version__, denoise, read_volume, write_volume


def shown(pacs, instance, frame=0):
    return pacs.get(f"instances/{instance['ID']}/frames/{frame}/rendered").astype(float)


@pytest.mark.parametrize("name", ["classic", "enhanced", "no window", "philips_cs4_classic", "hitachi"])
def test_a_pacs_files_the_result_under_its_study_and_shows_it_like_its_source(
    pacs, dicom_series, tmp_path, name
):
    source = dicom_series("classic" if name == "no window" else name)
    for file in source.iterdir() if name == "no window" else ():
        dataset = pydicom.dcmread(file)
        del dataset.WindowCenter, dataset.WindowWidth
        dataset.PatientName, dataset.SpecificCharacterSet = "Müller^Jürgen", "ISO_IR 100"
        dataset.save_as(file)
    scan = read_volume(source)
    result = denoise(scan) if name == "classic" else scan.as_denoised(scan.voxels, model="m", weights="0" * 8)
    write_volume(result, tmp_path / "result")
    pacs.send(source, "--required")
    (before,) = pacs.get("studies?expand")
    for _ in range(2):  # sending it again must add nothing
        pacs.send(tmp_path / "result")

    (study,) = pacs.get("studies?expand")
    assert len(pacs.get("patients")) == 1
    assert study["PatientMainDicomTags"] == before["PatientMainDicomTags"]
    (added,) = set(study["Series"]) - set(before["Series"])
    assert pacs.get(f"series/{added}")["MainDicomTags"]["SeriesDescription"].startswith("Denoised")
    slices = sorted(pacs.get(f"series/{added}/instances"), key=lambda each: each["IndexInSeries"])
    assert len(slices) == len(scan.voxels)

    ours = slices[len(slices) // 2]
    header = pacs.get(f"instances/{ours['ID']}/simplified-tags")
    assert header["SoftwareVersions"] == __version__
    (link,) = header["SourceImageSequence"]
    stored = {each["MainDicomTags"]["SOPInstanceUID"]: each for each in pacs.get("instances?expand")}
    original = shown(
        pacs, stored[link["ReferencedSOPInstanceUID"]], int(link.get("ReferencedFrameNumber", 1)) - 1
    )
    difference = shown(pacs, ours) - original
    assert original.std() > 5 and abs(difference.mean()) < 2
    assert np.abs(difference).mean() < (10 if name == "classic" else 1)  # of 255; the first lost its noise
