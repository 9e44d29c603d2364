"""A denoised volume in the scene, which records its source, its model and its strength."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.inference.strength import removed_noise
from VesselWallDenoiseLib.volume import Provenance, Volume

from . import views, volumes
from .stored import key, nodesOfKind, sourceOf, tag
from .volumes import Node


@dataclass(frozen=True)
class Result:
    node: Node

    @classmethod
    def add(cls, scan: Node, voxels: np.ndarray, *, model: str, matched: bool) -> Result:
        label = _("{model}, matched").format(model=model) if matched else model
        name = _("{scan} denoised ({label})").format(scan=scan.GetName(), label=label)
        node = volumes.addVolume(volumes.storedVolume(scan).with_voxels(voxels), name, beside=scan)
        node.AddDefaultStorageNode()  # for the Watcher
        tag(node, "Result", scan)
        node.SetAttribute(key("Model"), model)
        node.SetAttribute(key("Label"), label)
        node.SetAttribute(key("SourceFingerprint"), volumes.fingerprint(scan))
        result = cls(node)
        result.recordStrength(1.0)
        return result

    @classmethod
    def allOf(cls, scan: Node) -> list[Result]:
        return [cls(node) for node in nodesOfKind("Result", scan)]

    @property
    def scan(self) -> Node:
        return sourceOf(self.node)

    @property
    def label(self) -> str:
        return self.node.GetAttribute(key("Label"))

    @property
    def strength(self) -> float:
        return float(self.node.GetAttribute(key("Strength")))

    @property
    def removedNoise(self) -> Node:
        return next(iter(nodesOfKind("RemovedNoise", self.node)), None)

    def recordStrength(self, strength: float) -> None:
        """Call this after each change to the voxels, so that `checkUnchanged` can tell ours from others'."""
        self.node.SetAttribute(key("Strength"), repr(strength))
        self.node.SetAttribute(key("Fingerprint"), volumes.fingerprint(self.node))

    def checkUnchanged(self) -> None:
        if volumes.fingerprint(self.scan) != self.node.GetAttribute(key("SourceFingerprint")):
            raise InputError(_("The scan has changed since it was denoised. Click Denoise again."))
        if volumes.fingerprint(self.node) != self.node.GetAttribute(key("Fingerprint")):
            raise InputError(_("This result was changed outside this module. Click Denoise again."))

    def addRemovedNoise(self) -> None:
        self.checkUnchanged()
        self.dropRemovedNoise()
        noise = removed_noise(volumes.voxelsOf(self.scan), volumes.voxelsOf(self.node))
        name = _("{name} removed noise").format(name=self.node.GetName())
        node = volumes.addVolume(volumes.storedVolume(self.node).with_voxels(noise), name, beside=self.node)
        extent = volumes.highValue(noise)
        node.GetDisplayNode().SetWindowLevel(2 * extent, 0)
        tag(node, "RemovedNoise", self.node)

    def dropRemovedNoise(self) -> None:
        if node := self.removedNoise:
            views.replaceEverywhere(node, self.node)  # or Slicer puts some other volume in the linked views
            slicer.mrmlScene.RemoveNode(node)

    def forExport(self) -> Volume:
        self.checkUnchanged()
        files = volumes.dicomFiles(self.scan)
        provenance = Provenance(files, self.node.GetAttribute(key("Model")), self.strength)
        return replace(volumes.storedVolume(self.node), provenance=provenance)
