"""The chosen scan and everything that belongs to it. The panel's sections share one."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable

import numpy as np
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure.geometry.scans import Alignment, Scan, transformed

from . import records, rois, views, volumes
from .Blending import Blending
from .Placing import Placing
from .Result import Result
from .Settings import Basis, Settings
from .stored import kindOf, scanOf
from .volumes import Node


class Workspace:
    def __init__(self, onChange: Callable[[], None]) -> None:
        self.changed = onChange
        self.blending = Blending()
        self.placing = Placing(onChange)

    @property
    def scan(self) -> Node:
        return Settings.ofScene().getNode("Scan")

    @property
    def settings(self) -> Settings:
        if self.scan is None:
            raise InputError(_("Choose a scan first."))
        return Settings.ofScan(self.scan)

    @property
    def reference(self) -> Node:
        return self.scan and self.settings.getNode("Reference")

    @property
    def segmentation(self) -> Node:
        return self.scan and self.settings.getNode("Segmentation")

    @property
    def results(self) -> list[Result]:
        return Result.allOf(self.scan) if self.scan else []

    @property
    def result(self) -> Result | None:
        """The one that the slider and the buttons act on."""
        if not (results := self.results):
            return None
        chosen = Result(self.settings.getNode("Result"))
        return chosen if chosen in results else results[-1]

    def choose(self, volume: Node) -> None:
        """Choosing something that we made chooses the scan that it was made from."""
        scan = scanOf(volume)
        if scan is not self.scan:
            self.placing.stop()
            Settings.ofScene().setNode("Scan", scan)
            rois.showOnlyMarkupsOf(scan)
        if volume is not scan and kindOf(volume) == "Result":
            self.settings.setNode("Result", volume)
        self.changed()

    def show(self) -> None:
        if self.scan:
            views.showScan(self.scan)
            if result := self.result:
                views.showSideBySide(self.scan, result.removedNoise or result.node)
            elif views.shownIn(views.RIGHT):
                views.show(views.RIGHT, self.scan)  # not another patient's result

    def showUnlessShown(self) -> None:
        """An ROI must not be placed by the look of another scan, or of the reference, which is elsewhere."""
        for view in (views.LEFT, views.RIGHT):
            if (shown := views.shownIn(view)) and scanOf(shown) is not self.scan:
                self.show()
        views.replaceEverywhere(self.reference, self.scan)

    @property
    def alignmentBasis(self) -> Basis:
        return self.basisOf([self.scan, self.reference])

    @property
    def alignment(self) -> Alignment | None:
        """None until the reference, as it now is, has been registered."""
        try:
            stored = self.reference and self.settings.recall("Alignment", self.alignmentBasis)
        except InputError:  # an unusable reference is reported under Scans, and must not empty the tables
            return None
        return records.alignmentFromRecord(stored) if stored else None

    def named(self) -> dict[str, Node]:
        """The volumes that are compared, by the names that tables and charts give them."""
        named = {_("Original"): self.scan}
        for result in self.results:
            name = f"{result.label} {result.strength:.0%}"
            names = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
            named[next(free for free in names if free not in named)] = result.node
        if self.alignment:
            named[_("Reference")] = self.reference
        return named

    def scans(self) -> dict[str, Scan]:
        """The same for the library. They share the nodes' voxels, so use them at once."""
        frame, scans = volumes.frameOf(self.scan), {}
        for name, node in self.named().items():
            alignment = self.alignment if name == _("Reference") else None
            reader = self.blending.readerOf(Result(node))
            scans[name] = Scan(volumes.volumeIn(frame, node), alignment or Alignment(), reader)
        return scans

    def wholeScans(self) -> dict[str, Scan]:
        """For the worker, which gets copies."""
        self.blending.finish()
        if self.reference and not self.alignment:
            raise InputError(_("The reference is not registered yet. See its state under Scans."))
        return self.scans()

    def comparisonBasis(self) -> Basis:
        results = self.results
        basis = self.basisOf(filter(None, [self.scan, *(result.node for result in results), self.reference]))
        return basis.including(np.array([100 * result.strength for result in results]))

    def basisOf(self, nodes: Iterable[Node]) -> Basis:
        """These volumes' voxels and places, in a form that survives saving and reopening."""
        frame, labels, corners = volumes.frameOf(self.scan), [], []
        for node in nodes:
            grid = Scan(volumes.volumeIn(frame, node))
            indices = np.array(list(itertools.product(*((0, size - 1) for size in grid.shape))))
            corners += np.sort(transformed(grid.to_world, indices), axis=0).ravel().tolist()
            labels.append(volumes.recentFingerprint(node))
        return Basis(labels, corners)
