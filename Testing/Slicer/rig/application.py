"""The parts of the Slicer application around the scene: its logics, views, dialogs and interpreter."""

import importlib.util
import logging
import os
import re
import shlex
import sys
from functools import partial
from pathlib import Path
from types import ModuleType, SimpleNamespace

import slicer
import vtk
from PySide6 import QtCore, QtGui, QtWidgets

from . import scripted_module, widgets
from .audited import QT_CLASSES
from .pythonqt import StrictClass, wrap
from .slice_view import SliceView, register_displayable_managers

CHECKOUT = Path(__file__).parents[3]


class Dialogs:
    """Records each question put to the user, and gives the answers that a test has lined up."""

    def __init__(self):
        self.asked, self.answers = [], []

    def ask(self, text):
        self.asked.append(text)
        assert self.answers, f"an unexpected dialog: {text}"
        return self.answers.pop(0)


class ModuleInfo:
    """The properties of a qSlicerScriptedLoadableModule."""

    __slots__ = ("acknowledgementText", "categories", "contributors", "dependencies", "helpText", "title")


def _log_qt_message(_kind, _context, text):
    if "propagateSizeHints" not in text:  # the off-screen platform says so at every resize
        print("Qt:", text, file=sys.stderr)


def _module(name, **members):
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members)
    return module


class Application:
    """One for the process, since Slicer's scene and factories are global."""

    def __init__(self, folder, module_folder=CHECKOUT / "VesselWallDenoise"):
        self.qt = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
        self.qt.setStyle("Fusion")
        QtCore.qInstallMessageHandler(_log_qt_message)
        QtCore.QSettings.setDefaultFormat(QtCore.QSettings.IniFormat)
        QtCore.QSettings.setPath(QtCore.QSettings.IniFormat, QtCore.QSettings.UserScope, str(folder))
        self.dialogs = Dialogs()
        self.dicom_files = {}
        self.is_testing = False
        self.temporary_path = folder / "山田 太郎" / "Slicer temp"
        self.temporary_path.mkdir(parents=True)
        self.launcher = folder / "bin" / "PythonSlicer"
        self.launcher.parent.mkdir()
        self.write_launcher()
        os.environ["PATH"] += os.pathsep + str(self.launcher.parent)
        self._build_scene(folder)
        self._offer_modules()
        self.module = self._discover(module_folder)
        self.widget = self.frame = None

    def write_launcher(self, before=""):
        """Like the real PythonSlicer, it runs the interpreter as a child, which a kill does not reach."""
        self.launcher.write_text(f'#!/bin/sh\n{before}\n{shlex.quote(sys.executable)} "$@"\nexit $?\n')
        self.launcher.chmod(0o755)

    def _build_scene(self, folder):
        scene = self.scene = slicer.mrmlScene = slicer.vtkMRMLScene()
        logic = self.logic = slicer.vtkSlicerApplicationLogic()
        logic.SetMRMLScene(scene)
        logic.SetSliceLogics(vtk.vtkCollection())
        cache, transfers = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
        cache.SetRemoteCacheDirectory(str(folder / "cache"))
        transfers.SetCacheManager(cache)
        scene.SetDataIOManager(transfers)
        scene.SetCacheManager(cache)
        scene.AddNode(slicer.vtkMRMLCrosshairNode())
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene, True)
        self.logics = {
            "Colors": slicer.vtkMRMLColorLogic(),
            "Units": slicer.vtkSlicerUnitsLogic(),
            "Volumes": slicer.vtkSlicerVolumesLogic(),
            "Markups": slicer.vtkSlicerMarkupsLogic(),
            "Segmentations": slicer.vtkSlicerSegmentationsModuleLogic(),
            "Layout": slicer.vtkMRMLLayoutLogic(),
            "SliceLink": slicer.vtkMRMLSliceLinkLogic(),
        }
        factory = self._factory = register_displayable_managers(logic)
        self.red = SliceView("Red", "Axial", logic, factory)
        self.yellow = SliceView("Yellow", "Sagittal", logic, factory)
        self.green = SliceView("Green", "Coronal", logic, factory)
        self.views = [self.red, self.yellow, self.green]
        for name, module_logic in self.logics.items():
            module_logic.SetMRMLApplicationLogic(logic)
            logic.SetModuleLogic(name, module_logic)
            module_logic.SetMRMLScene(scene)
        logic.SetColorLogic(self.logics["Colors"])
        self.layout = self.logics["Layout"].GetLayoutNode()
        self.layout.AddObserver("ModifiedEvent", self._arrange)
        self.layout.SetViewArrangement(self.layout.SlicerLayoutFourUpView)

    def _arrange(self, *_):
        """As Slicer's layout manager does. A view that leaves the layout keeps its logic and its volumes."""
        description = self.layout.GetCurrentLayoutDescription() or ""
        names = re.findall(r'SliceNode" singletontag="(\w+)"', description)
        for name in names:
            if name not in [view.node.GetLayoutName() for view in self.views]:
                orientation = self.scene.GetSingletonNode(name, "vtkMRMLSliceNode").GetOrientation()
                self.views.append(SliceView(name, orientation, self.logic, self._factory))
        for view in self.views:
            view.node.SetMappedInLayout(view.node.GetLayoutName() in names)
        self.on_screen = [next(v for v in self.views if v.node.GetLayoutName() == name) for name in names]

    @property
    def upper(self):
        """The first view on the screen: Red, or the original in the module's own layout."""
        return self.on_screen[0]

    @property
    def lower(self):
        """The next view on the screen: in the module's layout with one plane, the result."""
        return self.on_screen[1]

    def _offer_modules(self):
        ask = self.dialogs.ask

        class QFileDialog:
            getExistingDirectory = staticmethod(lambda parent, caption, start="": str(ask(caption)))
            getSaveFileName = staticmethod(lambda parent, caption, start, kinds: str(ask(start)))

        real = {**vars(QtCore), "QFileDialog": QFileDialog}
        homes = (QtCore, QtGui, QtWidgets)
        classes = {
            n: real.get(n) or next(getattr(h, n) for h in homes if hasattr(h, n)) for n in QT_CLASSES.split()
        }
        _module("qt", **{name: StrictClass(real_class) for name, real_class in classes.items()})
        stand_ins = {n: StrictClass(c) for n, c in vars(widgets).items() if n.startswith(("ctk", "qMRML"))}
        _module("ctk", **{name: made for name, made in stand_ins.items() if name.startswith("ctk")})
        vars(slicer).update({name: made for name, made in stand_ins.items() if name.startswith("qMRML")})
        sys.modules["slicer.ScriptedLoadableModule"] = scripted_module
        _module("slicer.i18n", tr=lambda text: text, translate=lambda context, text: text)

        def confirm(text):
            logging.info(text)  # Slicer writes every message box to its log
            return not self.is_testing and ask(text)  # under --testing it gives False, despite its docstring

        slicer.util.confirmOkCancelDisplay = confirm
        slicer.util.getModuleWidget = lambda name: self.widget
        slicer.util.getModuleLogic = lambda name: self.widget.logic
        slicer.util.selectModule = self.select_module
        slicer.dicomDatabase = SimpleNamespace(
            fileForInstance=lambda uid: self.dicom_files.get(uid, ""), isOpen=True
        )
        _module("DICOMLib", DICOMUtils=SimpleNamespace(importDicom=self._import_dicom))
        slicer.modules = SimpleNamespace(
            **{name.lower(): SimpleNamespace(logic=partial(self.logics.get, name)) for name in self.logics}
        )
        extensions = SimpleNamespace(installExtensionFromServer=lambda name: ask(f"Install {name}?"))
        slicer.app = SimpleNamespace(
            applicationLogic=lambda: self.logic,
            extensionsManagerModel=lambda: extensions,
            defaultScenePath=str(self.temporary_path.parent),
            sendPostedEvents=self.qt.sendPostedEvents,
            startupCompleted=SimpleNamespace(connect=lambda slot: slot()),
            layoutManager=lambda: None,
            processEvents=self.qt.processEvents,
            temporaryPath=str(self.temporary_path),
            testingEnabled=lambda: self.is_testing,
        )

    def _import_dicom(self, folder, _database, _copies):
        import pydicom

        for file in Path(folder).iterdir():
            self.dicom_files[pydicom.dcmread(file, stop_before_pixels=True).SOPInstanceUID] = str(file)
        return True

    def select_module(self, name):
        if (is_ours := name == "VesselWallDenoise") != self.frame.property("isEntered"):
            self.frame.setProperty("isEntered", is_ours)
            (self.widget.enter if is_ours else self.widget.exit)()

    def _discover(self, module_folder):
        """As Slicer does: put the folder last on the path, run its one file, and make its namesake class."""
        (file,) = module_folder.glob("*.py")
        sys.path.append(str(module_folder))
        spec = importlib.util.spec_from_file_location(file.stem, file)
        module = sys.modules[file.stem] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        self.module_info = ModuleInfo()
        getattr(module, file.stem)(self.module_info)
        return module

    def open_module(self):
        self.frame = widgets.qSlicerAbstractModuleWidget()
        QtWidgets.QVBoxLayout(self.frame)
        self.widget = self.module.VesselWallDenoiseWidget(wrap(self.frame))
        self.widget.setup()
        self.frame.show()
        self.frame.setProperty("isEntered", True)
        self.widget.enter()

    def reload_module(self):
        """As the Reload button does: a new widget in the open frame, with no call of `enter`."""
        for child in self.frame.findChildren(QtWidgets.QWidget, options=QtCore.Qt.FindDirectChildrenOnly):
            child.hide()
        self.widget.cleanup()
        self.widget = self.module.VesselWallDenoiseWidget(wrap(self.frame))
        self.widget.setup()

    def close_module(self):
        self.widget.exit()
        self.widget.cleanup()
        for selector in self.frame.findChildren(widgets.qMRMLNodeComboBox):
            selector.setMRMLScene(None)
        self.frame.close()
        self.widget = self.frame = None

    def close_scene(self):
        self.scene.Clear(0)
        for view in self.views:
            view.reset()
        self._arrange()

    def start_afresh(self):
        self.close_scene()
        self.layout.SetViewArrangement(self.layout.SlicerLayoutFourUpView)
        self.is_testing = False
        self.write_launcher()
        QtCore.QSettings().clear()
        for record in (self.dialogs.asked, self.dialogs.answers, self.dicom_files):
            record.clear()
