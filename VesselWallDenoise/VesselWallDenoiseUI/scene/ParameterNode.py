"""Choices and computed figures, kept in the scene as JSON so that they are saved with it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any

import numpy as np
import slicer

from .tags import Kind, nodeOfKind, stampVersion, tag
from .volumes import Node

MODULE = "VesselWallDenoise"
NODE_CLASS = "vtkMRMLScriptedModuleNode"

_parsed = lru_cache(maxsize=16)(json.loads)  # the panel reads the same long results at every redraw


class Parameter(StrEnum):
    """The name of every parameter and node reference. They are in users' files: never change one."""

    # Of the scene:
    SCAN = "Scan"
    MODEL = "Model"
    MATCH_NOISE = "MatchNoise"
    PLANES = "Planes"
    SHOW_REFERENCE = "ShowReference"
    # Of each scan:
    REFERENCE = "Reference"
    RESULT = "Result"
    SEGMENTATION = "Segmentation"
    SHOW_NOISE_MAPS = "ShowNoiseMaps"
    ALIGNMENT = "Alignment"
    REFUSAL = "AlignmentRefusal"
    CONCORDANCE = "Concordance"
    BRISQUE = "Brisque"
    SCAN_CHECK = "ScanCheck"
    FINDING_CHECK = "FindingCheck"
    ARTERY = "Artery"
    SHOW_ARTERY = "ShowArtery"
    SAME_CONTOURS = "SameContours"
    POST = "PostContrast"
    POST_ALIGNMENT = "PostAlignment"
    POST_REFUSAL = "PostRefusal"
    SHOW_CONTRAST = "ShowContrast"
    SUBTRACTION = "Subtraction"


@dataclass(frozen=True)
class CacheKey:
    """What a figure was computed from. Its numbers may differ by what saving a scene rounds away."""

    labels: list[str]
    numbers: list[float]

    def including(self, numbers: np.ndarray) -> CacheKey:
        return CacheKey(self.labels, self.numbers + numbers.ravel().tolist())

    def matches(self, other: CacheKey | None) -> bool:
        if other is None or self.labels != other.labels or len(self.numbers) != len(other.numbers):
            return False
        return all(abs(own - its) <= 5e-3 for own, its in zip(self.numbers, other.numbers, strict=True))


@dataclass(frozen=True)
class ParameterNode:
    """The parameters of one scan, or without a scan those of the scene. Reading them adds no node.

    Each scan has its own, so one patient's reference or figures never show under another's name.
    """

    scan: Node = None

    def get(self, name: str, default: Any = None) -> Any:
        node = self._find()
        text = node and node.GetParameter(str(name))
        return _parsed(text) if text else default

    def set(self, name: str, value: Any) -> None:
        self._findOrAdd().SetParameter(str(name), json.dumps(value))

    def getNode(self, role: Parameter) -> Node:
        node = self._find()
        return node and node.GetNodeReference(role.value)

    def setNode(self, role: Parameter, node: Node) -> None:
        self._findOrAdd().SetNodeReferenceID(role.value, node.GetID() if node else None)

    def store(self, name: Parameter, value: Any, cacheKey: CacheKey) -> None:
        self.set(name, value)
        self.set(f"{name}Basis", {"labels": cacheKey.labels, "numbers": cacheKey.numbers})

    def loadIfCurrent(self, name: Parameter, cacheKey: CacheKey) -> Any:
        """The stored value, or None if what it was computed from has changed."""
        stored = self.get(f"{name}Basis")
        isCurrent = stored and cacheKey.matches(CacheKey(stored["labels"], stored["numbers"]))
        return self.get(name) if isCurrent else None

    def has(self, name: Parameter) -> bool:
        return self.get(name) is not None

    def _find(self) -> Node:
        if self.scan:
            return nodeOfKind(Kind.PARAMETERS, self.scan)
        return slicer.mrmlScene.GetSingletonNode(MODULE, NODE_CLASS)

    def _findOrAdd(self) -> Node:
        node = self._find()
        if self.scan:
            node = node or slicer.mrmlScene.AddNewNodeByClass(NODE_CLASS, f"{MODULE} scan settings")
            tag(node, Kind.PARAMETERS, self.scan)
            return node
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(MODULE)
            node.SetName(MODULE)
            slicer.mrmlScene.AddNode(node)
        node.SetAttribute("ModuleName", MODULE)  # each time, since closing the scene wipes the attributes
        stampVersion(node)
        return node
