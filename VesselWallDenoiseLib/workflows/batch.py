"""Denoise many scans with one model, reading the next and writing the last while the network runs."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import Cancelled, InputError, OutputError, UnsuitableImageError, reason_of
from ..inference.strength import check_strength
from ..io import bids, list_cohort, name_key, overlap, read_volume, scan_name
from ..provenance import Provenance, short_digest
from ..volume import Volume
from .batch_journal import Row
from .batch_lock import batch_lock
from .batch_record import BatchRecord, ScanReport, Status
from .batch_summary import METHODS, PAGE, TABLE, check_columns, methods_of, write_summary
from .denoise_file import Outputs
from .earlier_results import earlier_output, is_done, is_whole
from .find_scans import FoundScan, find_scans, is_included

if TYPE_CHECKING:
    from ..inference.cards import ModelCard
    from ..inference.denoiser import Denoiser

logger = logging.getLogger(__name__)

Progress = Callable[[float], None]

current_scan: ContextVar[Path | None] = ContextVar("current_scan", default=None)
"""The scan that this thread is working on, so that a log can say which a warning is about."""


@dataclass(frozen=True)
class _Work:
    original: Volume
    reference: Volume | None
    reference_name: str
    replaces: bool
    """Its outputs exist, and may be replaced."""
    done: Provenance | None = None
    """What its result records, if that is there already."""


@dataclass(frozen=True)
class Batch:
    """One run over a tree of scans. The fields are the options of `vwdenoise batch`.

    `match` is one reference for all, or a folder with one a person. `shard` is (I, N), I from 1 to N.

    Example:
        batch = Batch(Path("cohort"), Path("denoised"), strength=0.75)
        reports = list(batch.run(batch.scans(), Denoiser()))
    """

    input_dir: Path
    output_dir: Path
    strength: float = 1.0
    match: Path | None = None
    removed_noise_dir: Path | None = None
    series: str | None = None
    include: tuple[str, ...] = ()
    check: bool = False
    shard: tuple[int, int] = (1, 1)
    overwrite: bool = False

    def __post_init__(self) -> None:
        check_strength(self.strength)
        index, count = self.shard
        if not 1 <= index <= count:
            raise InputError(f"There is no shard {index}/{count}. Count from 1, as in 1/8 to 8/8.")
        if self.match and not self.match.exists():
            raise InputError(f"{self.match} does not exist. Check the name.")
        if self.removed_noise_dir and overlap(self.output_dir, self.removed_noise_dir):
            raise OutputError("The outputs and the removed noise would share a folder. Give each its own.")
        for folder in self._output_dirs:
            if any(each.resolve().is_relative_to(folder.resolve()) for each in self._inputs):
                raise OutputError(
                    f"{folder} is or holds an input, which is never replaced. Choose another folder."
                )
            if folder.exists() and not folder.is_dir():
                raise OutputError(f"{folder} is a file, and the output is a folder. Choose another name.")
            if self._is_bids:
                bids.check_derivative(folder, self.input_dir)

    def scans(self) -> list[FoundScan]:
        """This shard's part of the tree. It does not depend on what is done, so shards may start any time."""
        found, (index, count) = self._found, self.shard
        if count > 1 and not any(scan.files for scan in found):  # each shard would end well with nothing done
            raise InputError(f"{self.input_dir} holds no scan. Run it without --shard to see what it holds.")
        if index == 1 and not self.include:
            self._warn_of_orphans()
        # Dealt apart, or a sidecar beside each scan would give every scan to one of two shards.
        parts = ([scan for scan in found if bool(scan.files) == is_scan] for is_scan in (True, False))
        return sorted((s for part in parts for s in part[index - 1 :: count]), key=lambda s: s.name.parts)

    def run(
        self, scans: list[FoundScan], denoiser: "Denoiser", progress: Progress | None = None
    ) -> Iterator[ScanReport]:
        """One report for each of `scans`: first those that need no reading, then the rest in order.

        `progress` gets the share of all the work that is done. However the run ends, it writes the table.
        """
        references = self._references()
        faults, scans = [scan for scan in scans if scan.fault], [scan for scan in scans if not scan.fault]
        settings = short_digest(denoiser.card.short_checksum, self.strength, self.match and self.match.name)
        places = {self.match: "REFERENCE", self.removed_noise_dir: "REMOVED_NOISE"}

        def report(position: int, share: float) -> None:
            if progress:
                progress((position + share) / len(scans))

        with ExitStack() as held:
            for folder in self._output_dirs if scans else ():
                held.enter_context(batch_lock(folder, settings))
            record = BatchRecord(self.input_dir, self.output_dir, {p: w for p, w in places.items() if p})
            held.callback(record.publish, self._write_summary)
            record.forget_what_has_gone(self._found, lambda source: is_included(source, self.include))
            yield from (record.add(s, ScanReport.of_error(s.name, s.fault)) for s in faults if s.fault)

            reader, writer = (held.enter_context(ThreadPoolExecutor(1)) for _ in range(2))
            held.callback(current_scan.set, None)
            reads = (reader.submit(self._read, scan, denoiser.card, references) for scan in scans)
            next_read = next(reads, None)
            writing: Future[ScanReport] | None = None
            for position, scan in enumerate(scans):
                assert next_read is not None
                this_read, next_read = next_read, next(reads, None)
                finish = self._denoise(scan, this_read, denoiser, record, partial(report, position))
                if writing:  # waiting here keeps a slow disk from filling the memory with results
                    yield writing.result()
                writing = writer.submit(lambda scan, finish: record.add(scan, finish()), scan, finish)
                del finish
                report(position, 1)
            if writing:
                yield writing.result()

    @cached_property
    def _found(self) -> list[FoundScan]:
        leave_out = (*self._output_dirs, *self._inputs[1:])
        return find_scans(self.input_dir, series=self.series, include=self.include, leave_out=leave_out)

    @cached_property
    def _is_bids(self) -> bool:
        return bids.is_bids(self.input_dir)

    @property
    def _inputs(self) -> list[Path]:
        return [self.input_dir, self.match] if self.match else [self.input_dir]

    @property
    def _output_dirs(self) -> list[Path]:
        return Outputs(self.output_dir, self.removed_noise_dir).paths

    def _outputs(self, scan: FoundScan) -> Outputs:
        noise = (
            bids.derived_name(scan.source, bids.REMOVED_NOISE) if self._is_bids and scan.source else scan.name
        )
        return Outputs(self.output_dir / scan.name, self.removed_noise_dir and self.removed_noise_dir / noise)

    def _warn_of_orphans(self) -> None:
        """A series that replaced another gets a new name, and the earlier result is not ours to delete."""
        outputs = {self.output_dir / scan.name for scan in self._found}
        for folder in sorted({(self.output_dir / s.name).parent for s in self._found if s.stack_key}):
            for orphan in sorted(set(folder.glob("series-*")) - outputs):
                logger.warning("%s is the result of no series that is in the tree now. It was kept.", orphan)

    def _references(self) -> dict[str, Path] | None:
        """Each person's reference by `name_key`, if `match` is a folder."""
        if not (self.match and self.match.is_dir()):
            return None
        return {name_key(person): file for person, file in list_cohort(self.match).items()}

    def _reference_of(self, scan: FoundScan, references: dict[str, Path] | None) -> Path | None:
        if references is None:
            return self.match
        entry = scan.name.parts[0]
        if not (file := references.get(name_key(entry)) or references.get(name_key(scan_name(entry)))):
            raise InputError(f"{self.match} holds no reference named {scan_name(entry)}. Add one.")
        return file

    def _read(self, scan: FoundScan, model: "ModelCard", references: dict[str, Path] | None) -> _Work:
        """The scan, and what there is to do for it."""
        current_scan.set(scan.name)
        original, file = scan.read(), self._reference_of(scan, references)
        try:
            reference = read_volume(file) if file else None
        except UnsuitableImageError as error:  # the scan itself is sound, so it fails and is not left out
            raise InputError(str(error)) from error
        outputs = self._outputs(scan)
        outputs.check(original.provenance.source_files, overwrite=True)
        earlier = {path: earlier_output(path) for path in outputs.paths}
        work = _Work(original, reference, file.name if file else "", replaces=any(earlier.values()))
        if not work.replaces or self.overwrite:
            return work
        wanted = original.as_denoised(
            original.voxels,
            model=model.name,
            weights=model.short_checksum,
            strength=self.strength,
            reference=reference,
        ).provenance
        are_done = [
            found is not None and is_done(path, found, wanted, is_removed_noise=path != outputs.denoised)
            for path, found in earlier.items()
        ]
        if all(are_done) and all(is_whole(path, original) for path in outputs.paths):
            return replace(work, done=earlier[outputs.denoised])
        return work

    def _denoise(
        self,
        scan: FoundScan,
        reading: Future[_Work],
        denoiser: "Denoiser",
        record: BatchRecord,
        progress: Progress,
    ) -> Callable[[], ScanReport]:
        """Run the network, and give back what is left for the writer to do."""
        current_scan.set(scan.name)
        share = 0.5 if self.check else 1
        try:
            work, denoised, start = reading.result(), None, time.perf_counter()
            if work.done:
                result = _result_columns(scan, work, work.done, denoiser.card)
                result = record.earlier_result(scan, result) | result
            else:
                denoised = denoiser(
                    work.original,
                    strength=self.strength,
                    match=work.reference,
                    progress=lambda done: progress(share * done),
                )
                result = _result_columns(scan, work, denoised.provenance, denoiser.card)
                result["seconds"] = round(time.perf_counter() - start, 2)
            if self.check and "snr" not in result:
                result |= _checked(work.original, denoiser, lambda done: progress((1 + done) / 2))
        except Cancelled:
            raise
        except Exception as error:  # one scan must not end a night's run
            report = ScanReport.of_error(scan.name, error)
            return lambda: report
        return partial(self._write, scan, work, denoised, result)

    def _write(self, scan: FoundScan, work: _Work, denoised: Volume | None, result: Row) -> ScanReport:
        current_scan.set(scan.name)
        outputs, made = self._outputs(scan), denoised.provenance if denoised else work.done
        try:
            if denoised:
                outputs.write(work.original, denoised, overwrite=work.replaces)
            for path in outputs.paths if self._is_bids else ():
                assert made and scan.source
                made_here = replace(made, is_removed_noise=path != outputs.denoised)
                bids.write_sidecar(path, scan.source, scan.sidecars, made_here)
            written = datetime.fromtimestamp(outputs.denoised.stat().st_mtime, UTC)
        except Exception as error:
            return ScanReport(scan.name, Status.FAILED, reason_of(error))
        result = {"finished": written.isoformat(timespec="seconds")} | result
        if not denoised:
            return ScanReport(scan.name, Status.ALREADY_DONE, result=result)
        return ScanReport(
            scan.name, Status.DENOISED, "It replaces an earlier result." * work.replaces, result
        )

    def _write_summary(self, rows: list[Row]) -> None:
        for folder in filter(Path.is_dir, self._output_dirs) if self._is_bids else ():
            bids.describe_derivative(folder, self.input_dir, methods_of(rows), (TABLE, METHODS, PAGE))
        write_summary(self.output_dir, rows)


def _result_columns(scan: FoundScan, work: _Work, made: Provenance, model: "ModelCard") -> Row:
    return {
        "reason": work.original.provenance.earlier_denoising or "",
        "output": scan.name.as_posix(),
        "model": made.model,
        "model_checksum": model.checksum,
        "strength": made.strength,
        "match": work.reference_name,
        "source_checksum": made.input_checksum,
        "software": made.software,
        "device": made.device,
    }


def _checked(original: Volume, denoiser: "Denoiser", progress: Progress) -> Row:
    """A check that fails is itself a caution, and does not cost the scan its result."""
    from ..check.scan import check_scan

    try:
        return check_columns(check_scan(original, model=denoiser, progress=progress))
    except Cancelled:
        raise
    except Exception as error:
        return {"cautions": [f"The scan could not be checked. {reason_of(error)}"]}
