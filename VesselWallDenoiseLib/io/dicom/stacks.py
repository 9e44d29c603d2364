"""Sort DICOM files into stacks, each of which is one volume, and choose among them."""

import filecmp
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...volume import Provenance
from ..files.note import with_note
from ..folders import files_under
from ..formats import is_dicom
from .frames import Frame, frames_of, is_scan, read_header

# Slices that differ in one of these never belong to one volume.
ALWAYS_APART = {
    "ImageType": "type {}",
    "ComplexImageComponent": "{}",
    "EchoNumbers": "echo {}",
    "EchoTime": "TE {} ms",
    "StackID": "stack {}",
    "Rows": "{} rows",
    "Columns": "{} columns",
}
# These may vary along one volume. They part slices only where they explain why every position repeats.
APART_IF_REPEATED = {
    "TemporalPositionIdentifier": "time point {}",
    "AcquisitionNumber": "acquisition {}",
    "InversionTime": "TI {} ms",
    "DiffusionBValue": "b {}",
    "TriggerTime": "trigger {} ms",
}
SAME_ORIENTATION = 1e-3


@dataclass(eq=False)
class Stack:
    frames: list[Frame]
    traits: dict[str, str] = field(default_factory=dict)
    """What sets it apart from the other stacks of its series: attribute to description."""
    copies: list[tuple[Path, Path]] = field(default_factory=list)
    """Files left out, each with the file that it is an exact copy of."""
    faults: list[InputError] = field(default_factory=list)
    """Files that cannot be read and may be slices of this stack."""
    faults_elsewhere: dict[Path, InputError] = field(default_factory=dict)
    """One file of each series beside it of which nothing could be read."""

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys(frame.file.absolute() for frame in self.frames))

    @property
    def key(self) -> str:
        """The same whichever other files were read with it."""
        return min(f"{frame.file.absolute()}:{frame.index}" for frame in self.frames)

    @property
    def label(self) -> str:
        name = " ".join(f"#{self.frames[0].series_number} {self.frames[0].text('SeriesDescription')}".split())
        slices = f"{len(self.frames)} slice{'s' * (len(self.frames) != 1)}"
        label = f"{name} ({', '.join([*self.traits.values(), slices])})"
        return "".join(filter(str.isprintable, label))

    @property
    def provenance(self) -> Provenance:
        first = self.frames[0]
        provenance = Provenance(self.files, scanner_denoising=first.scanner_denoising, source_stack=self.key)
        return with_note(provenance, first.text("DerivationDescription"))

    def matches(self, text: str) -> bool:
        """`#501` matches that series number; other text matches any part of the label."""
        if text.startswith("#") and text[1:].isdecimal():
            return self.frames[0].series_number == int(text[1:])
        return text.casefold() in self.label.casefold()


def stacks_at(path: Path) -> list[Stack]:
    """The stacks in a folder or its subfolders, beside a DICOMDIR, or of which one file is a part."""
    if path.is_dir() or path.name.upper() == "DICOMDIR":
        return find_stacks(filter(is_dicom, files_under(path if path.is_dir() else path.parent)))
    stacks = find_stacks([path])
    if not stacks or is_whole_in_one_file(stacks[0].frames[0]):
        return stacks
    beside = filter(is_dicom, files_under(path.parent, nested=False))
    return [
        replace(stack, faults_elsewhere={})
        for stack in find_stacks(dict.fromkeys([path, *beside]))
        if any(frame.file == path for frame in stack.frames)
    ]


def is_whole_in_one_file(frame: Frame) -> bool:
    return frame.number("NumberOfFrames", 1) > 1 and "ConcatenationUID" not in frame.header


def find_stacks(files: Iterable[Path]) -> list[Stack]:
    """In order of series number. A file that cannot be read spoils only the series that it may belong to."""
    by_series: dict[str, list[Frame]] = defaultdict(list)
    faults: dict[str | None, tuple[Path, InputError]] = {}  # the first of each series
    first_with_uid: dict[str, Path] = {}
    copies = []
    for file in files:
        series = None
        try:
            header = read_header(file)
            if not is_scan(header):
                continue
            if "StudyID" in header or "InstanceNumber" in header:  # these follow it, so it is not cut short
                series = str(header.get("SeriesInstanceUID", ""))
            first = first_with_uid.setdefault(str(header.get("SOPInstanceUID")), file)
            if first != file and filecmp.cmp(first, file, shallow=False):
                copies.append((file, first))
                continue
            frames = frames_of(file, header)
            by_series[frames[0].text("SeriesInstanceUID")] += frames
        except InputError as error:
            faults.setdefault(series, (file, error))
        except OSError as error:
            faults.setdefault(series, (file, damaged(file, error.strerror)))
        except Exception:  # pydicom raises many kinds, and their text may quote the header
            faults.setdefault(series, (file, damaged(file)))
    if faults and not by_series:
        raise next(iter(faults.values()))[1]
    elsewhere = dict(
        fault for series, fault in faults.items() if series is not None and series not in by_series
    )

    stacks = []
    for series, frames in sorted(by_series.items(), key=lambda s: (s[1][0].series_number, s[0])):
        for stack in _split_series(frames):
            own_files = {frame.file for frame in stack.frames}
            stack.copies = [(copy, first) for copy, first in copies if first in own_files]
            stack.faults = [faults[owner][1] for owner in (series, None) if owner in faults]
            stack.faults_elsewhere = elsewhere
            stacks.append(stack)
    return stacks


def choose_stack(stacks: list[Stack], series: int | str | None, path: Path) -> Stack:
    if not stacks:
        raise InputError(f"{path} holds no DICOM images. Give a DICOM series, or name an image file.")
    if series is None:
        chosen, problem = stacks, f"holds {len(stacks)} volumes"
    elif str(series).isdecimal():
        chosen = [stack for place, stack in enumerate(stacks, 1) if place == int(series)]
        problem = f"has no volume {series}"
    else:
        chosen = [stack for stack in stacks if stack.matches(str(series))]
        problem = f"has {len(chosen)} volumes that match {series!r}"
    if series is None and len(chosen) == 1 and chosen[0].faults_elsewhere:
        file = next(iter(chosen[0].faults_elsewhere))
        raise InputError(
            f"{path} also holds a series that cannot be read, in {file.name}. "
            f"Export it again, or use --series 1 for {chosen[0].label}."
        )
    if len(chosen) != 1:
        choices = "; ".join(f"--series {place} for {stack.label}" for place, stack in enumerate(stacks, 1))
        raise InputError(f"{path} {problem}. Choose one: {choices}.")
    return chosen[0]


def damaged(file: Path, reason: str | None = None) -> InputError:
    return InputError(
        f"{file} cannot be read: {reason or 'it is damaged or cut short'}. Copy or export it again."
    )


def _split_series(frames: list[Frame]) -> list[Stack]:
    stacks = [Stack(frames)]
    for keyword, wording in ALWAYS_APART.items():
        stacks = [part for stack in stacks for part in _split_by_attribute(stack, keyword, wording)]
    stacks = [part for stack in stacks for part in _split_by_plane(stack)]
    for keyword, wording in APART_IF_REPEATED.items():
        stacks = [part for stack in stacks for part in _split_repeats(stack, keyword, wording)]
    return stacks


def _split_by_attribute(stack: Stack, keyword: str, wording: str) -> list[Stack]:
    groups: dict[tuple[float | str, ...], list[Frame]] = defaultdict(list)
    for frame in stack.frames:
        values = (round(v, 2) if isinstance(v, int | float) else str(v) for v in frame.values(keyword))
        groups[tuple(values)].append(frame)
    if len(groups) == 1:
        return [stack]
    order = sorted(groups, key=lambda values: [(isinstance(v, str), v) for v in values])
    words = {key: "\\".join(v if isinstance(v, str) else f"{v:g}" for v in key) or "unknown" for key in order}
    return [Stack(groups[key], stack.traits | {keyword: wording.format(words[key])}) for key in order]


def _split_by_plane(stack: Stack) -> list[Stack]:
    planes = np.array([[*frame.orientation, *frame.pixel_spacing] for frame in stack.frames])
    left, parts = np.ones(len(planes), bool), []
    while left.any():
        plane = min(planes[left].tolist())
        alike = left & (np.abs(planes - plane).max(axis=1) < SAME_ORIENTATION)
        parts.append([stack.frames[index] for index in np.flatnonzero(alike)])
        left &= ~alike
    if len(parts) == 1:
        return [stack]
    return [Stack(part, stack.traits | {"plane": f"orientation {n}"}) for n, part in enumerate(parts, 1)]


def _split_repeats(stack: Stack, keyword: str, wording: str) -> list[Stack]:
    def positions(frames: list[Frame]) -> set[tuple[float, ...]]:
        return {tuple(frame.position.round(2)) for frame in frames}

    everywhere = positions(stack.frames)
    if len(everywhere) == len(stack.frames):
        return [stack]
    parts = _split_by_attribute(stack, keyword, wording)
    return parts if all(2 * len(positions(part.frames)) > len(everywhere) for part in parts) else [stack]
