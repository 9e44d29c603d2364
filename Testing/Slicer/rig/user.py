"""A radiologist at the panel. She has only the mouse, the keyboard and what is on the screen."""

import time

import numpy as np
import slicer
from PySide6 import QtCore, QtWidgets
from PySide6.QtTest import QTest

from .pythonqt import unwrap
from .widgets import ctkCollapsibleButton

PATIENCE_SECONDS = 120
PANEL_WIDTH = 500


class User:
    def __init__(self, application):
        self.application = application

    @property
    def panel(self):
        return self.application.widget.panel

    @property
    def scan(self):
        return self.panel.scans.scan

    @property
    def workspace(self):
        return self.panel.scans.workspace

    def wait(self, until=None):
        """Let Slicer run until the condition holds; by default, until the panel has come to rest."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        self.application.qt.processEvents()
        while not (until() if until else self.panel.isIdle):
            assert time.monotonic() < deadline, "the panel never got there"
            time.sleep(0.002)
            self.application.qt.processEvents()

    def settle_layout(self):
        """Give the panel the height that Slicer's scroll area would. That goes one level at a time."""
        frame = self.application.frame
        for _ in range(8):
            self.application.qt.sendPostedEvents(None, QtCore.QEvent.LayoutRequest)
            frame.resize(PANEL_WIDTH, frame.layout().totalHeightForWidth(PANEL_WIDTH))

    def reach(self, widget):
        """Unfold whatever hides a widget, and give the real one."""
        real = holder = unwrap(widget)
        while holder := holder.parentWidget():
            if isinstance(holder, ctkCollapsibleButton):
                holder.setProperty("collapsed", False)
        self.settle_layout()
        assert real.isVisible(), "she cannot see it"
        assert real.isEnabled(), "it is greyed out"
        return real

    def click(self, button, *, answers=(), wait=True):
        self.application.dialogs.answers += answers
        real = self.reach(button)
        QTest.mouseClick(real, QtCore.Qt.LeftButton, pos=QtCore.QPoint(8, real.height() // 2))
        if wait:
            self.wait()

    def press(self, *keys):
        """Digits, or names such as "Backspace"."""
        frame = self.application.frame
        for key in keys:
            QTest.keyClick(frame.focusWidget() or frame, getattr(QtCore.Qt, f"Key_{key}"))
            self.wait()

    def type(self, box, text):
        real = self.reach(box)
        real.clear()
        QTest.keyClicks(real, text)

    def choose(self, chooser, choice, *, wait=True):
        """Pick a node or a text from a drop-down list."""
        real = self.reach(chooser)
        box = getattr(real, "box", real)
        index = box.findText(choice) if isinstance(choice, str) else box.findData(choice.GetID())
        assert index >= 0, "the list does not offer it"
        box.setCurrentIndex(index)
        box.activated.emit(index)
        if wait:
            self.wait()

    def slide(self, percent, *, wait=True):
        self.reach(self.panel.denoise.result.slider).slider.setValue(percent)
        if wait:
            self.wait()

    def click_row(self, table_view, row):
        table = self.reach(table_view.widget)
        table.scrollToItem(table.item(row, 0))
        place = table.visualItemRect(table.item(row, 0)).center()
        QTest.mouseClick(table.viewport(), QtCore.Qt.LeftButton, pos=place)
        self.wait()

    def load(self, file):
        """As File > Add Data does, which shows the new volume in every view."""
        node = self.application.logics["Volumes"].AddArchetypeVolume(str(file), file.name.split(".")[0], 0)
        for view in self.application.views:
            view.logic.GetSliceCompositeNode().SetBackgroundVolumeID(node.GetID())
            view.logic.FitSliceToAll()
            view.logic.SnapSliceOffsetToIJK()
        self.wait()
        return node

    def add_result(self, scan, voxels, model="self-supervised", purpose="reading"):
        """As after a click on Denoise at full strength, without the wait for a worker."""
        from VesselWallDenoiseUI.scene import volumes
        from VesselWallDenoiseUI.scene.Result import Result

        from VesselWallDenoiseLib.provenance import Provenance
        from VesselWallDenoiseLib.worker.job import run_through

        node = run_through(volumes.newNode(volumes.storedVolume(scan).with_voxels(voxels)))
        Result.add(scan, node, Provenance(model=model), purpose)
        self.application.widget.logic.show(node)
        self.wait()
        return node

    def draw(self, button, points, view=None):
        self.click(button)
        (view or self.application.upper).draw(points)
        self.wait()

    def reads(self):
        """All the text that the panel's labels show."""
        labels = self.application.frame.findChildren(QtWidgets.QLabel)
        return "\n".join(label.text() for label in labels if label.isVisible())

    def table(self, table_view):
        """The rows of a table as it is drawn, its headings first. A hidden table has none."""
        table = unwrap(table_view.widget)
        if table.isHidden():
            return []
        columns = range(table.columnCount())
        rows = [[table.item(row, column) for column in columns] for row in range(table.rowCount())]
        headings = [table.horizontalHeaderItem(column).text().replace("\n", " ") for column in columns]
        return [headings, *([item.text().strip() for item in row if item] for row in rows)]

    def roi_table(self, *, details=True):
        """`table["CSF"]["Noise"]` is a cell for each volume, and `table["CSF"]["notes"]` any reasons."""
        unwrap(self.panel.rois.detailsBox).setChecked(details)
        self.panel.refresh()
        rois = {}
        for caption, *cells in self.table(self.panel.rois.table)[1:]:
            if not cells:
                next(reversed(rois.values()))["notes"].append(caption)
            elif caption.endswith(" SNR"):
                rois[caption.removesuffix(" SNR")] = {"SNR": cells, "notes": []}
            else:
                next(reversed(rois.values()))[caption] = cells
        return rois

    def reopen_scene(self, file):
        assert slicer.mrmlScene.WriteToMRB(str(file))
        self.application.close_module()
        self.application.close_scene()
        self.application.open_module()
        assert slicer.mrmlScene.ReadFromMRB(str(file), True)
        self.wait()


def circle(centre, radius, axes=((1, 0, 0), (0, 1, 0)), count=8):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.asarray(centre) + radius * np.c_[np.cos(angles), np.sin(angles)] @ np.asarray(axes)
