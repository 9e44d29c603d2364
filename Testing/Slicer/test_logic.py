"""VesselWallDenoiseLogic, as a script or another extension calls it."""

import csv
import re
from pathlib import Path

import pytest

from VesselWallDenoiseLib import VesselWallDenoiseError
from VesselWallDenoiseLib.errors import Cancelled

slicer = pytest.importorskip("slicer")

PAGE = Path(__file__).parents[2] / "docs" / "how-to" / "script-slicer.md"


def test_the_example_in_the_docs_runs_without_the_panel(user, application, tmp_path, monkeypatch):
    pytest.importorskip("radiomics")
    (example,) = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S)
    monkeypatch.setattr(slicer.app, "defaultScenePath", str(tmp_path))
    application.close_module()
    exec(example, names := {"slicer": slicer})
    application.open_module()

    rows = list(csv.DictReader((tmp_path / "snr.csv").read_text("utf-8-sig").splitlines()))
    assert [row["volume"] for row in rows[:3]] == ["Original", "self-supervised 75%", "Reference"]
    assert float(rows[1]["snr"]) > float(rows[0]["snr"])
    assert user.roi_table()["BA wall"]["SNR"] == [f"{float(row['snr']):.1f}" for row in rows[:3]]
    assert names["figures"].summary[1].enhancement_ratio == pytest.approx(0.8, abs=0.1)
    assert user.table(user.panel.artery.table)[1][2] == f"{names['figures'].summary[1].stenosis_percent:.0f}"
    reproducible = names["ccc"].volumes["Original"].reproducible
    assert user.table(user.panel.radiomics.view.table)[1][1] == f"{reproducible} of 465"


def test_a_script_gets_the_panels_refusals_as_errors(logic, scan, result):
    refused = {
        "Choose a scan": lambda: logic.denoise(None),
        "from 0 to 1": lambda: logic.denoise(scan, strength=75),
        "no reference": lambda: logic.denoise(scan, matchNoise=True),
        "separate scan": lambda: logic.register(scan, result),
        "no result of a scan": lambda: logic.setStrength(scan, 0.5),
        "not loaded from DICOM": lambda: logic.exportDicom(result, "anywhere"),
    }
    for words, call in refused.items():
        with pytest.raises(VesselWallDenoiseError, match=words):
            call()


def test_a_cancelled_job_calls_back_once_and_raises_when_waited_for(user, logic, scan):
    job, ends = logic.denoise(scan), []
    job.whenDone(ends.append)
    job.cancel()
    user.wait()
    assert ends == [job]
    with pytest.raises(Cancelled):
        job.wait()
    assert not logic.workspace(scan).results


def test_refresh_changes_no_node_and_starts_no_job(
    user, application, logic, scan, result, lumen, sample_files
):
    """Much is pending here that an update would act on: a new reference, a loaded ROI and new squares."""
    from VesselWallDenoiseUI.jobs.Job import unfinishedJobs

    logic.findWall(scan, lumen, (0, 0, 1))
    logic.addSquare(scan, lumen, (0, 0, 1))
    long = application.logics["Volumes"].AddArchetypeVolume(str(sample_files / "long.nrrd"), "long", 0)
    logic.setReference(scan, long)
    application.scene.AddNewNodeByClass("vtkMRMLMarkupsClosedCurveNode", "CSF")
    before = [(node, node.GetMTime()) for node in application.scene.GetNodes()]

    user.panel.refresh()

    assert user.panel.rois.measurements
    assert [(node, node.GetMTime()) for node in application.scene.GetNodes()] == before
    assert not unfinishedJobs
