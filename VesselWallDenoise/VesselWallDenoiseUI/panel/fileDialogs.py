"""Asking where to write a table or a report."""

from dataclasses import dataclass
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.measure import Table

from .Section import Section


@dataclass(frozen=True)
class ChosenFile:
    file: str
    mayReplace: bool


def askForFile(section: Section, caption: str, suggestedName: str, kind: str) -> ChosenFile | None:
    """Ask where, starting in the folder in which Slicer saves scenes. A missing suffix is added."""
    suggested, suffix = str(Path(slicer.app.defaultScenePath, suggestedName)), Path(suggestedName).suffix
    if not (
        name := qt.QFileDialog.getSaveFileName(section.widget, caption, suggested, f"{kind} (*{suffix})")
    ):
        return None
    file = name if name.lower().endswith(suffix) else name + suffix
    # The dialog has asked about replacing a file, but only under the name as it was typed.
    return ChosenFile(file, mayReplace=file == name)


def exportCsv(section: Section, table: Table, suggestedName: str) -> None:
    """Each row ends with its volume's model and the software's version."""
    if chosen := askForFile(section, _("Export the table"), suggestedName, "CSV"):
        if "software" not in table.keys:
            table = table.made_with(section.logic.workspace(section.scan).madeWith())
        section.status.say(writeCsv(section, chosen, table))


def writeCsv(section: Section, chosen: ChosenFile, table: Table) -> str:
    """Gives the words to show."""
    section.logic.exportCsv(table, chosen.file, overwrite=chosen.mayReplace)
    return _("The table was written to {file}").format(file=chosen.file)
