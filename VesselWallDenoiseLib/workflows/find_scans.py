"""Account for every file in a tree: as part of a scan, with the name of its output, or as left out."""

import json
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError, UnsuitableImageError
from ..io import read_volume, scan_files, scan_name
from ..io.folders import files_under
from ..io.formats import file_beside, image_extension, is_dicom, is_zip, written_extension
from ..io.magnitude import kind_by_header, kind_by_name, kind_by_voxels
from ..volume import Volume

if TYPE_CHECKING:
    from ..io.dicom.stacks import Stack

logger = logging.getLogger(__name__)

_ARCHIVES = (".tar", ".tgz", ".gz", ".bz2", ".xz", ".7z", ".rar", ".iso", ".mrb")
_NOT_CHOSEN = "It does not match --series."


@dataclass(frozen=True)
class FoundScan:
    """A scan in a tree, or something there that will not be denoised."""

    name: Path
    """Its output's path under the output folder. It depends on this scan alone."""
    files: tuple[Path, ...] = ()
    stack_key: str | None = None
    fault: InputError | None = None
    """Why it fails, or as an UnsuitableImageError why it is left out."""

    def read(self) -> Volume:
        """The scan. Raises UnsuitableImageError if it turns out to be nothing that should be denoised."""
        if self.fault:
            raise self.fault
        volume = self._read_stack() if self.stack_key else read_volume(self.files[0])
        if volume.provenance.model:
            raise UnsuitableImageError("It is an earlier output of VesselWallDenoise.")
        if kind := kind_by_voxels(volume.voxels):
            raise UnsuitableImageError(f"It is {kind}, by its values.")
        return volume

    def _read_stack(self) -> Volume:
        from ..io.dicom.read import read_stack
        from ..io.dicom.stacks import find_stacks

        for stack in find_stacks(self.files):
            if stack.key == self.stack_key and stack.files == self.files:
                return read_stack(stack)
        raise InputError(f"The files in {self.files[0].parent} changed during the run. Run it again.")


def find_scans(root: Path, *, series: str | None = None, leave_out: tuple[Path, ...] = ()) -> list[FoundScan]:
    """Every image file, DICOM volume and other file, in an order that is the same on every machine.

    No header is kept, which saves memory.

    Args:
        root: The tree.
        series: Leaves out the scans that it does not choose, as `vwdenoise batch --series` does.
        leave_out: Files and folders in the tree that are no part of it, such as the outputs.
    """
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give a folder of scans, or use `vwdenoise denoise`.")
    scans: list[FoundScan] = []

    def on_skip(path: Path, error: InputError | None) -> None:
        if error and path == root:
            raise error
        fault = error or UnsuitableImageError("It is hidden, or the system's own.")
        scans.append(FoundScan(path.relative_to(root), fault=fault))

    leave_out = tuple(path.resolve() for path in leave_out)
    files = list(files_under(root, leave_out=leave_out, on_skip=on_skip))
    images = [file for file in files if image_extension(file)]
    data_files = {os.path.normpath(each) for file in images for each in scan_files(file)[1:]}
    dicom_files = []
    for file in files:
        if os.path.normpath(file) in data_files:
            continue
        if image_extension(file):
            scans.append(_image_scan(file, root, series))
        elif is_zip(file):
            scans += _dicom_scans([file], file, root, series)
        elif is_dicom(file):
            dicom_files.append(file)
        else:
            is_archive = file.suffix.lower() in _ARCHIVES
            reason = "It is an archive: unpack it first." if is_archive else "It is in no format of a scan."
            scans.append(_left_out(file.relative_to(root), reason))
    for folder, members in _files_by_series_folder(dicom_files).items():
        scans += _dicom_scans(members, folder, root, series)
    return sorted(_with_clashes_marked(scans), key=lambda scan: scan.name.parts)


def _left_out(name: Path, reason: str) -> FoundScan:
    return FoundScan(name, fault=UnsuitableImageError(reason))


def _image_scan(file: Path, root: Path, series: str | None) -> FoundScan:
    name, stem, sidecar = file.relative_to(root), scan_name(file), _sidecar_of(file)
    description, image_type = str(sidecar.get("SeriesDescription", "")), sidecar.get("ImageType")
    image_type = image_type if isinstance(image_type, list) else []
    if stem.lower().endswith(".seg"):  # Slicer saves segmentations beside their scans
        return _left_out(name, "It is a segmentation.")
    if kind := kind_by_header(str(sidecar.get("Modality") or ""), image_type, description):
        return _left_out(name, f"It is {kind}, by {stem}.json.")
    if kind := kind_by_name(stem):
        return _left_out(name, f"It is {kind}, by its name.")
    if series and series.isdecimal():
        is_chosen = int(series) == 1
    else:
        number = f"#{sidecar.get('SeriesNumber')}"
        is_chosen = (
            not series or series == number or series.casefold() in f"{file.name}\n{description}".casefold()
        )
    if not is_chosen:
        return _left_out(name, _NOT_CHOSEN)
    return FoundScan(name.with_name(stem + written_extension(file)), (file,))


def _sidecar_of(file: Path) -> dict[str, Any]:
    """What dcm2niix kept of the DICOM header, in a JSON file of the same name."""
    if not (sidecar := file_beside(file, scan_name(file), [".json"])):
        return {}
    try:
        return dict(json.loads(sidecar.read_bytes(), strict=False))
    except (OSError, ValueError, TypeError):
        logger.warning("%s cannot be read, so %s is judged by its name and its values.", sidecar, file.name)
        return {}


def _files_by_series_folder(files: list[Path]) -> dict[Path, list[Path]]:
    """DICOM files by folder. A series spread over several folders goes to the one that holds them all."""
    folders = {file: file.parent for file in files}
    if len(set(folders.values())) > 1:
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
                common = Path(os.path.commonpath([file.parent for file, _ in members]))
                folders.update((file, common) for file, _ in members)
    by_folder = defaultdict(list)
    for file, folder in folders.items():
        by_folder[folder].append(file)
    return by_folder


def _dicom_scans(files: list[Path], place: Path, root: Path, series: str | None) -> Iterator[FoundScan]:
    """`place` is the folder that holds the files, or their one zip."""
    from ..io.dicom.stacks import choose_stack, find_stacks

    def name_of(file: object) -> Path:
        return Path(str(file)).relative_to(root)

    try:
        stacks = find_stacks(files)
        if series and series.isdecimal() and stacks:
            chosen = [choose_stack(stacks, series, place)]
        else:
            chosen = [stack for stack in stacks if not series or stack.matches(series)]
    except InputError as error:
        yield FoundScan(name_of(files[0] if len(files) == 1 else place), fault=error)
        return
    used = {file for stack in stacks for file in stack.files}
    others: dict[object, InputError] = {}
    for stack in stacks:
        name = _output_name(stack, root)
        if reason := _why_left_out(stack, stacks) if stack in chosen else _NOT_CHOSEN:
            yield _left_out(name, f"{stack.label}: {reason}")
        else:
            yield FoundScan(name, stack.files, stack.key, next(iter(stack.faults.values()), None))
            used.update(Path(str(file)).absolute() for file in stack.faults)
        others.update(dict.fromkeys(stack.copies, UnsuitableImageError("It is a copy of another file.")))
        others.update((stack.strays | stack.faults_elsewhere | stack.faults).items())
    no_slice = UnsuitableImageError("It holds no DICOM slice of a volume.")
    if not stacks and is_zip(place):
        no_slice = UnsuitableImageError("It is an archive with no DICOM volume: unpack it first.")
    for file, fault in (dict.fromkeys(files, no_slice) | others).items():
        if Path(str(file)).absolute() not in used:
            yield FoundScan(name_of(file), fault=fault)


def _why_left_out(stack: "Stack", beside: list["Stack"]) -> str | None:
    first = stack.frames[0]
    if stack.not_magnitude:
        return f"It is {stack.not_magnitude}, by its header."
    if "LOCALIZER" in first.values("ImageType"):
        return "It is a localizer."
    series = [other.frames[0].text("SeriesInstanceUID") for other in beside] if len(stack.frames) == 1 else []
    return "It is a lone image in its series." if series.count(first.text("SeriesInstanceUID")) > 1 else None


def _output_name(stack: "Stack", root: Path) -> Path:
    """The scan's own folder or file, then its series number, a later echo, and a code for the volume."""
    from ..io.dicom.stacks import is_whole_in_one_file

    first, files = stack.frames[0], stack.files
    if is_zip(files[0]) or (len(files) == 1 and is_whole_in_one_file(first)):
        folder = files[0].with_name(scan_name(files[0]))
    else:
        folder = Path(os.path.commonpath([file.parent for file in files]))
    echo = f"-echo{number:.0f}" if (number := first.number("EchoNumbers", 1)) > 1 else ""
    return folder.relative_to(root.absolute()) / f"series-{first.series_number}{echo}-{stack.key[:8]}"


def _with_clashes_marked(scans: list[FoundScan]) -> Iterator[FoundScan]:
    # Some disks ignore letter case.
    totals = Counter(str(scan.name).casefold() for scan in scans if scan.files)
    for scan in scans:
        if totals[str(scan.name).casefold()] > 1 and not scan.fault:
            yield replace(
                scan, fault=InputError(f"Two scans would both be written as {scan.name}. Rename one.")
            )
        else:
            yield scan
