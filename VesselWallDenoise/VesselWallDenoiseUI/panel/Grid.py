"""A read-only table with a caption column and one column for each volume."""

from dataclasses import dataclass, field
from pathlib import Path

import qt
from slicer.i18n import tr as _

from VesselWallDenoiseLib.io import whole_file
from VesselWallDenoiseLib.measure import Table

from . import widgets
from .widgets import Widget

NO_VALUE = "\N{EN DASH}"
_LETTERS_IN_A_LINE = 56  # of a note, in a panel of Slicer's usual width


@dataclass(frozen=True)
class Line:
    caption: str
    cells: list[str] = field(default_factory=list)
    """Without any, the caption is a note that runs across the table."""
    isHeading: bool = False
    tip: str = ""


class Grid:
    def __init__(self, mostLines: int | None = 24) -> None:
        self.lines: list[Line] = []
        self.headings: list[str] = []
        self._mostLines = mostLines
        table = self.widget = qt.QTableWidget()
        table.editTriggers = qt.QAbstractItemView.NoEditTriggers
        table.selectionBehavior = qt.QAbstractItemView.SelectRows
        table.selectionMode = qt.QAbstractItemView.SingleSelection
        table.showGrid = False
        self._lineHeight = table.fontMetrics().height() + 4
        self._fonts = {False: qt.QFont(table.font), True: widgets.boldFont(table)}
        table.verticalHeader().visible = False
        table.verticalHeader().minimumSectionSize = self._lineHeight
        table.horizontalHeader().highlightSections = False
        table.visible = False

    def show(self, headings: list[str], lines: list[Line]) -> None:
        """Only what has changed is written, so that the table can follow a drag."""
        table, earlier = self.widget, self.lines
        if len(headings) != len(self.headings) or [bool(a.cells) for a in earlier] != [
            bool(b.cells) for b in lines
        ]:
            earlier = []
            self._reshape(len(headings), lines)
        if headings != self.headings or not earlier:
            table.setHorizontalHeaderLabels(["", *(_wrapped(heading) for heading in headings)])
        if [line.caption for line in lines] != [line.caption for line in earlier]:
            table.setColumnWidth(0, max(map(self._captionWidth, lines), default=0))
        self.headings, self.lines = headings, lines
        heights = [
            self._lineHeight * (1 if line.cells else 1 + len(line.caption) // _LETTERS_IN_A_LINE)
            for line in lines
        ]
        for row, line in enumerate(lines):
            if not earlier or line != earlier[row]:
                self._write(row, line)
                table.setRowHeight(row, heights[row])
        table.visible = bool(lines)
        if self._mostLines:
            body = min(sum(heights), self._mostLines * self._lineHeight)
            table.setFixedHeight(table.horizontalHeader().sizeHint.height() + body + 2 * table.frameWidth)

    def _captionWidth(self, line: Line) -> int:
        metrics = qt.QFontMetrics(self._fonts[line.isHeading])
        return metrics.horizontalAdvance(line.caption) + self._lineHeight if line.cells else 0

    def _reshape(self, volumes: int, lines: list[Line]) -> None:
        table = self.widget
        table.clearSpans()
        table.rowCount = 0
        table.columnCount, table.rowCount = 1 + volumes, len(lines)
        table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.Stretch)
        table.horizontalHeader().setSectionResizeMode(0, qt.QHeaderView.Interactive)
        for row, line in enumerate(lines):
            if not line.cells and volumes:
                table.setSpan(row, 0, 1, 1 + volumes)

    def _write(self, row: int, line: Line) -> None:
        for column, text in enumerate([line.caption, *line.cells]):
            item = qt.QTableWidgetItem(text or NO_VALUE)
            item.setFont(self._fonts[line.isHeading])
            item.setToolTip(widgets.plainTip(line.tip or line.caption))
            if column:
                item.setTextAlignment(qt.Qt.AlignCenter)
            self.widget.setItem(row, column, item)


def _wrapped(heading: str) -> str:
    return heading.replace(", ", ",\n").replace(" ", "\n", int("," not in heading))


def exportCsv(parent: Widget, table: Table, suggestedName: str) -> str:
    """Ask where, and write. Gives what to tell the user."""
    name = qt.QFileDialog.getSaveFileName(parent, _("Export the table"), suggestedName, "CSV (*.csv)")
    if not name:
        return ""
    with whole_file(Path(name), overwrite=True) as draft:  # the dialog has asked about replacing
        draft.write_bytes(table.csv())
    return _("The table was written to {file}").format(file=name)
