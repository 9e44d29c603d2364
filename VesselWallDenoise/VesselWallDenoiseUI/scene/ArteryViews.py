"""The two columns of the artery layout: a cross-section with its contours, and the straightened artery."""

from dataclasses import replace

import numpy as np
import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.measure import Scan
from VesselWallDenoiseLib.measure.artery import ArteryResult, CentreLine, straightened
from VesselWallDenoiseLib.measure.wall.polar import SECTION_MM
from VesselWallDenoiseLib.worker.job import run_through

from . import ComparisonViews as comparison
from . import arteryOutlines, layouts, views, volumes
from .Artery import Artery
from .Result import Result
from .StrengthBlender import blender
from .tags import Kind, nodeOfKind, sourceOf, tag, taggedNodes
from .volumes import Node

_ACROSS_MM = 12.0  # the height that a cross-section's view opens with
_MARGIN = 1.12  # leaves room for a label at the artery's end
_TURN_DEGREES = 15  # for each notch of the wheel


class ArteryViews:
    """The views are placed from the artery's state. Scrolling one only changes that state."""

    def __init__(self) -> None:
        self._planes: dict[str, np.ndarray] = {}
        self._shown: Artery | None = None
        self._fittedHeight: float | None = None
        self._madeFrom: dict[Node, tuple] = {}

    def straightenedOf(self, shown: list[Node]) -> dict[Node, Node]:
        """Give each volume its straightened twin, if that has been made, and delete every other one."""
        for node in taggedNodes(Kind.STRAIGHTENED):
            if sourceOf(node) not in shown:
                self._madeFrom.pop(node, None)
                views.removeVolume(node)
        return {sourceOf(node): node for node in taggedNodes(Kind.STRAIGHTENED)}

    def isStraightened(self, volume: Node, line: CentreLine) -> bool:
        return self._madeFrom.get(nodeOfKind(Kind.STRAIGHTENED, volume)) == _stateOf(volume, line)

    def straighten(self, volume: Node, line: CentreLine) -> None:
        inFrame = volumes.volumeIn(volumes.frameOf(volume), volume)
        straight = straightened(Scan(inFrame, voxels_in=blender.readerOf(Result(volume))), line)
        straight = replace(straight, origin=(*straight.origin[:2], arteryOutlines.STRAIGHT_START_MM))
        image = run_through(volumes.newNode(straight)).GetImageData()
        if (node := nodeOfKind(Kind.STRAIGHTENED, volume)) is None:
            name = _("{name}, straightened").format(name=volume.GetName())
            node = volumes.addUnsavedVolume(
                name, image, volumes.RAS_TO_LPS @ straight.index_to_world, like=volume
            )
            tag(node, Kind.STRAIGHTENED, volume)
        node.SetAndObserveImageData(image)
        self._madeFrom[node] = _stateOf(volume, line)

    def followScrolling(self, artery: Artery, result: ArteryResult) -> None:
        """The wheel steps along the artery in a cross-section, and turns the straightened artery."""
        if artery != self._shown:
            return
        own, notches = comparison.ownViews(), {}
        for column, placed in self._planes.items():
            plane = slicer.util.arrayFromVTKMatrix(own[0, column].GetSliceNode().GetSliceToRAS())
            isScrolled = np.allclose(plane[:3, :3], placed[:3, :3])
            notches[column] = round((plane - placed)[:3, 3] @ placed[:3, 2] / SECTION_MM) if isScrolled else 0
        if step := notches[layouts.ACROSS]:
            ahead = self._planes[layouts.ACROSS][:3, 2] @ _worldPlane(artery, result.line)[1][2]
            last = len(result.line.points) - 1
            artery.showSection(int(np.clip(artery.sectionOf(result.line) + step * np.sign(ahead), 0, last)))
        if turn := notches[layouts.ALONG]:
            artery.turnTo(artery.turnDegrees + _TURN_DEGREES * turn)

    def show(self, artery: Artery, result: ArteryResult, names: list[str]) -> None:
        """Place the views, and draw in each row the contours of the image that `names` gives for it."""
        own = comparison.ownViews()
        if (0, layouts.ACROSS) not in own:  # Slicer has no main window
            return
        angle = np.radians(artery.turnDegrees)
        up = -np.array([np.cos(angle), np.sin(angle), 0])  # as RAS
        middle = (0, 0, arteryOutlines.STRAIGHT_START_MM + result.line.length_mm / 2)
        self._planes = {
            layouts.ACROSS: _acrossPlane(artery, result.line),
            layouts.ALONG: _plane(np.array([0, 0, 1]), up, np.array(middle)),
        }
        for column, plane in self._planes.items():
            _place(own[0, column].GetSliceNode(), plane)
        for (_row, column), view in own.items():
            if column in self._planes:  # what one notch of the wheel moves by
                view.GetSliceNode().SetSliceSpacingModeToPrescribed()
                view.GetSliceNode().SetPrescribedSliceSpacing(1, 1, SECTION_MM)
        self._zoom(artery, result.line, *(own[0, column].GetSliceNode() for column in self._planes))
        arteryOutlines.draw(artery, result, names, up)

    def hide(self) -> None:
        self._shown = None
        self.straightenedOf([])
        arteryOutlines.clear()

    def close(self) -> None:
        self._shown = None
        self._madeFrom.clear()

    def _zoom(self, artery: Artery, line: CentreLine, across: Node, along: Node) -> None:
        """Until the reader zooms, the whole length fits, also after the views have been resized."""
        if artery != self._shown:
            self._shown, self._fittedHeight = artery, along.GetFieldOfView()[1]
            views.setHeight(across, _ACROSS_MM)
            for node in (across, along):
                node.SetXYZOrigin(0, 0, 0)
        if self._fittedHeight == along.GetFieldOfView()[1]:
            width, height = along.GetDimensions()[:2]
            self._fittedHeight = max(_ACROSS_MM, _MARGIN * line.length_mm * height / max(width, 1))
            views.setHeight(along, self._fittedHeight)


def _stateOf(volume: Node, line: CentreLine) -> tuple:
    corners = volumes.cornersIn(volumes.frameOf(volume), volume)
    return volume.GetImageData().GetMTime(), corners.tobytes(), line.points.tobytes()


def _worldPlane(artery: Artery, line: CentreLine, index: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """A section's centre, and its two axes and its tangent, in world RAS. By default it is the shown one."""
    index = artery.sectionOf(line) if index is None else index
    steps = np.vstack([np.zeros(3), line.axes[index], line.tangents[index]])
    centre, *ends = volumes.pointsToWorld(line.points[index] + steps, volumes.frameOf(artery.scan))
    return centre, ends - centre


def _acrossPlane(artery: Artery, line: CentreLine) -> np.ndarray:
    """The artery's middle is the same way up as in Slicer's nearest view. The rest follow without twist."""
    middle = _worldPlane(artery, line, len(line.points) // 2)[1]
    facing = np.abs(middle[2]).argmax()
    usual = np.array([views.RIGHT[facing], views.UP[facing]]) @ middle[:2].T
    centre, axes = _worldPlane(artery, line)
    right, up = usual @ axes[:2]
    return _plane(right, up, centre)


def _plane(right: np.ndarray, up: np.ndarray, centre: np.ndarray) -> np.ndarray:
    right = right / np.linalg.norm(right)
    up = up - (up @ right) * right
    up = up / np.linalg.norm(up)
    return np.r_[np.c_[right, up, np.cross(right, up), centre], [[0, 0, 0, 1]]]


def _place(sliceNode: Node, plane: np.ndarray) -> None:
    if not np.array_equal(slicer.util.arrayFromVTKMatrix(sliceNode.GetSliceToRAS()), plane):
        sliceNode.GetSliceToRAS().DeepCopy(slicer.util.vtkMatrixFromArray(plane))
        sliceNode.UpdateMatrices()
