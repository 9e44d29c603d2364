"""Find every scan in a tree, and name its output."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..io import read_volume, scan_name
from ..io.folders import files_under
from ..io.formats import SINGLE_FILE_FORM, image_extension, is_dicom
from ..volume import Volume

if TYPE_CHECKING:
    from ..io.dicom.stacks import Stack


@dataclass(frozen=True)
class FoundScan:
    name: Path
    """Its output's path under the output folder."""
    files: tuple[Path, ...] = ()
    stack_key: str | None = None
    fault: InputError | None = None

    def read(self) -> Volume:
        if self.fault:
            raise self.fault
        if self.stack_key is None:
            return read_volume(self.files[0])
        from ..io.dicom.read import read_stack
        from ..io.dicom.stacks import find_stacks

        for stack in find_stacks(self.files):
            if stack.key == self.stack_key and stack.files == self.files:
                return read_stack(stack)
        raise InputError(f"The files in {self.files[0].parent} changed during the run. Run it again.")


def find_scans(root: Path, *, series: str | None = None, leave_out: tuple[Path, ...] = ()) -> list[FoundScan]:
    """Every image file and DICOM volume, in an order that is the same on every machine.

    `series` chooses among each folder's DICOM volumes. No header is kept, which saves memory.
    """
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give a folder of scans, or use `vwdenoise denoise`.")
    scans, dicom_files = [], []
    for file in files_under(root, leave_out=tuple(path.resolve() for path in leave_out)):
        if file.name.lower().endswith(".seg.nrrd"):  # Slicer saves segmentations beside their scans
            continue
        if extension := image_extension(file):
            name = scan_name(file) + SINGLE_FILE_FORM.get(extension, extension)
            scans.append(FoundScan(file.relative_to(root).with_name(name), (file,)))
        elif is_dicom(file) and file.name.upper() != "DICOMDIR":
            dicom_files.append(file)

    homes = _homes_of(dicom_files)
    # A DICOM output takes the whole of its folder, so that folder cannot hold other outputs.
    crowded = {
        root,
        *(parent for path in [*homes, *(root / s.name for s in scans)] for parent in path.parents),
    }
    for home, files in homes.items():
        scans += _dicom_scans(files, home, home.relative_to(root), series, is_crowded=home in crowded)
    if not scans:
        wanted = f" that matches {series!r}" if series else ""
        raise InputError(
            f"{root} holds no scan{wanted}. Give a folder of NIfTI, NRRD, MetaImage or DICOM scans."
        )
    return sorted(_with_clashes_marked(scans), key=lambda scan: scan.name.parts)


def _homes_of(files: list[Path]) -> dict[Path, list[Path]]:
    """DICOM files by folder. A series spread over several folders goes to the one that holds them all."""
    homes = {file: file.parent for file in files}
    if len(set(homes.values())) > 1:
        from ..io.dicom.frames import read_identity

        by_series: dict[str, list[tuple[Path, str]]] = defaultdict(list)
        for file in files:
            series, instance = read_identity(file)
            by_series[series].append((file, instance))
        by_series.pop("", None)
        for members in by_series.values():
            instances = {instance for _, instance in members}
            # An instance in two folders means copies of the series, not parts of it.
            if len({(file.parent, instance) for file, instance in members}) == len(instances):
                home = Path(os.path.commonpath([file.parent for file, _ in members]))
                homes.update((file, home) for file, _ in members)
    by_home = defaultdict(list)
    for file, home in homes.items():
        by_home[home].append(file)
    return by_home


def _dicom_scans(
    files: list[Path], home: Path, name: Path, series: str | None, *, is_crowded: bool
) -> Iterator[FoundScan]:
    from ..io.dicom.stacks import choose_stack, find_stacks

    try:
        stacks = chosen = find_stacks(files)
        if series and stacks:
            by_place = series.isdecimal()
            chosen = (
                [choose_stack(stacks, series, home)] if by_place else [s for s in stacks if s.matches(series)]
            )
    except InputError as error:
        yield FoundScan(name, fault=error)
        return
    own_names = dict(zip(stacks, _names_of(stacks), strict=True))
    for stack in chosen:
        own_name = name if len(stacks) == 1 and not is_crowded else name / own_names[stack]
        yield FoundScan(own_name, stack.files, stack.key, next(iter(stack.faults), None))
    # A series that cannot be read at all has no stack, and must not vanish from the summary.
    for file, fault in (stacks[0].faults_elsewhere if stacks and not series else {}).items():
        yield FoundScan(name / file.name, fault=fault)


def _names_of(stacks: list["Stack"]) -> Iterator[str]:
    """A volume in one file has that file's name, and any other its series number."""
    names = [
        scan_name(stack.files[0]) if len(stack.files) == 1 else f"series-{stack.frames[0].series_number}"
        for stack in stacks
    ]
    totals, seen = Counter(names), Counter[str]()
    for name in names:
        seen[name] += 1
        yield name if totals[name] == 1 else f"{name}-{seen[name]}"


def _with_clashes_marked(scans: list[FoundScan]) -> Iterator[FoundScan]:
    totals = Counter(str(scan.name).casefold() for scan in scans)  # some disks ignore letter case
    for scan in scans:
        if totals[str(scan.name).casefold()] > 1 and not scan.fault:
            yield replace(
                scan, fault=InputError(f"Two scans would both be written as {scan.name}. Rename one.")
            )
        else:
            yield scan
