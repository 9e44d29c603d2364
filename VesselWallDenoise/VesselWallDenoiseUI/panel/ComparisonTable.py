"""A read-only table with a caption column and one column for each volume."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import qt

from . import widgets

NO_VALUE = "\N{EN DASH}"
_LETTERS_IN_A_LINE = 56  # of a note, in a panel of Slicer's usual width
_COLUMNS_THAT_FIT = 3  # in such a panel
_CELL_MARGIN = 10


@dataclass(frozen=True)
class Row:
    caption: str
    cells: list[str] = field(default_factory=list)
    """Without any, the caption is a note that runs across the table."""
    isHeading: bool = False
    tip: str = ""


def noteRows(notes: Mapping[str, str], shortNames: Mapping[str, str]) -> list[Row]:
    """Each volume's note, said once. It names the volumes unless it is about them all."""
    rows = []
    for note in dict.fromkeys(filter(None, notes.values())):
        names = [shortNames.get(name, name) for name in notes if notes[name] == note]
        rows.append(Row(f"⚠ {note}" if len(names) == len(notes) else f"⚠ {'; '.join(names)}: {note}"))
    return rows


class ComparisonTable:
    def __init__(self, mostLines: int | None = 12) -> None:
        """A longer table scrolls by itself, so that its headings stay in view on a small screen."""
        self.rows: list[Row] = []
        self.names: list[str] = []
        self._headings: list[str] = []
        self._mostLines = mostLines
        table = self.widget = qt.QTableWidget()
        table.editTriggers = qt.QAbstractItemView.NoEditTriggers
        table.selectionBehavior = qt.QAbstractItemView.SelectRows
        table.selectionMode = qt.QAbstractItemView.SingleSelection
        table.showGrid = False
        self._fonts = {False: qt.QFont(table.font), True: widgets.boldFont(table)}
        self._metrics = {isBold: qt.QFontMetrics(font) for isBold, font in self._fonts.items()}
        self._lineHeight = self._metrics[False].height() + 4
        table.verticalHeader().visible = False
        table.verticalHeader().minimumSectionSize = self._lineHeight
        table.horizontalHeader().highlightSections = False
        table.visible = False

    def show(self, names: list[str], rows: list[Row], shortNames: Mapping[str, str] | None = None) -> None:
        """Only what has changed is written, so that the table can follow a drag.

        A column is headed by its volume's short name, and has the full name as its tooltip.
        """
        table, earlier = self.widget, self.rows
        headings = [(shortNames or {}).get(name, name) for name in names]
        if len(names) != len(self.names) or [bool(a.cells) for a in earlier] != [bool(b.cells) for b in rows]:
            earlier = []
            self._reshape(len(names), rows)
        if (names, headings) != (self.names, self._headings) or not earlier:
            for column, (name, heading) in enumerate([("", ""), *zip(names, headings, strict=True)]):
                item = qt.QTableWidgetItem(heading.replace(" ", "\n", 1))
                item.setToolTip(widgets.plainTip(name) if name else "")
                table.setHorizontalHeaderItem(column, item)
        if [row.caption for row in rows] != [row.caption for row in earlier]:
            table.setColumnWidth(0, max(map(self._captionWidth, rows), default=0))
        # No heading or number is ever clipped: where they do not fit, the table scrolls sideways.
        texts = [
            *(line for each in headings for line in each.split(" ", 1)),
            *(c for r in rows for c in r.cells),
        ]
        longest = sorted(set(texts), key=len)[-3:]
        columnWidth = max(map(self._metrics[True].horizontalAdvance, longest), default=0) + _CELL_MARGIN
        table.horizontalHeader().minimumSectionSize = columnWidth
        self.names, self._headings, self.rows = names, headings, rows
        heights = [
            self._lineHeight * (1 if row.cells else 1 + len(row.caption) // _LETTERS_IN_A_LINE)
            for row in rows
        ]
        for index, row in enumerate(rows):
            if not earlier or row != earlier[index]:
                self._write(index, row)
                table.setRowHeight(index, heights[index])
        table.visible = bool(rows)
        if self._mostLines:
            body = min(sum(heights), self._mostLines * self._lineHeight)
            if len(names) > _COLUMNS_THAT_FIT:
                body += table.horizontalScrollBar().sizeHint.height()
            # Or a narrow panel would bring a scroll bar that covers the last row.
            columns = min(len(names), _COLUMNS_THAT_FIT) * columnWidth
            table.minimumWidth = (
                max(map(self._captionWidth, rows), default=0) + columns + 2 * table.frameWidth
            )
            table.setFixedHeight(table.horizontalHeader().sizeHint.height() + body + 2 * table.frameWidth)

    def scrollToRow(self, index: int) -> None:
        self.widget.scrollToItem(self.widget.item(index, 0), qt.QAbstractItemView.PositionAtTop)

    def _captionWidth(self, row: Row) -> int:
        metrics = self._metrics[row.isHeading]
        return metrics.horizontalAdvance(row.caption) + _CELL_MARGIN if row.cells else 0

    def _reshape(self, volumes: int, rows: list[Row]) -> None:
        table = self.widget
        table.clearSpans()
        table.rowCount = 0
        table.columnCount, table.rowCount = 1 + volumes, len(rows)
        table.horizontalHeader().setSectionResizeMode(qt.QHeaderView.Stretch)
        table.horizontalHeader().setSectionResizeMode(0, qt.QHeaderView.Interactive)
        for index, row in enumerate(rows):
            if not row.cells and volumes:
                table.setSpan(index, 0, 1, 1 + volumes)

    def _write(self, index: int, row: Row) -> None:
        for column, text in enumerate([row.caption, *row.cells]):
            item = qt.QTableWidgetItem(text or NO_VALUE)
            item.setFont(self._fonts[row.isHeading])
            item.setToolTip(widgets.plainTip(row.tip or row.caption))
            if column:
                item.setTextAlignment(qt.Qt.AlignCenter)
            self.widget.setItem(index, column, item)
