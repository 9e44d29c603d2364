"""Account for every file in a tree: as part of a scan, with the name of its output, or as left out."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError, UnsuitableImageError
from ..io import bids, name_key, read_volume, scan_files, scan_name
from ..io.folders import files_under
from ..io.formats import file_beside, image_extension, is_dicom, is_zip, written_extension
from ..io.magnitude import kind_by_header, kind_by_name, kind_by_voxels
from ..volume import Volume

if TYPE_CHECKING:
    from ..io.dicom.stacks import Stack

logger = logging.getLogger(__name__)

_ARCHIVES = (".tar", ".tgz", ".gz", ".bz2", ".xz", ".7z", ".rar", ".iso", ".mrb")
NOT_CHOSEN = "It does not match --series."


@dataclass(frozen=True)
class FoundScan:
    """A scan in a tree, or something there that will not be denoised."""

    name: Path
    """Its output's path under the output folder. It depends on this scan alone."""
    files: tuple[Path, ...] = ()
    stack_key: str | None = None
    fault: InputError | None = None
    """Why it fails, or as an UnsuitableImageError why it is left out."""
    source: Path | None = None
    """Its file or folder in the tree. What is no image, such as a note, has none."""
    series: str = ""
    """Which DICOM volume of the source it is."""
    sidecars: tuple[Path, ...] = ()
    """The JSON files that describe it."""

    def read(self) -> Volume:
        """The scan. Raises UnsuitableImageError if it turns out to be nothing that should be denoised."""
        if self.fault:
            raise self.fault
        volume = self._read_stack() if self.stack_key else read_volume(self.files[0])
        if volume.provenance.model:
            raise UnsuitableImageError("It is an earlier output of VesselWallDenoise.")
        if kind := kind_by_voxels(volume.voxels, volume.spacing):
            raise UnsuitableImageError(f"It is {kind}, by its values.")
        return volume

    def _read_stack(self) -> Volume:
        from ..io.dicom.read import read_stack
        from ..io.dicom.stacks import find_stacks

        for stack in find_stacks(self.files):
            if stack.key == self.stack_key and stack.files == self.files:
                return read_stack(stack)
        raise InputError(f"The files in {self.files[0].parent} changed during the run. Run it again.")


def find_scans(
    root: Path, *, series: str | None = None, include: Sequence[str] = (), leave_out: tuple[Path, ...] = ()
) -> list[FoundScan]:
    """Every image file, DICOM volume and other file, in an order that is the same on every machine.

    Of a BIDS data set, it gives the images in the subjects' folders. No header is kept, which saves memory.

    Args:
        root: The tree.
        series: Leaves out the scans that it does not choose, as `vwdenoise batch --series` does.
        include: If any are given, what matches none of these patterns is no part of the tree.
        leave_out: Files and folders in the tree that are no part of it, such as the outputs.
    """
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give a folder of scans, or use `vwdenoise denoise`.")
    scans: list[FoundScan] = []

    def is_wanted(*paths: Path) -> bool:
        return any(is_included(path.relative_to(root), include) for path in paths)

    def on_skip(path: Path, error: InputError | None) -> None:
        if error and path == root:
            raise error
        name = path.relative_to(root)
        if error:  # it may hold a match
            scans.append(FoundScan(name, fault=error, source=name))
        elif is_wanted(path):
            scans.append(_left_out(name, "It is hidden, or the system's own."))

    leave_out = tuple(path.resolve() for path in leave_out)
    if bids.is_bids(root):
        subjects = [each for each in sorted(root.glob("sub-*")) if each.is_dir()]
        files = [f for each in subjects for f in files_under(each, leave_out=leave_out, on_skip=on_skip)]
        scans += _bids_scans([f for f in files if image_extension(f) and is_wanted(f)], root, series)
    else:
        files = list(files_under(root, leave_out=leave_out, on_skip=on_skip))
        scans += _tree_scans(files, root, series, is_wanted)
    return sorted(_with_clashes_marked(scans), key=lambda scan: scan.name.parts)


def is_included(name: Path, patterns: Sequence[str]) -> bool:
    """Whether a pattern matches some run of the path's folders and file name, in any letter case.

    Example:
        >>> [is_included(Path("p01/anat/T1w.nii"), [each]) for each in ("*t1w*", "p0[1-5]", "p0")]
        [True, True, False]
    """
    path = name_key(f"/{name.as_posix()}/")
    for pattern in patterns:
        glob = "/" + name_key(pattern).replace("\\", "/").removeprefix("./").strip("/")
        if any(fnmatchcase(path, f"*{form}/*") for form in (glob, glob.replace("/**/", "/"))):
            return True
    return not patterns


def _tree_scans(
    files: list[Path], root: Path, series: str | None, is_wanted: Callable[..., bool]
) -> Iterator[FoundScan]:
    images = [file for file in files if image_extension(file)]
    data_files = {os.path.normpath(each) for file in images for each in scan_files(file)[1:]}
    dicom_files = []
    for file in files:
        if os.path.normpath(file) in data_files:
            continue
        name = file.relative_to(root)
        if not is_zip(file) and is_dicom(file):
            dicom_files.append(file)
        elif not is_wanted(file):
            continue
        elif image_extension(file):
            yield _image_scan(file, name, _sidecar_of(file), series)
        elif is_zip(file):
            yield from _dicom_scans([file], file, root, series)
        elif file.suffix.lower() in _ARCHIVES:
            yield replace(_left_out(name, "It is an archive: unpack it first."), source=name)
        else:
            yield _left_out(name, "It is in no format of a scan.")
    for folder, members in _files_by_series_folder(dicom_files).items():
        if is_wanted(*members):  # a series is taken whole, whichever of its files match
            for scan in _dicom_scans(members, folder, root, series):
                files_of_scan = [root / file.relative_to(root.absolute()) for file in scan.files]
                if not scan.files or is_wanted(*files_of_scan):
                    yield scan


def _bids_scans(images: list[Path], root: Path, series: str | None) -> Iterator[FoundScan]:
    sidecars_of = bids.sidecar_finder(root)
    for file in images:
        name = file.relative_to(root)
        try:
            if reason := bids.why_not_anatomical(name):
                raise UnsuitableImageError(reason)
            sidecars = sidecars_of(name)
            scan = _image_scan(file, name, bids.read_metadata(sidecars), series, is_bids=True)
        except InputError as error:
            yield FoundScan(name, fault=error, source=name)
        else:
            yield scan if scan.fault else replace(scan, name=bids.derived_name(name), sidecars=sidecars)


def _left_out(name: Path, reason: str) -> FoundScan:
    return FoundScan(name, fault=UnsuitableImageError(reason))


def _image_scan(
    file: Path, name: Path, sidecar: dict[str, Any], series: str | None, *, is_bids: bool = False
) -> FoundScan:
    if reason := _why_image_is_left_out(file, sidecar, series, is_bids):
        return replace(_left_out(name, reason), source=name)
    return FoundScan(name.with_name(scan_name(file) + written_extension(file)), (file,), source=name)


def _why_image_is_left_out(
    file: Path, sidecar: dict[str, Any], series: str | None, is_bids: bool
) -> str | None:
    stem = scan_name(file)
    description, image_type = str(sidecar.get("SeriesDescription", "")), sidecar.get("ImageType")
    image_type = image_type if isinstance(image_type, list) else []
    if stem.lower().endswith(".seg"):  # Slicer saves segmentations beside their scans
        return "It is a segmentation."
    if kind := kind_by_header(str(sidecar.get("Modality") or ""), image_type, description):
        return f"It is {kind}, by {stem}.json."
    if not is_bids and (kind := kind_by_name(stem)):  # a subject may be called "adc01"
        return f"It is {kind}, by its name."
    if series and series.isdecimal():
        is_chosen = int(series) == 1
    else:
        number = f"#{sidecar.get('SeriesNumber')}"
        is_chosen = (
            not series or series == number or series.casefold() in f"{file.name}\n{description}".casefold()
        )
    return None if is_chosen else NOT_CHOSEN


def _sidecar_of(file: Path) -> dict[str, Any]:
    """What dcm2niix kept of the DICOM header, in a JSON file of the same name."""
    if not (sidecar := file_beside(file, scan_name(file), [".json"])):
        return {}
    try:
        return bids.read_metadata([sidecar])
    except InputError:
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
        name = name_of(files[0] if len(files) == 1 else place)
        yield FoundScan(name, fault=error, source=name)
        return
    used = {file for stack in stacks for file in stack.files}
    others: dict[object, InputError] = {}
    for stack in stacks:
        source, name = _names_of(stack, root)
        scan = FoundScan(name, source=source, series=name.name)
        if reason := _why_left_out(stack, stacks) if stack in chosen else NOT_CHOSEN:
            yield replace(scan, fault=UnsuitableImageError(f"{stack.label}: {reason}"))
        else:
            yield replace(
                scan, files=stack.files, stack_key=stack.key, fault=next(iter(stack.faults.values()), None)
            )
            used.update(Path(str(file)).absolute() for file in stack.faults)
        others.update(dict.fromkeys(stack.copies, UnsuitableImageError("It is a copy of another file.")))
        others.update((stack.strays | stack.faults_elsewhere | stack.faults).items())
    no_slice = UnsuitableImageError("It holds no DICOM slice of a volume.")
    if not stacks and is_zip(place):
        no_slice = UnsuitableImageError("It is an archive with no DICOM volume: unpack it first.")
    for file, fault in (dict.fromkeys(files, no_slice) | others).items():
        if Path(str(file)).absolute() not in used:
            may_be_scan = not isinstance(fault, UnsuitableImageError) or (file == place and not stacks)
            yield FoundScan(name_of(file), fault=fault, source=name_of(file) if may_be_scan else None)


def _why_left_out(stack: "Stack", beside: list["Stack"]) -> str | None:
    first = stack.frames[0]
    if stack.not_magnitude:
        return f"It is {stack.not_magnitude}, by its header."
    if "LOCALIZER" in first.values("ImageType"):
        return "It is a localizer."
    series = [other.frames[0].text("SeriesInstanceUID") for other in beside] if len(stack.frames) == 1 else []
    return "It is a lone image in its series." if series.count(first.text("SeriesInstanceUID")) > 1 else None


def _names_of(stack: "Stack", root: Path) -> tuple[Path, Path]:
    """The scan's own folder or file, and its output: there, by series number, a later echo and a code."""
    from ..io.dicom.stacks import is_whole_in_one_file

    first, files = stack.frames[0], stack.files
    if is_zip(files[0]) or (len(files) == 1 and is_whole_in_one_file(first)):
        source = files[0].relative_to(root.absolute())
        folder = source.with_name(scan_name(source))
    else:
        source = folder = Path(os.path.commonpath([f.parent for f in files])).relative_to(root.absolute())
    echo = f"-echo{number:.0f}" if (number := first.number("EchoNumbers", 1)) > 1 else ""
    return source, folder / f"series-{first.series_number}{echo}-{stack.key[:8]}"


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
