"""Denoise many scans with one model, reading the next and writing the last while the network runs."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import Cancelled, InputError, OutputError, reason_of
from ..inference.strength import check_strength
from ..io import list_cohort, overlap, read_provenance, read_volume, scan_name
from ..io.files.note import summary_of
from ..io.folders import folder_entries
from ..volume import Volume
from .denoise_file import Outputs
from .find_scans import FoundScan, find_scans

if TYPE_CHECKING:
    from ..inference.cards import ModelCard
    from ..inference.denoiser import Denoiser


class Status(Enum):
    DENOISED = "denoised"
    SKIPPED = "already done"
    FAILED = "failed"


@dataclass(frozen=True)
class Outcome:
    name: Path
    status: Status
    reason: str = ""


@dataclass(frozen=True)
class Batch:
    """`match` is one reference for all, or a folder with one a person. `shard` is (I, N), I from 1 to N."""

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
        """This shard's scans. They do not depend on what is done, so shards may start at any time."""
        leave_out = (*self._output_dirs, *self._inputs[1:])
        index, count = self.shard
        return find_scans(self.input_dir, series=self.series, leave_out=leave_out)[index - 1 :: count]

    def run(
        self, scans: list[FoundScan], denoiser: "Denoiser", progress: Callable[[float], None] | None = None
    ) -> Iterator[Outcome]:
        """One outcome a scan, in order. `progress` gets the share of all the work that is done."""
        references = list_cohort(self.match) if self.match and self.match.is_dir() else None

        def report(position: int, share: float) -> None:
            if progress:
                progress((position + share) / len(scans))

        with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(1) as writer:
            reads = (reader.submit(self._read, scan, denoiser.card, references) for scan in scans)
            next_read = next(reads, None)
            writing: Future[Outcome] | None = None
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

    def _read(
        self, scan: FoundScan, model: "ModelCard", references: dict[str, Path] | None
    ) -> tuple[Volume, Volume | None] | None:
        """The scan and its reference, or None if it is done already."""
        if scan.fault:
            raise scan.fault
        outputs = self._outputs(scan)
        if all([self._is_done(path, model) for path in outputs.paths]):  # noqa: C419 - each may raise
            return None
        outputs.check(scan.files, overwrite=True)
        reference = self.match
        if references is not None:
            person = scan.name.parts[0] if scan.name.parts[0] in references else scan_name(scan.name.parts[0])
            if not (reference := references.get(person)):
                raise InputError(f"{self.match} holds no reference named {person}. Add one.")
        return scan.read(), read_volume(reference) if reference else None

    def _is_done(self, output: Path, model: "ModelCard") -> bool:
        """Raises if `output` is in the way: a cohort must not mix results of different settings."""
        if not output.exists() or (output.is_dir() and not folder_entries(output)):
            return False
        earlier = read_provenance(output)
        if not earlier.model:
            raise OutputError(
                f"{output} exists and is not a denoised scan. Move it, or choose another folder."
            )
        if self.overwrite:
            return False
        wanted = (model.name, model.short_checksum, self.strength, bool(self.match))
        if (earlier.model, earlier.weights, earlier.strength, earlier.is_matched) != wanted:
            raise OutputError(
                f"{output} has other settings ({summary_of(earlier)}). Use --overwrite, or another folder."
            )
        return True

    def _denoise(
        self,
        scan: FoundScan,
        reading: Future[tuple[Volume, Volume | None] | None],
        denoiser: "Denoiser",
        progress: Callable[[float], None],
    ) -> Callable[[], Outcome]:
        """Run the network, and give back what is left for the writer to do."""
        try:
            if (volumes := reading.result()) is None:
                return partial(Outcome, scan.name, Status.SKIPPED)
            original, reference = volumes
            denoised = denoiser(
                original, strength=self.strength, match=reference, progress=progress
            )
        except Cancelled:
            raise
        except Exception as error:  # one scan must not end a night's run
            return partial(Outcome, scan.name, Status.FAILED, reason_of(error))
        return partial(self._write, scan, original, denoised)

    def _write(self, scan: FoundScan, original: Volume, denoised: Volume) -> Outcome:
        try:
            self._outputs(scan).write(original, denoised, overwrite=True)  # _is_done saw that they are ours
        except Exception as error:
            return Outcome(scan.name, Status.FAILED, reason_of(error))
        return Outcome(scan.name, Status.DENOISED)
