"""Sort DICOM files into stacks, each of which is one volume, and choose among them."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from ...errors import InputError, UnsuitableImageError
from ...provenance import Provenance, short_digest
from ..files.note import with_note
from ..folders import files_under
from ..formats import is_dicom, is_zip
from ..magnitude import kind_by_header
from .frames import Frame, frames_of, is_scan, read_header
from .pixels import read_stored
from .sources import DicomFile, damaged, on_disk, with_archives_opened
from .vendors import scanner_denoising

logger = logging.getLogger(__name__)

# Slices that differ in one of these never belong to one volume.
ALWAYS_APART = {
    "PatientID": "one of several patients",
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
FEWEST_SLICES_BESIDE_A_STRAY = 3


@dataclass(eq=False)
class Stack:
    """The slices of one volume, in no order."""

    frames: list[Frame]
    traits: dict[str, str] = field(default_factory=dict)
    """What sets it apart from the other stacks of its series: attribute to description."""
    copies: list[DicomFile] = field(default_factory=list)
    """Files left out because others hold the same slices."""
    faults: dict[DicomFile, InputError] = field(default_factory=dict)
    """Files that cannot be read and may be slices of this stack."""
    faults_elsewhere: dict[DicomFile, InputError] = field(default_factory=dict)
    """The files of series beside it of which nothing could be read."""
    strays: dict[DicomFile, InputError] = field(default_factory=dict)
    """Lone images beside it that have no place in the patient."""

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys(on_disk(frame.file) for frame in self.frames))

    @property
    def key(self) -> str:
        """A digest of which volume this is: the same wherever its files lie and whatever is beside them."""
        first = self.frames[0]
        series = [first.text(keyword) for keyword in ("StudyInstanceUID", "SeriesInstanceUID")]
        repeats = [{_value_of(frame, keyword) for frame in self.frames} for keyword in APART_IF_REPEATED]
        return short_digest(
            series,
            [_value_of(first, keyword) for keyword in ALWAYS_APART],
            [values.pop() if len(values) == 1 else None for values in repeats],
            (np.round(min(_planes_of(self.frames).tolist()), 3) + 0).tolist(),
        )

    @property
    def not_magnitude(self) -> str | None:
        """What the header says that the stack is, if that is no MR magnitude image."""
        first = self.frames[0]
        image_type = [*first.values("ImageType"), *first.values("ComplexImageComponent")]
        return kind_by_header(first.text("Modality"), image_type, first.text("SeriesDescription"))

    @property
    def label(self) -> str:
        name = " ".join(f"#{self.frames[0].series_number} {self.frames[0].text('SeriesDescription')}".split())
        slices = f"{len(self.frames)} slice{'s' * (len(self.frames) != 1)}"
        label = f"{name} ({', '.join([*self.traits.values(), slices])})"
        return "".join(filter(str.isprintable, label))

    @property
    def provenance(self) -> Provenance:
        first = self.frames[0]
        key, instances = self.key, sorted({frame.text("SOPInstanceUID") for frame in self.frames})
        named = [first.text(keyword) for keyword in ("PatientName", "PatientBirthDate", "SeriesDescription")]
        provenance = Provenance(
            self.files,
            scanner_denoising=scanner_denoising(first.header, first.groups, first.text("ImageType")),
            source_stack=key,
            source_id=short_digest(key, instances, named),
            not_magnitude=self.not_magnitude,
        )
        return with_note(provenance, first.text("DerivationDescription"))

    def matches(self, text: str) -> bool:
        """`#501` matches that series number; other text matches any part of the label."""
        if text.startswith("#") and text[1:].isdecimal():
            return self.frames[0].series_number == int(text[1:])
        return text.casefold() in self.label.casefold()


def stacks_at(path: Path) -> list[Stack]:
    """The stacks in a tree of folders, in a zip, beside a DICOMDIR, or of which a file is a part."""
    if path.is_dir() or path.name.upper() == "DICOMDIR":
        files = list(files_under(path if path.is_dir() else path.parent))
        return find_stacks(filter(is_dicom, files)) or find_stacks(filter(is_zip, files))
    stacks = find_stacks([path])
    if not stacks or is_zip(path) or is_whole_in_one_file(stacks[0].frames[0]):
        return stacks
    beside = filter(is_dicom, files_under(path.parent, nested=False))
    return [
        replace(stack, faults_elsewhere={}, strays={})
        for stack in find_stacks(dict.fromkeys([path, *beside]))
        if path in stack.copies or any(frame.file == path for frame in stack.frames)
    ]


def is_whole_in_one_file(frame: Frame) -> bool:
    """Whether the frame's file holds a volume, as an enhanced file does."""
    return frame.number("NumberOfFrames", 1) > 1 and "ConcatenationUID" not in frame.header


def find_stacks(files: Iterable[Path]) -> list[Stack]:
    """The stacks in DICOM files and zips, in order of series number.

    A file that cannot be read spoils only the series that it may belong to.
    """
    by_series: dict[str, list[Frame]] = defaultdict(list)
    faults: dict[str | None, dict[DicomFile, InputError]] = defaultdict(dict)  # None: of any series
    single_images = set()
    for file in with_archives_opened(files):
        series = None
        try:
            header = read_header(file)
            if not is_scan(header):
                continue
            if "StudyID" in header or "InstanceNumber" in header:  # these follow it, so it is not cut short
                series = str(header.get("SeriesInstanceUID", ""))
            if int(header.get("NumberOfFrames") or 1) == 1:
                single_images.add(file)
            frames = frames_of(file, header)
            by_series[frames[0].text("SeriesInstanceUID")] += frames
        except InputError as error:
            faults[series][file] = error
        except MemoryError:
            raise
        except Exception as error:  # pydicom raises many kinds, and their text may quote the header
            faults[series][file] = damaged(file, getattr(error, "strerror", None))
    if faults and not by_series:
        errors = [error for each in faults.values() for error in each.values()]
        raise min(errors, key=lambda error: isinstance(error, UnsuitableImageError))

    strays: dict[DicomFile, InputError] = {}
    elsewhere: dict[DicomFile, InputError] = {}
    for owner, own in list(faults.items()):
        (file, fault), *others = own.items()
        if not others and file in single_images and isinstance(fault, UnsuitableImageError):
            strays |= faults.pop(owner)
        elif owner is not None and owner not in by_series:
            elsewhere |= own
    stacks = []
    for series, frames in sorted(by_series.items(), key=lambda s: (s[1][0].series_number, s[0])):
        for stack in _split_series(frames):
            stack.faults, stack.faults_elsewhere, stack.strays = (
                faults[series] | faults[None],
                elsewhere,
                strays,
            )
            stacks.append(_without_copies(stack))
    return stacks


def choose_stack(stacks: list[Stack], series: int | str | None, path: Path) -> Stack:
    """The stack that `series` names, as in `read_volume`. Without it, the only one but for lone images."""
    if not stacks:
        step = "Unpack it first" if is_zip(path) else "Give a DICOM series, or name an image file"
        raise UnsuitableImageError(f"{path} holds no DICOM images. {step}.")
    if series is None:
        chosen, problem = stacks, f"holds {len(stacks)} volumes"
        volumes = [stack for stack in stacks if len(stack.frames) > 1]
        if len(volumes) == 1 and len(volumes[0].frames) >= FEWEST_SLICES_BESIDE_A_STRAY:
            chosen = volumes
    elif str(series).isdecimal():
        chosen = [stack for place, stack in enumerate(stacks, 1) if place == int(series)]
        problem = f"has no volume {series}"
    else:
        chosen = [stack for stack in stacks if stack.matches(str(series))]
        problem = f"has {len(chosen)} volumes that match {series!r}"
    if len(chosen) != 1:
        choices = "".join(f"\n  --series {place} for {stack.label}" for place, stack in enumerate(stacks, 1))
        raise InputError(f"{path} {problem}. Choose one:{choices}")
    (stack,) = chosen
    if series is None and stack.faults_elsewhere:
        raise InputError(
            f"{path} also holds a series that cannot be read, in {next(iter(stack.faults_elsewhere)).name}. "
            f"Export it again, or use --series {stacks.index(stack) + 1} for {stack.label}."
        )
    lone = [other.frames[0].file for other in stacks if series is None and other is not stack]
    for file in [*lone, *stack.strays]:
        logger.warning("%s is a lone image that is no slice of %s, and was left out.", file, stack.label)
    return stack


def _without_copies(stack: Stack) -> Stack:
    """An archive may send a slice twice, under another header or compression. Its values tell."""

    @cache
    def checksums(file: DicomFile) -> list[bytes]:
        return [hashlib.sha256(np.ascontiguousarray(plane).data).digest() for plane in read_stored(file)]

    uses = Counter(map(_place_of, stack.frames))
    kept: dict[object, Frame] = {}
    for frame in sorted(stack.frames, key=lambda frame: len(frame.file.name)):  # a copy has the longer name
        try:
            values = checksums(frame.file)[frame.index] if uses[_place_of(frame)] > 1 else None
            kept.setdefault((_place_of(frame), frame.rescale, values), frame)
        except InputError as error:
            return replace(stack, faults=stack.faults | {frame.file: error})
    originals, files = set(kept.values()), {frame.file for frame in kept.values()}
    copies = dict.fromkeys(frame.file for frame in stack.frames if frame.file not in files)
    return replace(stack, frames=[frame for frame in stack.frames if frame in originals], copies=list(copies))


def _place_of(frame: Frame) -> tuple[float, ...]:
    return tuple(frame.position.round(2))


def _planes_of(frames: list[Frame]) -> np.ndarray:
    return np.array([[*frame.orientation, *frame.pixel_spacing] for frame in frames])


def _value_of(frame: Frame, keyword: str) -> tuple[float | str, ...]:
    return tuple(round(float(v), 2) if isinstance(v, int | float) else str(v) for v in frame.values(keyword))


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
        groups[_value_of(frame, keyword)].append(frame)
    if len(groups) == 1:
        return [stack]
    order = sorted(groups, key=lambda values: [(v != "MAGNITUDE", isinstance(v, str), v) for v in values])
    words = {key: "\\".join(v if isinstance(v, str) else f"{v:g}" for v in key) or "unknown" for key in order}
    return [Stack(groups[key], stack.traits | {keyword: wording.format(words[key])}) for key in order]


def _split_by_plane(stack: Stack) -> list[Stack]:
    planes = _planes_of(stack.frames)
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
        return set(map(_place_of, frames))

    everywhere = positions(stack.frames)
    if len(everywhere) == len(stack.frames):
        return [stack]
    parts = _split_by_attribute(stack, keyword, wording)
    return parts if all(2 * len(positions(part.frames)) > len(everywhere) for part in parts) else [stack]
