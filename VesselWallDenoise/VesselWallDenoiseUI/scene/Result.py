"""A denoised volume in the scene, which records its scan and its provenance."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError, ModelError
from VesselWallDenoiseLib.inference.cards import read_card
from VesselWallDenoiseLib.inference.strength import removed_noise
from VesselWallDenoiseLib.provenance import Provenance
from VesselWallDenoiseLib.volume import Volume
from VesselWallDenoiseLib.worker.job import Steps

from . import volumes
from .tags import Kind, key, kindOf, nodeOfKind, nodesOfKind, sourceOf, tag
from .volumes import Node

READING, RADIOMICS = "reading", "radiomics"


def titleOfPurpose(purpose: str | None) -> str | None:
    return {READING: _("Reading"), RADIOMICS: _("Radiomics")}.get(purpose or "")


@dataclass(frozen=True)
class Result:
    node: Node

    @classmethod
    def add(
        cls, scan: Node, node: Node, provenance: Provenance, purpose: str | None, strength: float = 1.0
    ) -> Result:
        """Put a node of `volumes.newNode` in the scan's study."""
        title = _titleOf(provenance, purpose)
        # "Denoised" comes first, because a view's corner shortens a long name in the middle.
        name = _("Denoised {scan} ({title})").format(scan=scan.GetName(), title=title)
        volumes.addNode(node, name, beside=scan)
        node.AddDefaultStorageNode()  # StrengthBlender learns from it that the scene is being saved
        tag(node, Kind.RESULT, scan)
        node.SetAttribute(key("Model"), provenance.model)
        node.SetAttribute(key("Purpose"), purpose)
        node.SetAttribute(key("Provenance"), json.dumps(provenance.to_record()))
        node.SetAttribute(key("SourceFingerprint"), volumes.voxelChecksum(scan))
        result = cls(node)
        result.recordStrength(strength)
        return result

    @classmethod
    def of(cls, node: Node) -> Result:
        """Raises InputError unless the node is a result whose scan is still in the scene."""
        if not (volumes.isInScene(node) and kindOf(node) == Kind.RESULT and sourceOf(node)):
            raise InputError(_("This is no result of a scan in the scene. Click Denoise."))
        return cls(node)

    @classmethod
    def allOf(cls, scan: Node) -> list[Result]:
        return [cls(node) for node in nodesOfKind(Kind.RESULT, scan)]

    @property
    def scan(self) -> Node:
        return sourceOf(self.node)

    @property
    def strength(self) -> float:
        return float(self.node.GetAttribute(key("Strength")))

    @property
    def provenance(self) -> Provenance:
        """The library's record of the denoising, at the present strength."""
        if stored := self.node.GetAttribute(key("Provenance")):
            return replace(Provenance().with_record(json.loads(stored)), strength=self.strength)
        # Version 1 stored no checksum, and showed matching only as words after the model's name.
        model, label = (self.node.GetAttribute(key(name)) for name in ("Model", "Label"))
        return Provenance(model=model, strength=self.strength, is_matched=label != model)

    @property
    def purpose(self) -> str | None:
        """That of its model. Version 1 stored none, and had one shipped model for each."""
        inVersion1 = {"self-supervised": READING, "unsupervised": RADIOMICS}
        if self.node.GetAttribute(key("Provenance")):
            return self.node.GetAttribute(key("Purpose"))
        return inVersion1.get(self.node.GetAttribute(key("Model")))

    @property
    def suitsRadiomics(self) -> bool:
        return self.purpose == RADIOMICS or self.provenance.is_matched

    @property
    def name(self) -> str:
        """The model and the strength, as exported tables give them."""
        provenance = self.provenance
        pattern = _("{model}, matched {strength:.0%}") if provenance.is_matched else "{model} {strength:.0%}"
        return pattern.format(model=provenance.model, strength=self.strength)

    @property
    def shortName(self) -> str:
        """The purpose and the strength, which fit the heading of a column."""
        return f"{_titleOf(self.provenance, self.purpose)} {self.strength:.0%}"

    @property
    def removedNoise(self) -> Node:
        return nodeOfKind(Kind.REMOVED_NOISE, self.node)

    @property
    def modelFolder(self) -> str | None:
        """Where the very weights that made it lie on this computer, if they still do."""
        provenance = self.provenance
        for model in (provenance.model, self.node.GetAttribute(key("ModelFolder"))):
            with suppress(ModelError):
                if model and (card := read_card(model)).short_checksum == provenance.weights:
                    return str(card.folder)
        return None

    @property
    def twin(self) -> Result | None:
        """The result that was made like this one from the scan after contrast."""
        node = self.node.GetNodeReference(key("Twin"))
        return Result(node) if node else None

    @property
    def isOfCurrentScan(self) -> bool:
        return volumes.cachedVoxelChecksum(self.scan) == self.node.GetAttribute(key("SourceFingerprint"))

    def setTwin(self, node: Node) -> None:
        self.node.SetNodeReferenceID(key("Twin"), node.GetID())

    def recordModelFolder(self, folder: Path) -> None:
        self.node.SetAttribute(key("ModelFolder"), str(folder))

    def recordStrength(self, strength: float) -> None:
        """Call this after each change to the voxels, so that `checkUnchanged` can tell ours from others'."""
        self.node.SetAttribute(key("Strength"), repr(float(strength)))
        self.node.SetAttribute(key("Fingerprint"), volumes.voxelChecksum(self.node))

    def checkUnchanged(self) -> None:
        if volumes.voxelChecksum(self.scan) != self.node.GetAttribute(key("SourceFingerprint")):
            raise InputError(_("The scan has changed since it was denoised. Click Denoise again."))
        if volumes.voxelChecksum(self.node) != self.node.GetAttribute(key("Fingerprint")):
            raise InputError(_("This result was changed outside this module. Click Denoise again."))

    def addRemovedNoise(self) -> Steps[Node]:
        self.checkUnchanged()
        scan, result, strength = volumes.voxelsOf(self.scan), volumes.storedVolume(self.node), self.strength
        node = yield from volumes.newNode(result, lambda box: removed_noise(scan[box], result.voxels[box]))
        if strength != self.strength:
            raise InputError(_("The strength changed meanwhile. Try again."))
        volumes.addNode(node, _("Removed noise ({name})").format(name=self.shortName), beside=self.node)
        node.GetDisplayNode().SetWindowLevel(2 * volumes.highValue(volumes.voxelsOf(node)), 0)
        tag(node, Kind.REMOVED_NOISE, self.node)
        return node

    def forExport(self) -> Volume:
        """The result with its provenance and its scan's DICOM files, whose headers the export copies."""
        self.checkUnchanged()
        provenance = replace(self.provenance, source_files=volumes.dicomFiles(self.scan))
        return replace(volumes.storedVolume(self.node), provenance=provenance)


def _titleOf(provenance: Provenance, purpose: str | None) -> str | None:
    return _("Matched") if provenance.is_matched else titleOfPurpose(purpose) or provenance.model
