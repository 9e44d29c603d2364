"""One real Slicer slice view, drawn off screen, with a mouse."""

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy

SIZE = 480


def register_displayable_managers(logic):
    factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
    factory.SetMRMLApplicationLogic(logic)
    for kind in ("Crosshair", "Markups", "ModelSlice"):
        factory.RegisterDisplayableManager(f"vtkMRML{kind}DisplayableManager")
    factory.RegisterDisplayableManager("vtkMRMLSegmentationsDisplayableManager2D")
    return factory


class SliceView:
    def __init__(self, name, orientation, application_logic, factory):
        self.window, self.renderer = vtk.vtkRenderWindow(), vtk.vtkRenderer()
        self.window.SetOffScreenRendering(1)
        self.window.SetMultiSamples(0)
        self.window.SetSize(SIZE, SIZE)
        self.window.AddRenderer(self.renderer)
        self.renderer.GetActiveCamera().ParallelProjectionOn()
        self.mouse = vtk.vtkGenericRenderWindowInteractor()
        self.mouse.SetRenderWindow(self.window)
        self.mouse.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        self.mouse.Initialize()

        self.logic = slicer.vtkMRMLSliceLogic()
        self.logic.SetMRMLApplicationLogic(application_logic)
        self.logic.SetMRMLScene(slicer.mrmlScene)
        self.node = slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode") or self.logic.AddSliceNode(
            name
        )
        self.logic.SetSliceNode(self.node)
        self.node.SetDefaultOrientation(orientation)
        self.reset()
        application_logic.GetSliceLogics().AddItem(self.logic)

        self.managers = slicer.vtkMRMLDisplayableManagerGroup()
        self.managers.Initialize(factory, self.renderer)
        self.managers.SetMRMLDisplayableNode(self.node)
        self.style = slicer.vtkMRMLSliceViewInteractorStyle()
        self.style.SetSliceLogic(self.logic)
        self.style.SetDisplayableManagers(self.managers)
        self.style.SetInteractor(self.mouse)

        self.mapper, self.actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
        self.mapper.SetColorWindow(255)
        self.mapper.SetColorLevel(127.5)
        self.actor.SetMapper(self.mapper)
        self.actor.GetProperty().SetDisplayLocationToBackground()
        self.renderer.AddViewProp(self.actor)

    def reset(self):
        self.node.SetOrientationToDefault()
        self.logic.ResizeSliceNode(SIZE, SIZE)

    @property
    def volume(self):
        return slicer.mrmlScene.GetNodeByID(self.logic.GetSliceCompositeNode().GetBackgroundVolumeID() or "")

    def picture(self):
        """What the user sees, as rows of RGB from the top."""
        connection = self.logic.GetImageDataConnection()
        self.mapper.SetInputConnection(connection)
        self.actor.SetVisibility(connection is not None)
        self.window.Render()
        grabber = vtk.vtkWindowToImageFilter()
        grabber.SetInput(self.window)
        grabber.Update()
        return (
            vtk_to_numpy(grabber.GetOutput().GetPointData().GetScalars()).reshape(SIZE, SIZE, 3)[::-1].copy()
        )

    def look_at(self, ras, width_mm):
        """Pan and zoom by hand."""
        flags = self.node.SliceToRASFlag | self.node.FieldOfViewFlag | self.node.XYZOriginFlag
        self.logic.StartSliceNodeInteraction(flags)
        self.node.SetXYZOrigin(0, 0, 0)
        self.node.JumpSliceByCentering(*ras)
        self.node.SetFieldOfView(width_mm, width_mm, self.node.GetFieldOfView()[2])
        self.logic.EndSliceNodeInteraction()

    def _send(self, ras, *events):
        xy = np.linalg.solve(slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS()), [*ras, 1])[:2]
        assert (xy >= 0).all() and (xy < SIZE).all(), "the point is outside the view"
        self.mouse.SetEventPosition(*(round(value) for value in xy))
        for event in ("MouseMoveEvent", *events):
            self.mouse.InvokeEvent(event)

    def hover(self, ras):
        self._send(ras)

    def click(self, ras, button="Left"):
        self._send(ras, f"{button}ButtonPressEvent", f"{button}ButtonReleaseEvent")

    def draw(self, points):
        """Click each point of a closed curve, and end it with the right button."""
        for point in points:
            self.click(point)
        self.click(points[-1], "Right")

    def drag(self, start, end):
        self._send(start, "LeftButtonPressEvent")
        self._send(end, "LeftButtonReleaseEvent")

    def scroll(self, direction):
        """One notch of the wheel, "Forward" or "Backward"."""
        self.mouse.SetEventPosition(5, 5)
        self.mouse.InvokeEvent(f"MouseWheel{direction}Event")
