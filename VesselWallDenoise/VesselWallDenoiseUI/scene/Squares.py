"""A scan's radiomics squares: one point list of centres, which can be dragged and deleted, and outlines."""

import zlib
from dataclasses import dataclass

import numpy as np
import slicer
import vtk

from VesselWallDenoiseLib.measure import Scan, square_corners
from VesselWallDenoiseLib.measure.geometry.planes import Plane
from VesselWallDenoiseLib.rois import SquareRoi, Tissue

from . import rois, volumes
from .tags import Kind, nodeOfKind
from .volumes import Node

_PLANES = ("sagittal", "coronal", "axial")  # the command line reads a square's plane from its label


@dataclass(frozen=True)
class Squares:
    scan: Node

    @property
    def points(self) -> Node:
        return nodeOfKind(Kind.SQUARES, self.scan)

    @property
    def outlines(self) -> Node:
        return nodeOfKind(Kind.SQUARE_OUTLINES, self.scan)

    def places(self) -> np.ndarray:
        """For each square, the world RAS centre and normal: (n, 2, 3)."""
        points, places = self.points, []
        for index in range(points.GetNumberOfControlPoints() if points else 0):
            if points.GetNthControlPointPositionStatus(index) == points.PositionDefined:
                normal = [0.0, 0.0, 0.0]
                points.GetNthControlPointNormalWorld(index, normal)
                places.append([points.GetNthControlPointPositionWorld(index), normal])
        return np.array(places, float).reshape(-1, 2, 3)

    def read(self) -> list[SquareRoi]:
        frame = volumes.frameOf(self.scan)
        return [
            SquareRoi(f"square {number}", *volumes.placeInFrame(centre, normal, frame))
            for number, (centre, normal) in enumerate(self.places(), 1)
        ]

    def add(self, squares: list[SquareRoi]) -> None:
        """A square's normal is its control point's third axis, which Slicer saves with it."""
        frame = volumes.frameOf(self.scan)
        points = self.points or rois.addMarkup(rois.POINTS, "Squares", Kind.SQUARES, self.scan)
        with slicer.util.NodeModify(points):
            for square in squares:
                centre, ahead = volumes.pointsToWorld([square.centre, square.centre + square.normal], frame)
                plane = Plane.facing(centre, ahead - centre)
                index = points.AddControlPointWorld(vtk.vtkVector3d(*centre))
                points.SetNthControlPointOrientationMatrixWorld(
                    index, np.c_[plane.axes.T, plane.normal].ravel()
                )
                facing = _PLANES[np.argmax(np.abs(points.GetNthControlPointOrientationMatrix(index)[2::3]))]
                points.SetNthControlPointLabel(index, f"square {index + 1} {facing}")

    def clear(self) -> None:
        for node in filter(None, (self.points, self.outlines)):
            slicer.mrmlScene.RemoveNode(node)

    def sidesInMm(self) -> tuple[float, ...]:
        """The width and the height of the last square."""
        frame = volumes.frameOf(self.scan)
        centre, normal = self.places()[-1]
        last = SquareRoi("square", *volumes.placeInFrame(centre, normal, frame))
        corners = square_corners(Scan(volumes.volumeIn(frame, self.scan)), last)
        return tuple(np.linalg.norm(np.diff(corners[:3], axis=0), axis=1).tolist())

    def updateOutlines(self) -> None:
        """Put four walls around the voxels of each square, so that a slice view cuts out its outline."""
        frame, places = volumes.frameOf(self.scan), self.places()
        if not len(places):
            self.clear()
            return
        scan = Scan(volumes.volumeIn(frame, self.scan))
        drawnFor = str(zlib.crc32(places.tobytes() + scan.to_world.tobytes()))
        if self.outlines and self.outlines.GetAttribute("DrawnFor") == drawnFor:
            return
        vertices, walls = vtk.vtkPoints(), vtk.vtkCellArray()
        for square in self.read():
            corners = square_corners(scan, square)
            halfSlice = scan.to_world[:3, scan.axis_facing(np.asarray(square.normal))] / 2
            box = volumes.pointsToWorld(np.r_[corners - halfSlice, corners + halfSlice], frame)
            low, high = np.reshape([vertices.InsertNextPoint(vertex) for vertex in box], (2, 4)).tolist()
            for side in range(4):
                walls.InsertNextCell(4, [low[side - 1], low[side], high[side], high[side - 1]])
        mesh = vtk.vtkPolyData()
        mesh.SetPoints(vertices)
        mesh.SetPolys(walls)
        model = self.outlines or rois.addOutlineModel(
            Kind.SQUARE_OUTLINES, self.scan, rois.COLOURS[Tissue.OTHER]
        )
        model.SetAndObservePolyData(mesh)
        model.SetAttribute("DrawnFor", drawnFor)
