"""What became of each scan of a batch, as a row that adds up with those of other shards and runs."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from .. import __version__
from ..errors import UnsuitableImageError, reason_of
from ..provenance import short_digest
from .batch_journal import Journal, Row
from .earlier_results import OtherResultError
from .find_scans import NOT_CHOSEN, FoundScan

# As `Stack.label` gives it. A series' description is free text, which may name the patient.
_SERIES_LABEL = re.compile(r"(#-?\d+) .*?\b\d+ slices?\)")
_WHAT_WAS_DONE = ("output", "source_checksum", "model", "model_checksum", "strength", "match", "software")


class Status(Enum):
    """The four ways in which a file is accounted for."""

    DENOISED = "denoised"
    ALREADY_DONE = "already done"
    FAILED = "failed"
    LEFT_OUT = "left out"


@dataclass(frozen=True)
class ScanReport:
    """What became of one scan, or of one other file."""

    name: Path
    status: Status
    reason: str = ""
    result: Row = field(default_factory=dict)
    """The table's columns about its result and its check."""
    is_passed_over: bool = False
    """This run's options did not suit it, so what an earlier run found still holds."""

    @classmethod
    def of_error(cls, name: Path, error: Exception) -> "ScanReport":
        """What is sound but unsuitable is left out; any other error is a failure."""
        status = Status.LEFT_OUT if isinstance(error, UnsuitableImageError) else Status.FAILED
        is_passed_over = isinstance(error, OtherResultError) or str(error).endswith(NOT_CHOSEN)
        reason = re.sub(r"\n\s*", " ", reason_of(error))
        return cls(name, status, reason, is_passed_over=is_passed_over)

    @property
    def cautions(self) -> list[str]:
        return self.result.get("cautions", [])


class BatchRecord:
    """The rows of an output folder. They hold no absolute path, and nothing of a patient from a header.

    Args:
        input_dir: The tree of this run.
        output_dir: Its results.
        other_places: Further files and folders that a reason may name, with the word to put for each.
    """

    def __init__(self, input_dir: Path, output_dir: Path, other_places: Mapping[Path, str]) -> None:
        self._output_dir, self._tree = output_dir, short_digest(input_dir.resolve().as_posix())
        self._journal = Journal(output_dir)
        places = {input_dir: "INPUT_DIR", output_dir: "OUTPUT_DIR", **other_places}
        self._words = {f"{place}{os.sep}": word + os.sep for place, word in places.items()}
        for place, word in places.items():
            self._words |= dict.fromkeys((str(place.absolute()), str(place.resolve())), word)
        longest_first = sorted(self._words, key=len, reverse=True)
        self._places = re.compile(rf"(?<!\S)(?:{'|'.join(map(re.escape, longest_first))})")

    def earlier_result(self, scan: FoundScan, result: Row) -> Row:
        """The scan's row if it describes this same result, or else nothing."""
        row = self._journal.get(_key_of(scan))
        return row if all(row.get(column) == result[column] for column in _WHAT_WAS_DONE) else {}

    def add(self, scan: FoundScan, report: ScanReport) -> ScanReport:
        """Store the report as the scan's row, and give it back. What is no image gets no row."""
        earlier = self._journal.get(_key_of(scan))
        is_kept = report.is_passed_over and earlier and (earlier.get("output") or not scan.files)
        if scan.source and not is_kept:
            row = {
                "tree": self._tree,
                "source": scan.source.as_posix(),
                "series": scan.series,
                "status": (Status.DENOISED if report.result else report.status).value,
                "reason": "" if report.result else self._impersonal(report.reason),
                "software": __version__,
            }
            self._journal.set(_key_of(scan), row | report.result)
        return report

    def forget_what_has_gone(self, found: Iterable[FoundScan], was_sought: Callable[[Path], bool]) -> None:
        """Drop the rows of results that were deleted, and of faults that are no longer in the tree."""
        present = {_key_of(scan) for scan in found if scan.source}
        for key, row in self._journal.rows().items():
            if row.get("output"):
                has_gone = not (self._output_dir / row["output"]).exists()
            else:
                has_gone = (
                    key not in present and row["tree"] == self._tree and was_sought(Path(row["source"]))
                )
            if has_gone:
                self._journal.set(key, {})

    def publish(self, write: Callable[[list[Row]], None]) -> None:
        """Call `write` with all rows until no shard has added one meanwhile, so the last word is whole."""
        has_changed = self._journal.reload() or bool(self._journal.rows())
        while has_changed:
            write(list(self._journal.rows().values()))
            has_changed = self._journal.reload()

    def _impersonal(self, reason: str) -> str:
        reason = self._places.sub(lambda place: self._words[place[0]], reason)
        return _SERIES_LABEL.sub(r"series \1", reason)


def _key_of(scan: FoundScan) -> str:
    return f"{scan.source and scan.source.as_posix()}\0{scan.series}"
