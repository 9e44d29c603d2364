"""The library's results as a scene stores them. These keys are in users' files: never change one."""

from typing import Any

from VesselWallDenoiseLib.measure import Alignment, BrisqueResult

Record = dict[str, Any]


def alignmentToRecord(alignment: Alignment) -> Record:
    return {
        "matrix": list(alignment.matrix),
        "gain": alignment.gain,
        "shift_mm": alignment.shift_mm,
        "rotation_degrees": alignment.rotation_degrees,
        "correlation": alignment.correlation,
        "anatomy_correlation": alignment.anatomy_correlation,
    }


def alignmentFromRecord(record: Record) -> Alignment:
    return Alignment(
        matrix=record["matrix"],
        gain=record["gain"],
        shift_mm=record["shift_mm"],
        rotation_degrees=record["rotation_degrees"],
        correlation=record["correlation"],
        anatomy_correlation=record.get("anatomy_correlation"),
    )


def brisqueToRecord(result: BrisqueResult) -> Record:
    return {
        "scores": result.scores,
        "window": list(result.window),
        "crop_mm": result.crop_mm,
        "slices": result.slices,
        "notes": result.notes,
    }


def brisqueFromRecord(record: Record) -> BrisqueResult:
    low, high = record["window"]
    return BrisqueResult(
        scores=record["scores"],
        window=(low, high),
        crop_mm=record["crop_mm"],
        slices=record["slices"],
        notes=record.get("notes", []),
    )
