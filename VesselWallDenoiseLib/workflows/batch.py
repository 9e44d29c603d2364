"""Denoise many scans with one model, reading the next and writing the last while the network runs."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .. import __version__
from ..errors import Cancelled, InputError, OutputError, UnsuitableImageError, reason_of
from ..inference.strength import check_strength
from ..io import find_person, list_cohort, overlap, read_provenance, read_volume, scan_name
from ..io.files.note import summary_of
from ..io.folders import folder_entries
from ..provenance import Provenance, short_digest
from ..volume import Volume
from .batch_lock import batch_lock
from .denoise_file import Outputs
from .find_scans import FoundScan, find_scans

if TYPE_CHECKING:
    from ..inference.cards import ModelCard
    from ..inference.denoiser import Denoiser

logger = logging.getLogger(__name__)

current_scan: ContextVar[Path | None] = ContextVar("current_scan", default=None)
"""The scan that this thread is working on, so that a log can say which a warning is about."""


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

    @classmethod
    def of_error(cls, name: Path, error: Exception) -> "ScanReport":
        """What is sound but unsuitable is left out; any other error is a failure."""
        status = Status.LEFT_OUT if isinstance(error, UnsuitableImageError) else Status.FAILED
        return cls(name, status, reason_of(error))


@dataclass(frozen=True)
class _Work:
    original: Volume
    reference: Volume | None
    replaces: bool
    """Its outputs exist, and may be replaced."""


@dataclass(frozen=True)
class Batch:
    """A run over a tree of scans. The fields are the options of `vwdenoise batch`.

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

    def scans(self) -> list[FoundScan]:
        """This shard's part of the tree. It does not depend on what is done, so shards may start any time."""
        found = find_scans(
            self.input_dir, series=self.series, leave_out=(*self._output_dirs, *self._inputs[1:])
        )
        index, count = self.shard
        if count > 1 and not any(scan.files for scan in found):  # each shard would end well with nothing done
            raise InputError(f"{self.input_dir} holds no scan. Run it without --shard to see what it holds.")
        if index == 1:
            self._warn_of_orphans(found)
        # Dealt apart, or a sidecar beside each scan would give every scan to one of two shards.
        parts = ([scan for scan in found if bool(scan.files) == is_scan] for is_scan in (True, False))
        return sorted((s for part in parts for s in part[index - 1 :: count]), key=lambda s: s.name.parts)

    def run(
        self, scans: list[FoundScan], denoiser: "Denoiser", progress: Callable[[float], None] | None = None
    ) -> Iterator[ScanReport]:
        """One report for each of `scans`: first those that need no reading, then the rest in order.

        `progress` gets the share of all the work that is done.
        """
        references = list_cohort(self.match) if self.match and self.match.is_dir() else None
        yield from (ScanReport.of_error(scan.name, scan.fault) for scan in scans if scan.fault)
        scans = [scan for scan in scans if not scan.fault]
        settings = short_digest(denoiser.card.short_checksum, self.strength, self.match and self.match.name)

        def report(position: int, share: float) -> None:
            if progress:
                progress((position + share) / len(scans))

        with ExitStack() as held:
            for folder in self._output_dirs if scans else ():
                held.enter_context(batch_lock(folder, settings))
            reader, writer = (held.enter_context(ThreadPoolExecutor(1)) for _ in range(2))
            held.callback(current_scan.set, None)
            reads = (reader.submit(self._read, scan, denoiser.card, references) for scan in scans)
            next_read = next(reads, None)
            writing: Future[ScanReport] | None = None
            for position, scan in enumerate(scans):
                assert next_read is not None
                this_read, next_read = next_read, next(reads, None)
                finish = self._denoise(scan, this_read, denoiser, partial(report, position))
                if writing:  # waiting here keeps a slow disk from filling the memory with results
                    yield writing.result()
                writing = writer.submit(finish)
                del finish
                report(position, 1)
            if writing:
                yield writing.result()

    def _warn_of_orphans(self, found: list[FoundScan]) -> None:
        """A series that replaced another gets a new name, and the earlier result is not ours to delete."""
        outputs = {self.output_dir / scan.name for scan in found}
        for folder in sorted({(self.output_dir / scan.name).parent for scan in found if scan.stack_key}):
            for orphan in sorted(set(folder.glob("series-*")) - outputs):
                logger.warning("%s is the result of no series that is in the tree now. It was kept.", orphan)

    @property
    def _inputs(self) -> list[Path]:
        return [self.input_dir, self.match] if self.match else [self.input_dir]

    @property
    def _output_dirs(self) -> list[Path]:
        return Outputs(self.output_dir, self.removed_noise_dir).paths

    def _outputs(self, scan: FoundScan) -> Outputs:
        return Outputs(
            self.output_dir / scan.name, self.removed_noise_dir and self.removed_noise_dir / scan.name
        )

    def _read(self, scan: FoundScan, model: "ModelCard", references: dict[str, Path] | None) -> _Work | None:
        """What there is to do for the scan, or None if it is done already."""
        current_scan.set(scan.name)
        original, reference = scan.read(), self._reference_of(scan, references)
        outputs = self._outputs(scan)
        outputs.check(original.provenance.source_files, overwrite=True)
        earlier = {path: _earlier_output(path) for path in outputs.paths}
        if not any(earlier.values()) or self.overwrite:
            return _Work(original, reference, any(earlier.values()))
        wanted = original.as_denoised(
            original.voxels,
            model=model.name,
            weights=model.short_checksum,
            strength=self.strength,
            reference=reference,
        ).provenance
        are_done = [
            found is not None and _is_done(path, found, wanted, is_removed_noise=path != outputs.denoised)
            for path, found in earlier.items()
        ]
        is_done = all(are_done) and all(_is_whole(path, original) for path in outputs.paths)
        return None if is_done else _Work(original, reference, replaces=True)

    def _reference_of(self, scan: FoundScan, references: dict[str, Path] | None) -> Volume | None:
        file = self.match
        if references is not None:
            entry = scan.name.parts[0]
            if not (person := find_person(references, entry) or find_person(references, scan_name(entry))):
                raise InputError(f"{self.match} holds no reference named {scan_name(entry)}. Add one.")
            file = references[person]
        try:
            return read_volume(file) if file else None
        except UnsuitableImageError as error:  # the scan itself is sound, so it fails and is not left out
            raise InputError(str(error)) from error

    def _denoise(
        self,
        scan: FoundScan,
        reading: Future[_Work | None],
        denoiser: "Denoiser",
        progress: Callable[[float], None],
    ) -> Callable[[], ScanReport]:
        """Run the network, and give back what is left for the writer to do."""
        current_scan.set(scan.name)
        try:
            if (work := reading.result()) is None:
                return partial(ScanReport, scan.name, Status.ALREADY_DONE)
            denoised = denoiser(
                work.original, strength=self.strength, match=work.reference, progress=progress
            )
        except Cancelled:
            raise
        except Exception as error:  # one scan must not end a night's run
            report = ScanReport.of_error(scan.name, error)
            return lambda: report
        return partial(self._write, scan, work.original, denoised, work.replaces)

    def _write(self, scan: FoundScan, original: Volume, denoised: Volume, replaces: bool) -> ScanReport:
        current_scan.set(scan.name)
        try:
            self._outputs(scan).write(original, denoised, overwrite=replaces)
        except Exception as error:
            return ScanReport(scan.name, Status.FAILED, reason_of(error))
        return ScanReport(scan.name, Status.DENOISED, "It replaces an earlier result." if replaces else "")


def _earlier_output(path: Path) -> Provenance | None:
    """What the output at `path` was made from, or None if there is none. Raises for any other file."""
    if not path.suffix and (path.parent / "IM00001.dcm").exists():
        raise OutputError(f"{path.parent} holds a series, and would mix with this one. Choose a new folder.")
    if not path.exists() or (path.is_dir() and not folder_entries(path)):
        return None
    try:
        earlier = read_provenance(path)
    except UnsuitableImageError:
        earlier = Provenance()
    if not earlier.model:
        raise OutputError(f"{path} exists and is not a denoised scan. Move it, or choose another folder.")
    return earlier


def _is_whole(output: Path, original: Volume) -> bool:
    """A result may have lost slices or bytes since, as in a copy that broke off."""
    try:
        return read_volume(output).voxels.shape == original.voxels.shape
    except InputError:
        return False


def _is_done(path: Path, earlier: Provenance, wanted: Provenance, *, is_removed_noise: bool) -> bool:
    """False if only the scan has changed since. Raises for the rest, since a cohort must not mix them."""

    def settings_of(made: Provenance) -> tuple[object, ...]:
        return made.model, made.weights, made.strength, made.is_matched

    is_same_scan = earlier.input_id == wanted.input_id
    is_same_content = earlier.input_checksum == wanted.input_checksum
    if settings_of(earlier) != settings_of(wanted) or earlier.is_removed_noise != is_removed_noise:
        problem = f"has other settings ({summary_of(earlier)})"
    elif earlier.software != __version__:
        problem = f"was made by another version ({earlier.software or '0.1.0'})"
    elif earlier.reference_checksum != wanted.reference_checksum:
        problem = "has other settings (it was matched to another reference)"
    elif wanted.source_stack:  # the output's name says which series; its patient may have been corrected
        return is_same_scan and is_same_content
    elif is_same_scan or is_same_content:  # a tree may move
        return is_same_content
    else:
        problem = "was made from another scan"
    raise OutputError(f"{path} {problem}. Use --overwrite, or another folder.")
