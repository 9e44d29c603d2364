"""What a batch leaves beside its results: one table, a methods paragraph, and a page of checks."""

import math
from collections import Counter
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING

from ..io.outputs import refresh_file
from ..provenance import MadeWith, Provenance
from .batch_journal import Row
from .methods import methods_paragraph

if TYPE_CHECKING:
    from ..check.scan import ScanCheck

TABLE, METHODS, PAGE = "vwdenoise-batch.csv", "vwdenoise-methods.txt", "vwdenoise-check.html"
COLUMNS = (
    *("source", "series", "status", "reason", "output", "model", "model_checksum", "strength", "match"),
    *("source_checksum", "software", "device", "finished", "seconds"),
)
_FIGURES = ("noise_sd", "snr", "faintest_spot", "faintest_wall", "fading")
CHECK_COLUMNS = (*_FIGURES, "acquired_mm", "cautions")


def check_columns(check: "ScanCheck") -> Row:
    """The part of a row that a scan's check fills."""
    record = check.to_record()
    figures = {key: None if record[key] is None else float(record[key]) for key in _FIGURES}
    voxel = " x ".join(f"{step:.2f}" for step in record["acquired_mm"])
    return figures | {"acquired_mm": voxel, "cautions": record["cautions"]}


def methods_of(rows: list[Row]) -> list[tuple[str, str]]:
    """The software's version and a methods paragraph, for each way in which scans were denoised."""
    ways = Counter(_provenance_of(row) for row in rows if row.get("model"))
    return [(str(made.software), methods_paragraph(made, count)) for made, count in ways.items()]


def write_summary(folder: Path, rows: list[Row]) -> None:
    """Write the three files. The page is written only once a scan has been checked."""
    from ..measure import Table

    has_checks = any("cautions" in row for row in rows)
    cells = [row | {"cautions": " ".join(row.get("cautions", ()))} for row in rows]
    refresh_file(folder / TABLE, Table([*COLUMNS, *(CHECK_COLUMNS if has_checks else ())], cells).csv())
    paragraphs = [paragraph for _, paragraph in methods_of(rows)] or ["No scan has been denoised."]
    refresh_file(folder / METHODS, ("\n\n".join(paragraphs) + "\n").encode())
    if has_checks or (folder / PAGE).exists():
        refresh_file(folder / PAGE, _page(rows).encode(errors="replace"))


def _page(rows: list[Row]) -> str:
    import jinja2

    template = resources.files(__package__).joinpath("batch_check.html").read_text("utf-8")
    checked = sorted((row for row in rows if "cautions" in row), key=_badness, reverse=True)
    return jinja2.Template(template, autoescape=True).render(
        failed=[row for row in rows if row["status"] == "failed"],
        checked=checked,
        unchecked=[row for row in rows if row["status"] == "denoised" and "cautions" not in row],
        left_out=sum(row["status"] == "left out" for row in rows),
        made_with=MadeWith({str(n): _provenance_of(row) for n, row in enumerate(checked)}),
        table=TABLE,
    )


def _badness(row: Row) -> tuple[int, float]:
    """More cautions, and then a lower SNR. A scan that could not be measured is the worst of all."""
    return (len(row["cautions"]), -(row["snr"] or math.inf)) if "snr" in row else (1_000, 0)


def _provenance_of(row: Row) -> Provenance:
    return Provenance(
        model=row["model"],
        weights=row["model_checksum"][:8],
        strength=row["strength"],
        is_matched=bool(row["match"]),
        software=row["software"],
    )
