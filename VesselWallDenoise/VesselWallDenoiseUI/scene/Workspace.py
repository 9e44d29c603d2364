"""One scan and everything in the scene that belongs to it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import BrisqueResult
from VesselWallDenoiseLib.measure.geometry.scans import Alignment, Scan
from VesselWallDenoiseLib.provenance import MadeWith

from . import records, volumes
from .ParameterNode import CacheKey, Parameter, ParameterNode
from .Result import Result
from .Squares import Squares
from .StrengthBlender import blender
from .tags import Kind, nodeOfKind, scanOf
from .volumes import Node


@dataclass(frozen=True)
class Workspace:
    scan: Node

    @classmethod
    def of(cls, volume: Node) -> Workspace:
        """That of a scan, or of the scan that a result was made from. Raises InputError for anything else."""
        if not (volumes.isInScene(volume) and volumes.isGreyValueVolume(volume)):
            raise InputError(_("Choose a scan first: a grey-value volume in the scene."))
        return cls(scanOf(volume))

    @property
    def parameters(self) -> ParameterNode:
        return ParameterNode(self.scan)

    @property
    def reference(self) -> Node:
        return self.parameters.getNode(Parameter.REFERENCE)

    @property
    def segmentation(self) -> Node:
        return self.parameters.getNode(Parameter.SEGMENTATION)

    @property
    def squares(self) -> Squares:
        return Squares(self.scan)

    @property
    def results(self) -> list[Result]:
        return Result.allOf(self.scan)

    @property
    def result(self) -> Result | None:
        """The one that is shown, and that the slider and the buttons act on."""
        if not (results := self.results):
            return None
        chosen = Result(self.parameters.getNode(Parameter.RESULT))
        return chosen if chosen in results else results[-1]

    @property
    def noiseMaps(self) -> list[Node]:
        """Those of the scan and of the shown result, if they were asked for and both exist."""
        if not self.parameters.get(Parameter.SHOW_NOISE_MAPS):
            return []
        maps = [nodeOfKind(Kind.NOISE_MAP, source) for source in self.shownPair]
        return maps if all(maps) else []

    @property
    def shownPair(self) -> list[Node]:
        """The scan, and its shown result if it has one."""
        return [self.scan, result.node] if (result := self.result) else [self.scan]

    @property
    def alignment(self) -> Alignment | None:
        """None until the reference, as it now is, has been registered and accepted."""
        stored = self._aboutReference(Parameter.ALIGNMENT)
        return records.alignmentFromRecord(stored) if stored and not self.refusal else None

    @property
    def needsRegistration(self) -> bool:
        """Version 1 accepted a reference without comparing fine anatomy, so its alignments are checked."""
        if self.reference is None or self.refusal:
            return False
        return "anatomy_correlation" not in (self._aboutReference(Parameter.ALIGNMENT) or {})

    @property
    def refusal(self) -> str | None:
        """Why the reference, as it now is, was refused."""
        return self._aboutReference(Parameter.REFUSAL)

    @property
    def concordance(self) -> records.Record | None:
        """The last CCC, if the volumes and the squares are still those that it was computed on."""
        if not self.parameters.has(Parameter.CONCORDANCE) or self.refusal:
            return None
        cacheKey = self.comparisonKey().including(self.squares.places())
        return self.parameters.loadIfCurrent(Parameter.CONCORDANCE, cacheKey)

    @property
    def brisque(self) -> BrisqueResult | None:
        """The last BRISQUE scores, if the volumes are still those that were scored."""
        if not self.parameters.has(Parameter.BRISQUE) or self.refusal:
            return None
        stored = self.parameters.loadIfCurrent(Parameter.BRISQUE, self.comparisonKey())
        return stored and records.brisqueFromRecord(stored)

    @property
    def scanCheck(self) -> records.Record | None:
        """The last answer of Check this scan, if the scan has neither changed nor moved since."""
        return self._aboutScan(Parameter.SCAN_CHECK)

    @property
    def findingCheck(self) -> records.Record | None:
        """The same for Is this real?"""
        return self._aboutScan(Parameter.FINDING_CHECK)

    def namedVolumes(self) -> dict[str, Node]:
        """The volumes that are compared, by the names that results and exported tables give them."""
        results = self.results
        named = {_("Original"): self.scan}
        named |= zip(_numbered(each.name for each in results), (each.node for each in results), strict=True)
        if self.alignment:
            named[_("Reference")] = self.reference
        return named

    def madeWith(self) -> MadeWith:
        return MadeWith({name: scan.volume.provenance for name, scan in self.scans().items()})

    def nameOf(self, volume: Node) -> str:
        return next(name for name, node in self.namedVolumes().items() if node is volume)

    def shortNames(self) -> dict[str, str]:
        """For each result's name, the shorter one that the panel shows."""
        results = self.results
        names, shortNames = (each.name for each in results), (each.shortName for each in results)
        return dict(zip(_numbered(names), _numbered(shortNames), strict=True))

    def scans(self) -> dict[str, Scan]:
        """The named volumes for the library. They share the nodes' voxels, so use them at once."""
        frame, scans = volumes.frameOf(self.scan), {}
        original = volumes.volumeIn(frame, self.scan)
        for name, node in self.namedVolumes().items():
            volume = volumes.volumeIn(frame, node)
            if node is self.scan:
                scans[name] = Scan(original)
            elif name == _("Reference"):
                scans[name] = Scan(volume, self.alignment or Alignment())
            else:  # a result counts its independent voxels by the noise of its scan
                volume = replace(volume, provenance=Result(node).provenance)
                scans[name] = Scan(volume, voxels_in=blender.readerOf(Result(node)), original=original)
        return scans

    def wholeScans(self) -> dict[str, Scan]:
        """The same for the worker, which gets copies. Raises InputError if the reference is not usable."""
        blender.finish()
        if self.reference and not self.alignment:
            raise InputError(self.refusal or _("The reference is not registered yet. Wait for that."))
        return self.scans()

    def scanKey(self) -> CacheKey:
        return self.keyOf([self.scan])

    def alignmentKey(self) -> CacheKey:
        return self.keyOf([self.scan, self.reference])

    def comparisonKey(self) -> CacheKey:
        results = self.results
        cacheKey = self.keyOf(filter(None, [self.scan, *(each.node for each in results), self.reference]))
        return cacheKey.including(np.array([100 * result.strength for result in results]))

    def _aboutScan(self, name: Parameter) -> Any:
        return self.loadIfCurrent(name, self.scanKey)

    def _aboutReference(self, name: Parameter) -> Any:
        return self.loadIfCurrent(name, self.alignmentKey) if self.reference else None

    def loadIfCurrent(self, name: Parameter, cacheKey: Callable[[], CacheKey]) -> Any:
        try:
            return self.parameters.loadIfCurrent(name, cacheKey()) if self.parameters.has(name) else None
        except InputError:  # an unusable volume is reported under Scans, and must not empty the other tables
            return None

    def keyOf(self, nodes: Iterable[Node]) -> CacheKey:
        """These volumes' voxels and places, in a form that survives saving and reopening."""
        frame, labels, corners = volumes.frameOf(self.scan), [], []
        for node in nodes:
            corners += np.sort(volumes.cornersIn(frame, node), axis=0).ravel().tolist()
            labels.append(volumes.cachedVoxelChecksum(node))
        return CacheKey(labels, corners)


def _numbered(names: Iterable[str]) -> list[str]:
    """The same names, with "(2)", "(3)" and so on after each repeat."""
    unique: list[str] = []
    for name in names:
        candidates = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
        unique.append(next(free for free in candidates if free not in unique))
    return unique
