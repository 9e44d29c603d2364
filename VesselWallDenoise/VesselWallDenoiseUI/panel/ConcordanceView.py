"""Radiomics results: by group in the panel, their distribution, and by feature in a window."""

from collections import defaultdict
from typing import Any

import numpy as np
import qt
from slicer.i18n import tr as _

from VesselWallDenoiseLib.measure import Table

from ..scene.Workspace import Workspace
from . import widgets
from .ComparisonTable import ComparisonTable, Row
from .fileDialogs import exportCsv
from .Plot import Plot
from .Section import Section

Record = dict[str, Any]
BIN_WIDTH = 0.1


def _table(records: list[Record]) -> Table:
    return Table(list(records[0]), records)


def _across(records: list[Record], caption: str, keys: list[str], pattern: str) -> dict[str, list[str]]:
    """For each value of `caption`, one cell for each volume."""
    cells = defaultdict(list)
    for name, *values in _table(records).only([caption, *keys]).cells():
        cells[name].append(pattern.format(*values) if all(values) else "")
    return cells


class ConcordanceView:
    def __init__(self, section: Section) -> None:
        self._section = section
        self.record: Record | None = None
        self.summary = widgets.label()
        self.table, self.featureTable = ComparisonTable(), ComparisonTable(mostLines=None)
        self.plot = Plot(_("CCC"), _("Features"))
        self.featuresButton = section.button(
            _("By feature…"), _("Each CCC with its interval."), self._openFeatures
        )
        self.exportButton = section.button(
            _("Export CSV…"), _("The table by group."), lambda: self._export("groups")
        )
        self.exportFeaturesButton = section.button(
            _("Export CSV…"), _("Unrounded."), lambda: self._export("features")
        )
        self._buttons = widgets.row(self.featuresButton, self.exportButton)
        self.widget = widgets.column(self.summary, self.table.widget, self._buttons, self.plot.widget)
        self.featureWindow = qt.QDialog(self.widget)
        self.featureWindow.windowTitle = _("CCC by feature, with 95% intervals")
        self.featureWindow.resize(1000, 600)
        widgets.stack(self.featureWindow, [self.featureTable.widget, self.exportFeaturesButton])

    @property
    def _workspace(self) -> Workspace:
        return Workspace.of(self._section.scan)

    def show(self, record: Record | None, *, isStale: bool) -> None:
        self.widget.visible = record is not None or isStale
        self._buttons.visible = record is not None
        if record is None:
            widgets.say(self.summary, _("The volumes or the squares have changed. Click Compute CCC again."))
            self.table.show([], [])
            self.plot.draw({}, [], {})
            self.featureWindow.visible = False
        elif record is not self.record:
            self.featureWindow.visible = False
            widgets.say(self.summary, self._summaryOf(record))
            self.table.show(
                self._names(record), self._groupRows(record["groups"]), self._workspace.shortNames()
            )
            self._plot(record)
        self.record = record

    def close(self) -> None:
        self.featureWindow.visible = False
        self.plot.close()

    @staticmethod
    def _names(record: Record) -> list[str]:
        return list(dict.fromkeys(row["volume"] for row in record["groups"]))

    @staticmethod
    def _summaryOf(record: Record) -> str:
        text = _("CCC against the reference, across {count} squares.")
        if record["against_original"]:
            text = _(
                "No reference: CCC is against the original scan, across {count} squares. "
                "It shows how much denoising changed the features, not how right they are."
            )
        lines = [text.format(count=len(record["squares"])), *record["notes"]]
        if skipped := record["skipped"]:
            lines.append(
                _("Left out: {count}, such as {roi}. {reason}").format(count=len(skipped), **skipped[0])
            )
        return "\n".join(lines)

    @staticmethod
    def _groupRows(groups: list[Record]) -> list[Row]:
        counts = _across(groups, "group", ["reproducible", "features"], "{} of {}")
        means = _across(groups, "group", ["mean_ccc", "sd_ccc"], "{} ± {}")
        rows = [Row(_("CCC above 0.8"), counts["all"], isHeading=True)]
        rows += [Row(f"   {group}", cells) for group, cells in counts.items() if group != "all"]
        rows.append(Row(_("Mean CCC ± SD"), means["all"], isHeading=True))
        return rows + [Row(f"   {group}", cells) for group, cells in means.items() if group != "all"]

    def _plot(self, record: Record) -> None:
        values = defaultdict(list)
        for row in record["features"]:
            if row["ccc"] is not None:
                values[row["volume"]].append(row["ccc"])
        lowest = min([0, *map(min, values.values())])
        edges = np.arange(np.floor(lowest / BIN_WIDTH), round(1 / BIN_WIDTH) + 1) * BIN_WIDTH
        steps = {
            name: (edges.repeat(2)[1:-1], np.histogram(each, edges)[0].repeat(2))
            for name, each in values.items()
        }
        self.plot.draw(steps, list(self._workspace.namedVolumes()), self._workspace.shortNames())

    def _openFeatures(self) -> None:
        if self.record:
            cells = _across(
                self.record["features"], "feature", ["ccc", "ccc_low", "ccc_high"], "{} ({} to {})"
            )
            self.featureTable.show(
                self._names(self.record), [Row(*each) for each in cells.items()], self._workspace.shortNames()
            )
            self.featureWindow.visible = True

    def _export(self, part: str) -> None:
        if self.record:
            exportCsv(self._section, _table(self.record[part]), f"ccc-{part}.csv")
