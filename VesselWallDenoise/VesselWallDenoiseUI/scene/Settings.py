"""The panel's choices and worked-out results, kept in the scene so that they are saved with it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import slicer

from .stored import FORMAT_VERSION, key, nodesOfKind, tag
from .volumes import Node

MODULE = "VesselWallDenoise"
NODE_CLASS = "vtkMRMLScriptedModuleNode"


_parsed = lru_cache(maxsize=16)(json.loads)  # the panel reads the same long results at every redraw


@dataclass(frozen=True)
class Basis:
    """What a figure depends on. Numbers may differ by what saving and reopening a scene rounds away."""

    labels: list[str]
    numbers: list[float]

    def including(self, numbers: np.ndarray) -> Basis:
        return Basis(self.labels, self.numbers + numbers.ravel().tolist())

    def matches(self, other: Basis) -> bool:
        alike = self.labels == other.labels and len(self.numbers) == len(other.numbers)
        return alike and np.allclose(self.numbers, other.numbers, rtol=0, atol=5e-3)


@dataclass(frozen=True)
class Settings:
    node: Node

    @classmethod
    def ofScene(cls) -> Settings:
        """Slicer's usual parameter node: the chosen scan and model."""
        node = slicer.mrmlScene.GetSingletonNode(MODULE, NODE_CLASS)
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(MODULE)
            node.SetName(MODULE)
            slicer.mrmlScene.AddNode(node)
        if not node.GetAttribute(key("FormatVersion")):  # closing the scene wipes it
            node.SetAttribute("ModuleName", MODULE)
            node.SetAttribute(key("FormatVersion"), str(FORMAT_VERSION))
        return cls(node)

    @classmethod
    def ofScan(cls, scan: Node) -> Settings:
        """Each scan has its own, so one patient's reference or figures never show under another's name."""
        node = next(iter(nodesOfKind("ScanSettings", scan)), None)
        if node is None:
            node = slicer.mrmlScene.AddNewNodeByClass(NODE_CLASS, f"{MODULE} scan settings")
            tag(node, "ScanSettings", scan)
        return cls(node)

    def get(self, name: str, default: Any = None) -> Any:
        text = self.node.GetParameter(name)
        return _parsed(text) if text else default

    def set(self, name: str, value: Any) -> None:
        self.node.SetParameter(name, json.dumps(value))

    def remember(self, name: str, value: Any, basis: Basis) -> None:
        self.set(name, value)
        self.set(f"{name}Basis", {"labels": basis.labels, "numbers": basis.numbers})

    def recall(self, name: str, basis: Basis) -> Any:
        """The remembered value, or None if what it was worked out from has changed."""
        return self.get(name) if self.isCurrent(name, basis) else None

    def has(self, name: str) -> bool:
        return bool(self.node.GetParameter(name))

    def isCurrent(self, name: str, basis: Basis) -> bool:
        stored = self.get(f"{name}Basis")
        return bool(stored) and Basis(stored["labels"], stored["numbers"]).matches(basis)

    def getNode(self, role: str) -> Node:
        return self.node.GetNodeReference(role)

    def setNode(self, role: str, node: Node) -> None:
        self.node.SetNodeReferenceID(role, node.GetID() if node else None)
