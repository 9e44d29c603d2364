"""The Export CSV button."""

from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.measure import Table

from .Section import Section


def exportCsv(section: Section, table: Table, suggestedName: str) -> None:
    """Ask where, starting in the folder in which Slicer saves scenes, and write the table."""
    suggested = str(Path(slicer.app.defaultScenePath, suggestedName))
    if name := qt.QFileDialog.getSaveFileName(
        section.widget, _("Export the table"), suggested, "CSV (*.csv)"
    ):
        file = name if name.lower().endswith(".csv") else f"{name}.csv"
        # The dialog has asked about replacing a file, but only under the name as it was typed.
        section.logic.exportCsv(table, file, overwrite=file == name)
        section.status.say(_("The table was written to {file}").format(file=file))
