"""Time the Slicer panel on simulated paper-size volumes: python -m Testing.Benchmarks.panel

It runs on the test rig, with the real worker, and needs about 4 GB of memory. A time runs from the mouse
to the filled table, and includes reslicing both views but not drawing them. Run it on a quiet machine.
"""

import itertools
import tempfile
import time
from pathlib import Path

import numpy as np

from Testing.Benchmarks.measures import ARTERIES, SHAPE, head, timed
from Testing.Slicer.rig.application import Application
from Testing.Slicer.rig.user import User, circle
from VesselWallDenoiseLib.grids import resample

ACQUIRED = (75, 300, 300)
TO_RAS = np.array([-1, -1, 1])


def zero_filled(noise, seed):
    """Acquired on the paper's matrix, and stored as the scanner does."""
    volume = head(noise=1, seed=seed)
    acquired = resample(volume.voxels, ACQUIRED)
    acquired += np.random.default_rng(seed).normal(0, noise, ACQUIRED)
    return volume.with_voxels(np.rint(10 * np.abs(resample(np.abs(acquired), SHAPE))).astype(np.int16))


def watched(user, what, work):
    """Also report the longest time for which Slicer would have been frozen."""
    stalls, last = [], time.perf_counter()

    def is_idle():
        nonlocal last
        stalls.append(time.perf_counter() - last)
        last += stalls[-1]
        return user.panel.isIdle

    timed(what, lambda: (work(), user.wait(is_idle)))
    print(f"{'    its longest stall':<72}{max(stalls):8.3f}")
    assert not any(section.activity.hasFailed for section in user.panel.sections), user.reads()


def time_interaction(user, what, move):
    """The median of several moves, each until the table has followed."""

    def work():
        before = user.panel.rois.measurements
        move()
        user.wait(lambda: user.panel.rois.measurements is not before)
        for view in (user.application.red, user.application.yellow):
            view.logic.GetImageDataConnection().GetProducer().Update()

    timed(what, work, repeats=15)


def main(folder):
    application = Application(folder)
    from VesselWallDenoiseUI.scene.volumes import addVolume

    scan = addVolume(zero_filled(noise=12, seed=1), "fast")
    print(f"{'Seconds':<72}{'wall':>8}{'CPU':>8}")
    timed("Open the module", application.open_module)
    user = User(application)
    panel = user.panel
    user.choose(panel.scans.scanSelector, scan)
    watched(user, "Denoise, from the click to the result", panel.denoise.denoiseButton.click)
    reference = addVolume(zero_filled(noise=4, seed=2), "long")
    watched(
        user,
        "Register a reference",
        lambda: user.choose(panel.scans.referenceSelector, reference, wait=False),
    )

    middle = TO_RAS * ARTERIES["BA"]
    application.red.look_at(middle, 60)
    for artery, centre in ARTERIES.items():
        user.choose(panel.rois.arteryBox, artery)
        user.click(panel.rois.tools["find wall"])
        timed(
            f"One click in the {artery} lumen",
            lambda at=centre: (application.red.click(TO_RAS * at), user.wait()),
        )
    user.draw(panel.rois.tools["csf"], circle(np.add(middle, (0, 3.3, 0)), 0.6, count=4))
    user.draw(panel.rois.tools["parenchyma"], circle(np.add(middle, (0, 15, 0)), 5))
    assert len(panel.rois.measurements) == 8 * 3, user.reads()

    wall = application.scene.GetFirstNodeByName("BA wall")
    start, steps = np.array(wall.GetNthControlPointPositionWorld(0)), itertools.count(1)
    time_interaction(
        user,
        "Drag a wall's point: 8 ROIs, 3 volumes",
        lambda: wall.SetNthControlPointPositionWorld(0, *(start + np.array([0.01, 0, 0]) * next(steps))),
    )
    slider = panel.denoise.result.slider
    time_interaction(
        user, "Move the slider: views and table", lambda: setattr(slider, "value", float(next(steps)))
    )
    watched(user, "Blend the rest of the volume, after a pause of 0.25 s", lambda: None)
    watched(user, "Show the removed noise", panel.denoise.result.noiseButton.click)
    watched(user, "Propose 100 squares", panel.radiomics.proposeButton.click)
    watched(user, "CCC: 100 squares, 3 volumes", panel.radiomics.computeButton.click)
    application.scene.RemoveNode(panel.workspace.result.node)
    watched(user, "CCC: 100 squares, 2 volumes", panel.radiomics.computeButton.click)

    panel.denoise.denoiseButton.click()
    user.wait(lambda: 10 <= panel.denoise.activity.bar.value < 100)
    watched(user, "Cancel, until the worker has ended", panel.denoise.activity.cancelButton.click)
    application.close_module()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
