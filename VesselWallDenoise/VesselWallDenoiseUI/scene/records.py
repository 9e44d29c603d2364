"""Reading the library's `alignment_record` and `brisque_record` from a scene. Version 1 lacks some keys."""

from typing import Any

from VesselWallDenoiseLib.measure import Alignment, BrisqueResult

Record = dict[str, Any]


def alignmentFromRecord(record: Record) -> Alignment:
    return Alignment(
        matrix=record["matrix"],
        gain=record["gain"],
        shift_mm=record["shift_mm"],
        rotation_degrees=record["rotation_degrees"],
        correlation=record["correlation"],
        anatomy_correlation=record.get("anatomy_correlation"),
    )


def brisqueFromRecord(record: Record) -> BrisqueResult:
    low, high = record["window"]
    return BrisqueResult(
        scores=record["scores"],
        window=(low, high),
        crop_mm=record["crop_mm"],
        slices=record["slices"],
        notes=record.get("notes", []),
    )
