"""How the module marks its nodes in a scene. These names are in users' files: never change their meaning."""

import slicer

from .volumes import Node

FORMAT_VERSION = 1


def key(name: str) -> str:
    return f"VesselWallDenoise.{name}"


def tag(node: Node, kind: str, source: Node) -> None:
    """Mark `node` as ours, and as belonging to `source`. A reference, unlike an ID, survives an import."""
    node.SetAttribute(key("FormatVersion"), str(FORMAT_VERSION))
    node.SetAttribute(key("Kind"), kind)
    node.SetNodeReferenceID(key("Source"), source.GetID())


def kindOf(node: Node) -> str | None:
    return node.GetAttribute(key("Kind"))


def sourceOf(node: Node) -> Node:
    return node.GetNodeReference(key("Source"))


def scanOf(node: Node) -> Node:
    """The scan that a node was made from in the end, or the node itself."""
    while node and sourceOf(node):
        node = sourceOf(node)
    return node


def nodesOfKind(kind: str, source: Node) -> list[Node]:
    return [node for node in slicer.mrmlScene.GetNodes() if kindOf(node) == kind and sourceOf(node) is source]


def isFromNewerRelease() -> bool:
    versions = (node.GetAttribute(key("FormatVersion")) for node in slicer.mrmlScene.GetNodes())
    return any(version and int(version) > FORMAT_VERSION for version in versions)
