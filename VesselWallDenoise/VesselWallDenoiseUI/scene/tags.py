"""How the module marks its nodes in a scene. These names are in users' files: never change their meaning.

Version 2 added a result's provenance and purpose, BRISQUE's notes, a refused reference, the checks,
arteries and the scan after contrast.
Version 1 is read as it is: each reader has a default for what that version lacks.
"""

from enum import StrEnum

import slicer

from .volumes import VOLUME_CLASS, Node

FORMAT_VERSION = 2


class Kind(StrEnum):
    """What one of our nodes is."""

    RESULT = "Result"
    ROI = "Roi"
    SQUARES = "Squares"
    PARAMETERS = "ScanSettings"
    REMOVED_NOISE = "RemovedNoise"
    NOISE_MAP = "NoiseMap"
    ARTERY = "Artery"
    CORRECTION = "Correction"
    LEFT_OUT = "LeftOut"
    REFERENCE_SECTION = "ReferenceSection"
    STALK = "Stalk"
    NORMALISING_ROI = "NormalisingRoi"
    SUBTRACTION = "Subtraction"
    # The rest are never saved.
    ALIGNED_POST = "AlignedPost"
    STRAIGHTENED = "Straightened"
    ARTERY_OUTLINE = "ArteryOutline"
    ARTERY_LABELS = "ArteryLabels"
    ALIGNED_REFERENCE = "AlignedReference"
    ROI_NAMES = "RoiNames"
    SQUARE_OUTLINES = "SquareOutlines"
    CHECKED_SPOT = "CheckedSpot"
    POINTER = "Pointer"
    REGION = "Region"


_MARKUP = "vtkMRMLMarkupsNode"
_CLASSES = {
    Kind.PARAMETERS: "vtkMRMLScriptedModuleNode",
    **dict.fromkeys((Kind.SQUARE_OUTLINES, Kind.CHECKED_SPOT, Kind.ARTERY_OUTLINE), "vtkMRMLModelNode"),
    **dict.fromkeys((Kind.RESULT, Kind.REMOVED_NOISE, Kind.NOISE_MAP, Kind.SUBTRACTION), VOLUME_CLASS),
    **dict.fromkeys((Kind.ALIGNED_REFERENCE, Kind.ALIGNED_POST, Kind.STRAIGHTENED), VOLUME_CLASS),
}


def key(name: str) -> str:
    return f"VesselWallDenoise.{name}"


def stampVersion(node: Node) -> None:
    node.SetAttribute(key("FormatVersion"), str(FORMAT_VERSION))


def tag(node: Node, kind: Kind, source: Node) -> None:
    """Mark `node` as ours, and as belonging to `source`. A reference, unlike an ID, survives an import."""
    stampVersion(node)
    node.SetAttribute(key("Kind"), kind.value)
    node.SetNodeReferenceID(key("Source"), source.GetID())


def kindOf(node: Node) -> str | None:
    return node.GetAttribute(key("Kind"))


def sourceOf(node: Node) -> Node:
    """What the node was made from or drawn for. None if it is not ours, or if that has been deleted."""
    return node.GetNodeReference(key("Source"))


def scanOf(node: Node) -> Node:
    """The scan that a node was made from in the end, or the node itself."""
    while node and sourceOf(node):
        node = sourceOf(node)
    return node


def taggedNodes(*kinds: Kind) -> list[Node]:
    """The panel asks a hundred times for each step of a drag, so Slicer narrows the search by class."""
    scene, classes = slicer.mrmlScene, dict.fromkeys(_CLASSES.get(kind, _MARKUP) for kind in kinds)
    nodes = (scene.GetNthNodeByClass(n, c) for c in classes for n in range(scene.GetNumberOfNodesByClass(c)))
    return [node for node in nodes if kindOf(node) in kinds]


def nodesOfKind(kind: Kind, source: Node) -> list[Node]:
    return [node for node in taggedNodes(kind) if source and sourceOf(node) is source]


def nodeOfKind(kind: Kind, source: Node) -> Node:
    return next(iter(nodesOfKind(kind, source)), None)


def isFromNewerRelease() -> bool:
    versions = (node.GetAttribute(key("FormatVersion")) for node in slicer.mrmlScene.GetNodes())
    return any(version and int(version) > FORMAT_VERSION for version in versions)
