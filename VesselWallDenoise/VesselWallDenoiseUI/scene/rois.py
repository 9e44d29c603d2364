"""ROIs in the scene: closed curves and segments. As on the command line, the name says what each is."""

import itertools
from collections.abc import Iterable

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.rois import CurveRoi, MaskRoi, Roi, Tissue, UnusableRoi, tissue_of

from . import volumes
from .ParameterNode import Parameter, ParameterNode
from .tags import Kind, kindOf, nodesOfKind, sourceOf, tag, taggedNodes
from .volumes import Node

CURVE = "vtkMRMLMarkupsClosedCurveNode"
POINTS = "vtkMRMLMarkupsFiducialNode"
_ARTERY_POINT_MM = 0.35
_DRAWN_ON_A_SCAN = (
    *(Kind.ROI, Kind.ROI_NAMES, Kind.CHECKED_SPOT, Kind.SQUARES, Kind.SQUARE_OUTLINES),
    *(Kind.ARTERY, Kind.STALK, Kind.NORMALISING_ROI),
)
COLOURS = {
    Tissue.WALL: (1.0, 0.75, 0.1),
    Tissue.LUMEN: (1.0, 0.35, 0.35),
    Tissue.CSF: (0.35, 0.75, 1.0),
    Tissue.PARENCHYMA: (0.4, 0.9, 0.5),
    Tissue.OTHER: (1.0, 0.4, 1.0),
}


def freeNames(tissues: list[Tissue], artery: str, taken: Iterable[str]) -> list[str]:
    """The first unused names of a series such as "MCA wall", "MCA 2 wall" or "CSF", "CSF 2"."""
    used = {name.casefold() for name in taken}

    def name(tissue: Tissue, number: str) -> str:
        fixed = {Tissue.CSF: "CSF", Tissue.PARENCHYMA: "Parenchyma"}
        words = (fixed[tissue], number) if tissue in fixed else (artery.strip(), number, tissue.value)
        return " ".join(filter(None, words))

    numbers = itertools.chain([""], map(str, itertools.count(2)))
    candidates = ([name(tissue, number) for tissue in tissues] for number in numbers)
    return next(names for names in candidates if used.isdisjoint(map(str.casefold, names)))


def addMarkup(nodeClass: str, name: str, kind: Kind, scan: Node, *, isHelper: bool = False) -> Node:
    """It moves with its scan, and is drawn thinly, so as not to hide a wall of under a millimetre.

    A helper is neither saved nor listed among the user's data.
    """
    selection = slicer.app.applicationLogic().GetSelectionNode()
    active = selection.GetActivePlaceNodeID()
    node = getattr(slicer, nodeClass)()
    node.SetName(name)
    node.SetHideFromEditors(isHelper)
    node.SetSaveWithScene(not isHelper)
    slicer.mrmlScene.AddNode(node)
    selection.SetActivePlaceNodeID(active)  # Slicer would send the next click to the new node
    tag(node, kind, scan)
    node.SetAndObserveTransformNodeID(None if volumes.frameOf(scan) else scan.GetTransformNodeID())
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetSaveWithScene(not isHelper)
    display.SetSelectedColor(*COLOURS[tissue_of(name)])
    display.SetGlyphScale(1.2)
    display.SetLineThickness(0.25)
    display.SetPropertiesLabelVisibility(False)
    display.SetPointLabelsVisibility(False)
    display.SetFillVisibility(False)
    return node


def addOutlineModel(kind: Kind, scan: Node, colour: tuple[float, ...]) -> Node:
    """An unsaved model, of which the slice views draw only the outline that they cut through it."""
    model, display = slicer.vtkMRMLModelNode(), slicer.vtkMRMLModelDisplayNode()
    for node in (model, display):
        node.SetHideFromEditors(True)
        node.SetSaveWithScene(False)
        slicer.mrmlScene.AddNode(node)
    tag(model, kind, scan)
    display.SetColor(*colour)
    display.SetVisibility2D(True)
    display.SetVisibility3D(False)
    display.SetSliceIntersectionThickness(2)
    model.SetAndObserveDisplayNodeID(display.GetID())
    return model


def addCurve(name: str, scan: Node, framePoints: np.ndarray | None = None) -> Node:
    curve = addMarkup(CURVE, name, Kind.ROI, scan)
    if tissue_of(name) in (Tissue.WALL, Tissue.LUMEN):  # points of a fixed size on the screen would hide it
        curve.GetDisplayNode().SetUseGlyphScale(False)
        curve.GetDisplayNode().SetGlyphSize(_ARTERY_POINT_MM)
    if framePoints is not None:
        world = volumes.pointsToWorld(framePoints, volumes.frameOf(scan))
        slicer.util.updateMarkupsControlPointsFromArray(curve, world, world=True)
    return curve


def curvesOf(scan: Node) -> list[Node]:
    return [node for node in nodesOfKind(Kind.ROI, scan) if node.IsA(CURVE)]


def adoptLoadedCurves(scan: Node) -> None:
    """Give this scan every closed curve that is named as an ROI and has never belonged to a scan.

    A curve then stays with its scan. If that is deleted, the curve is measured on no other.
    """
    for node in list(slicer.mrmlScene.GetNodes()):
        if node.IsA(CURVE) and not kindOf(node) and tissue_of(node.GetName() or "") != Tissue.OTHER:
            tag(node, Kind.ROI, scan)


def segmentsOf(segmentation: Node) -> dict[str, str]:
    """Each segment's name, by its ID."""
    if segmentation is None:
        return {}
    segments = segmentation.GetSegmentation()
    return {identifier: segments.GetSegment(identifier).GetName() for identifier in segments.GetSegmentIDs()}


def showOnlyRoisOf(scan: Node) -> None:
    """Hide the curves, squares and segments of every other scan, and of scans that have been deleted."""
    for node in taggedNodes(*_DRAWN_ON_A_SCAN):
        node.SetDisplayVisibility(scan is not None and sourceOf(node) is scan)
    own = scan and ParameterNode(scan).getNode(Parameter.SEGMENTATION)
    for parameters in taggedNodes(Kind.PARAMETERS):
        if segmentation := parameters.GetNodeReference(Parameter.SEGMENTATION.value):
            segmentation.SetDisplayVisibility(segmentation is own)


def definedPoints(markup: Node) -> np.ndarray:
    """World RAS positions, without the point that follows the mouse while one is placing."""
    defined = [
        markup.GetNthControlPointPositionWorld(index)
        for index in range(markup.GetNumberOfControlPoints())
        if markup.GetNthControlPointPositionStatus(index) == markup.PositionDefined
    ]
    return np.array(defined, float).reshape(-1, 3)


def readCurve(curve: Node, frame: Node) -> CurveRoi:
    points, generator = definedPoints(curve), curve.GetCurveGenerator()
    isSpline = curve.GetCurveType() == generator.CURVE_TYPE_CARDINAL_SPLINE
    isPlain = isSpline or curve.GetCurveType() == generator.CURVE_TYPE_LINEAR_SPLINE
    if len(points) >= 3 and (frame or volumes.frameOf(curve) or not isPlain):
        points, isSpline = slicer.util.arrayFromMarkupsCurvePoints(curve, world=True), False
    return CurveRoi(curve.GetName(), volumes.pointsToFrame(points, frame), smooth=isSpline)


def readSegment(segmentation: Node, identifier: str, frame: Node) -> Roi:
    name = segmentation.GetSegmentation().GetSegment(identifier).GetName()
    try:
        toFrame = volumes.matrixToFrame(segmentation, frame)
    except InputError as error:
        return UnusableRoi(name, str(error))
    labelmap, indexToRas = slicer.vtkOrientedImageData(), vtk.vtkMatrix4x4()
    segmentation.CreateBinaryLabelmapRepresentation()
    segmentation.GetBinaryLabelmapRepresentation(identifier, labelmap)
    if labelmap.IsEmpty() or labelmap.GetPointData().GetScalars() is None:
        return MaskRoi(name, volumes.volumeOnGrid(np.zeros((1, 1, 1), np.uint8), np.eye(4)))
    labelmap.GetImageToWorldMatrix(indexToRas)
    fromCorner = np.c_[np.eye(4, 3), [*labelmap.GetExtent()[::2], 1]]
    voxels = vtk_to_numpy(labelmap.GetPointData().GetScalars()).reshape(labelmap.GetDimensions()[::-1])
    grid = toFrame @ slicer.util.arrayFromVTKMatrix(indexToRas) @ fromCorner
    return MaskRoi(name, volumes.volumeOnGrid(voxels, grid))


class RoiReader:
    """Gives the same object again for an ROI that was not edited, which spares the library its work."""

    def __init__(self) -> None:
        self._known: dict[tuple, Roi] = {}

    def read(self, scan: Node, segmentation: Node, *, without: Node = None) -> dict[Roi, Node]:
        """Each ROI, with the curve or the segmentation that it came from."""
        frame, earlier = volumes.frameOf(scan), self._known
        self._known = {}
        for curve in curvesOf(scan):
            if curve is not without:
                roi = readCurve(curve, frame)
                state: tuple = (curve, roi.name, roi.smooth, roi.points.tobytes())
                self._known[state] = earlier.get(state, roi)
        for identifier, name in segmentsOf(segmentation).items():
            if tissue_of(name) != Tissue.OTHER:
                state = (segmentation, identifier, name, _versionOf(segmentation, identifier, frame))
                self._known[state] = earlier.get(state) or readSegment(segmentation, identifier, frame)
        return {roi: state[0] for state, roi in self._known.items()}


def _versionOf(segmentation: Node, identifier: str, frame: Node) -> tuple:
    segments = segmentation.GetSegmentation()
    source = segments.GetSegment(identifier).GetRepresentation(segments.GetSourceRepresentationName())
    transform = volumes.transformBetween(segmentation.GetParentTransformNode(), frame)
    return source and source.GetMTime(), *(transform.TransformPoint(point) for point in np.eye(4, 3))
