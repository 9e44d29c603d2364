"""Time the Slicer panel on the person in a folder, and print JSON. `features.py` calls it.

It runs on the test rig, with the real worker. A time runs from the mouse to the filled table, and includes
reslicing both views but not drawing them.
"""

import itertools
import json
import resource
import statistics
import sys
import time
from pathlib import Path

import numpy as np

from Testing.Benchmarks.large_scans import seconds
from Testing.Slicer.rig.application import Application
from Testing.Slicer.rig.user import User, circle
from VesselWallDenoiseLib import read_volume
from VesselWallDenoiseLib.measure import Scan
from VesselWallDenoiseLib.study.scoring.volumes import list_for_reading, volume_file, write_blinded


class Stopwatch:
    def __init__(self, user):
        self.user, self.times, self.freezes = user, {}, {}

    def step(self, what, work):
        """Until the panel is at rest, noting the longest time for which Slicer would have been frozen."""
        last = time.perf_counter()

        def is_idle():
            nonlocal last
            self.freezes[what] = max(self.freezes.get(what, 0), time.perf_counter() - last)
            last = time.perf_counter()
            return self.user.panel.isIdle

        self.times[what] = seconds(lambda: (work(), self.user.wait(is_idle)))
        assert not any(section.status.hasFailed for section in self.user.panel.sections), self.user.reads()

    def interaction(self, what, move):
        """The median of several moves, each until the table has followed."""
        user = self.user

        def work():
            before = user.panel.rois.measurements
            move()
            user.wait(lambda: user.panel.rois.measurements is not before)
            for view in (user.application.upper, user.application.lower):
                view.logic.GetImageDataConnection().GetProducer().Update()

        self.times[what] = statistics.median(seconds(work) for _ in range(15))


def place_rois(user, watch, scan):
    """On the phantom's three arteries, and in its CSF and parenchyma."""
    bounds = np.zeros(6)
    scan.GetRASBounds(bounds)
    middle, width = bounds.reshape(3, 2).mean(axis=1), bounds[1] - bounds[0]
    user.application.upper.look_at(middle, width / 2)
    for side, artery in enumerate(("MCA", "BA", "ICA"), -1):
        user.choose(user.panel.rois.arteryBox, artery)
        user.click(user.panel.rois.tools["find wall"])
        lumen = np.add(middle, (0.16 * width * side, 0, 0))
        watch.step("Click in a lumen", lambda at=lumen: user.application.upper.click(at))
    for tool, offset, radius in (("csf", 0.085, 0.01), ("parenchyma", 0.19, 0.04)):
        user.draw(user.panel.rois.tools[tool], circle(np.add(middle, (0, offset * width, 0)), radius * width))
    assert len(user.panel.rois.measurements) == 8 * 3, user.reads()


def time_artery(user, watch, scan, folder):
    """The middle artery, through four fifths of the slab. The long scan stands in after contrast."""
    panel, upper, bounds = user.panel, user.application.upper, np.zeros(6)
    scan.GetRASBounds(bounds)
    middle, reach = bounds.reshape(3, 2).mean(axis=1), np.array([0, 0, 0.4 * (bounds[5] - bounds[4])])
    user.click(panel.artery.tools["follow from two clicks"])
    for end in (middle - reach, middle + reach):
        upper.look_at(end, 40)
        watch.step("Follow an artery: 3 volumes", lambda at=end: upper.click(at))
    controls, steps = panel.artery.crossSection, itertools.count(1)
    watch.interaction("Step along it", lambda: setattr(controls.slider, "value", next(steps) / 2))
    watch.step("Leave a cross-section out", controls.leaveOutBox.click)
    post = user.load(folder / "long" / "person.nrrd")
    watch.step(
        "Register and denoise a scan after contrast, and measure",
        lambda: user.choose(panel.contrast.postSelector, post, wait=False),
    )
    watch.step("Show subtraction", panel.contrast.showButton.click)
    user.click(panel.artery.deleteButton)
    user.click(panel.contrast.showButton)
    for node in (user.workspace.result.twin.node, post):
        user.application.scene.RemoveNode(node)
    user.wait()


def time_scoring(user, watch, folder):
    codes, scan = ["0" * 16, "1" * 16], Scan(read_volume(folder / "fast" / "person.nrrd"))
    for code in codes:
        write_blinded(scan, 500, volume_file(folder / "blinded", code))
    list_for_reading(folder / "blinded", codes, seed=0)
    user.type(user.panel.scoring.readerBox, "stopwatch")
    user.click(user.panel.scoring.openButton, answers=[folder / "blinded"])
    user.click(user.panel.scoring.scoreButtons[0])  # this waits, as a reader's first look does
    watch.step("Blinded scoring: the next volume", user.panel.scoring.scoreButtons[0].click)


def main(folder):
    application = Application(folder / "slicer")
    user = User(application)
    watch = Stopwatch(user)
    watch.times["Open the module"] = seconds(application.open_module)
    panel = user.panel
    scan, reference = (user.load(folder / kind / "person.nrrd") for kind in ("fast", "long"))
    user.choose(panel.scans.scanSelector, scan)
    watch.step("Denoise, from the click to the result", panel.denoise.denoiseButton.click)
    watch.step(
        "Register a reference", lambda: user.choose(panel.scans.referenceSelector, reference, wait=False)
    )
    place_rois(user, watch, scan)

    wall = application.scene.GetFirstNodeByName("BA wall")
    start, steps = np.array(wall.GetNthControlPointPositionWorld(0)), itertools.count(1)
    watch.interaction(
        "Drag a wall's point: 8 ROIs, 3 volumes",
        lambda: wall.SetNthControlPointPositionWorld(0, *(start + np.array([0.01, 0, 0]) * next(steps))),
    )
    slider = panel.denoise.result.slider
    watch.interaction(
        "Move the slider: views and table", lambda: setattr(slider, "value", float(next(steps)))
    )
    user.wait()
    watch.step("Check this scan", panel.checks.scanButton.click)
    user.click(panel.checks.tools["check finding"])
    spot = start + np.array([0, -12, 0])
    user.application.upper.look_at(spot, 40)
    watch.step("Is this real?", lambda: user.application.upper.click(spot))
    time_artery(user, watch, scan, folder)
    watch.step("Show removed noise", panel.denoise.result.noiseButton.click)
    watch.step("Noise maps", panel.quality.mapButton.click)
    watch.step("BRISQUE, 3 volumes", panel.quality.brisqueButton.click)
    watch.step("Propose 100 squares", panel.radiomics.proposeButton.click)
    application.scene.RemoveNode(user.workspace.result.node)
    user.click(panel.radiomics.addResultBox)
    watch.step("CCC: 100 squares, two volumes", panel.radiomics.computeButton.click)
    panel.denoise.denoiseButton.click()
    user.wait(lambda: panel.denoise.status.bar.value >= 10 or panel.isIdle)
    watch.step("Cancel, until the worker has ended", panel.denoise.status.cancelButton.click)
    time_scoring(user, watch, folder)
    application.close_module()

    times = watch.times | {"The longest freeze in any of these": max(watch.freezes.values())}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    memory = {"Peak memory, without the worker": f"{peak / 1e9:.1f} GB"}
    print({what: round(taken, 2) for what, taken in watch.freezes.items()}, file=sys.stderr)
    print(json.dumps({what: f"{taken:.3g} s" for what, taken in times.items()} | memory))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
