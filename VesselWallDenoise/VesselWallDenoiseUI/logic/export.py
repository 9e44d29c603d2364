"""Writing a result as DICOM, and a table as CSV."""

from pathlib import Path

import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.io import atomic_write
from VesselWallDenoiseLib.measure import Table
from VesselWallDenoiseLib.worker import tasks
from VesselWallDenoiseLib.worker.job import WorkerRequest

from ..jobs.Job import Job
from ..jobs.WorkerJob import WorkerJob
from ..scene.Result import Result
from ..scene.StrengthBlender import blender
from ..scene.volumes import Node


def exportDicom(result: Node, folder: str | Path, *, addToDatabase: bool = True) -> Job[Path]:
    """Write a result, at its strength, as a derived MR series in its scan's study. Gives the folder.

    The series records the model, its checksum, the strength and whether noise was matched. Slicer's own
    exporter would label it CT. Raises InputError unless the scan came from DICOM.

    Args:
        result: A volume that `denoise` gave.
        folder: A folder that does not exist yet.
        addToDatabase: Also copy the series into Slicer's DICOM database, from which it can go to a PACS.

    Example:
        >>> logic.exportDicom(result, "D:/export/denoised").wait()
    """
    folder = Path(folder).absolute()  # the worker has another working folder
    blender.finish()
    arguments = {"volume": Result.of(result).forExport(), "folder": folder}

    def finish(_nothing: None) -> Path:
        if addToDatabase and not _addToDatabase(folder):
            job.warnings += (_("Slicer's DICOM database could not take the series. Import its folder."),)
        return folder

    job: Job[Path] = WorkerJob(
        _("Exporting…"), WorkerRequest(tasks.export, arguments, needs_cleanup=True), finish
    )
    return job


def _addToDatabase(folder: Path) -> bool:
    """The database gets its own copy, since the folder may be on a stick that is about to be pulled."""
    database = slicer.dicomDatabase
    if not (database and database.isOpen):
        return False
    from DICOMLib import DICOMUtils

    return DICOMUtils.importDicom(str(folder), database, True)


def exportCsv(table: Table, file: str | Path, *, overwrite: bool = False) -> None:
    """Write one of the library's tables, unrounded. The file appears whole or not at all.

    Example:
        >>> from VesselWallDenoiseLib.measure import measurement_table
        >>> logic.exportCsv(measurement_table(logic.measure(scan)), "snr.csv")
    """
    with atomic_write(Path(file), overwrite=overwrite) as draft:
        draft.write_bytes(table.csv())
