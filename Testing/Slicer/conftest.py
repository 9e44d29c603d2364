"""Each test gets an empty scene and a freshly opened panel. It fails on any error that Slicer only logs."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from VesselWallDenoiseLib import denoise, write_volume
from VesselWallDenoiseLib.simulate.sample import sample_scan


@pytest.fixture(scope="session")
def application(tmp_path_factory):
    pytest.importorskip("PySide6")
    pytest.importorskip("slicer_core")
    from Testing.Slicer.rig.application import Application

    return Application(tmp_path_factory.mktemp("slicer"))


@pytest.fixture
def user(application, monkeypatch):
    import slicer
    import vtk

    from Testing.Slicer.rig.user import User

    escaped, log, usual_log = [], vtk.vtkStringOutputWindow(), vtk.vtkOutputWindow.GetInstance()
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: escaped.append(error))
    monkeypatch.setattr(slicer, "mrmlScene", application.scene, raising=False)
    vtk.vtkOutputWindow.SetInstance(log)
    application.open_module()
    yield User(application)
    application.close_module()
    application.start_afresh()
    vtk.vtkOutputWindow.SetInstance(usual_log)
    if escaped:
        raise escaped[0]
    # Slicer says this of every scene that it opens with an oblique view, and then restores the view.
    assert not [
        text for text in log.GetOutput().split("\n\n") if text.strip() and "name: Reformat" not in text
    ]
    assert not list(application.temporary_path.glob("*job*")), "patient images were left behind"


@pytest.fixture(scope="session")
def sample():
    """A small simulated scan: 128 x 128 x 8, with a wall 0.8 mm thick around its middle."""
    return sample_scan(shape=(8, 64, 64))


@pytest.fixture(scope="session")
def sample_files(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    moved = replace(sample.reference, origin=(1.5, -2.0, 0.0)).with_voxels(sample.reference.voxels * 3)
    write_volume(sample.fast.with_voxels(np.rint(sample.fast.voxels).astype(np.int16)), folder / "fast.nrrd")
    write_volume(moved, folder / "long.nrrd")
    return folder


@pytest.fixture(scope="session")
def denoised(sample):
    return denoise(sample.fast.with_voxels(np.rint(sample.fast.voxels).astype(np.int16))).voxels


@pytest.fixture
def logic(user):
    return user.application.widget.logic


@pytest.fixture
def scan(user, sample_files):
    return user.load(sample_files / "fast.nrrd")


@pytest.fixture
def result(user, scan, denoised):
    return user.add_result(scan, denoised)


@pytest.fixture
def reference(user, result, sample_files):
    """Stored 2.5 mm away from the scan, with three times its gain."""
    node = user.load(sample_files / "long.nrrd")
    user.choose(user.panel.scans.referenceSelector, node)
    return node


@pytest.fixture
def lumen():
    """The middle of the sample's labelled artery, in RAS."""
    return np.array([-12.7, -12.7, 1.6])
