"""BIDS data sets: which images are anatomical scans, and the names and metadata of a derivative."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import InputError, OutputError
from ..provenance import Provenance
from .formats import image_extension, scan_name
from .outputs import refresh_file

BIDS_VERSION = "1.10.0"
PIPELINE = "VesselWallDenoise"
DENOISED, REMOVED_NOISE = "denoised", "removednoise"
_DESCRIPTION = "dataset_description.json"
_NO_MAGNITUDE_SUFFIX = re.compile(r".*map|.*mask|UNIT1|dseg|probseg")
# dcm2niix keeps who the patient is when it is told not to anonymise. The others name the source's files.
_NOT_COPIED = re.compile(r"Patient(?!Position).*|AccessionNumber|.*Physicians?Name|IntendedFor|RawSources")
_README = """These images were made by VesselWallDenoise from the anatomical images of a BIDS data set.
dataset_description.json names that data set, the software's version and the model. The JSON file beside each
image holds its source's metadata and a record of the denoising. For research; not a medical device.
"""


def is_bids(root: Path) -> bool:
    """Whether the folder holds a data set's description and a subject."""
    return (root / _DESCRIPTION).is_file() and any(root.glob("sub-*"))


def why_not_anatomical(name: Path) -> str | None:
    """Why the image of this path in a data set is no anatomical magnitude image, or None if it is one.

    Example:
        >>> why_not_anatomical(Path("sub-1/anat/sub-1_part-phase_T1w.nii"))
        'It is part-phase, and no magnitude image.'
    """
    if not re.fullmatch(r"sub-[^/]+/(ses-[^/]+/)?anat", name.parent.as_posix()):
        return "It is not in a subject's anat folder."
    if image_extension(name) not in (".nii", ".nii.gz"):
        return "It is not NIfTI, so it is no part of a BIDS data set."
    entities, suffix = _parsed(name)
    if (part := entities.get("part", "mag")) != "mag":
        return f"It is part-{part}, and no magnitude image."
    return f"It is a {suffix}, and no magnitude image." if _NO_MAGNITUDE_SUFFIX.fullmatch(suffix) else None


def derived_name(name: Path, label: str = DENOISED) -> Path:
    """The image's path with `label` as its `desc` entity, or added to the one that it has.

    Example:
        >>> derived_name(Path("sub-1_acq-cs_T1w.nii.gz")).name
        'sub-1_acq-cs_desc-denoised_T1w.nii.gz'
    """
    *start, suffix = scan_name(name).split("_")
    earlier = _parsed(name)[0].get("desc")
    words = [word for word in start if not word.startswith("desc-")]
    words += [f"desc-{earlier}{label.capitalize()}" if earlier else f"desc-{label}", suffix]
    return name.with_name("_".join(words) + image_extension(name))


def sidecar_finder(root: Path) -> Callable[[Path], tuple[Path, ...]]:
    """A function from an image's path in the data set to the JSON files that it inherits, nearest last."""

    @cache
    def candidates(folder: Path) -> list[tuple[Path, dict[str, str], str]]:
        found = [(file, *_parsed(file)) for file in sorted((root / folder).glob("[!.]*.json"))]
        return sorted(found, key=lambda each: -len(each[1]))

    def sidecars_of(name: Path) -> tuple[Path, ...]:
        entities, suffix = _parsed(name)
        found = []
        for folder in reversed(name.parents):
            # Only the closest fit of a folder counts: the others describe the images beside this one.
            found += [
                f for f, own, kind in candidates(folder) if kind == suffix and own.items() <= entities.items()
            ][:1]
        return tuple(found)

    return sidecars_of


def read_metadata(files: Sequence[Path]) -> dict[str, Any]:
    """The keys of the JSON files. A later file's replace an earlier one's."""
    merged: dict[str, Any] = {}
    for file in files:
        try:
            merged |= json.loads(file.read_bytes(), strict=False).items()
        except (OSError, ValueError, AttributeError) as error:
            raise InputError(f"{file} cannot be read as a JSON object. Mend it, or copy it again.") from error
    return merged


def write_sidecar(image: Path, source: Path, sidecars: Sequence[Path], made: Provenance) -> None:
    """Beside `image`, write what its source inherits, and how it was made. `source` is a relative path."""
    inherited = {k: v for k, v in read_metadata(sidecars).items() if not _NOT_COPIED.fullmatch(k)}
    ours = {
        "Description": f"{'Noise removed' if made.is_removed_noise else 'Denoised'} by {PIPELINE}.",
        "Sources": [f"bids:source:{source.as_posix()}"],
        PIPELINE: made.to_record(),
    }
    _write_json(image.with_name(f"{scan_name(image)}.json"), {"SkullStripped": False} | inherited | ours)


def check_derivative(folder: Path, source: Path) -> None:
    """Raise unless the derivative of the data set `source` may be written to `folder`."""
    read_metadata([source / _DESCRIPTION])
    place, root = folder.resolve(), source.resolve()
    is_among_subjects = place.is_relative_to(root) and place.relative_to(root).parts[0].startswith("sub-")
    earlier = _description_in(folder)
    if is_among_subjects or place == root / "derivatives" or (earlier and not _is_ours(earlier)):
        raise OutputError(
            f"{folder} belongs to other data. Give the derivative a folder of its own, such as "
            f"{source / 'derivatives' / 'vwdenoise'}."
        )


def describe_derivative(
    folder: Path, source: Path, methods: Sequence[tuple[str, str]], own_files: Sequence[str]
) -> None:
    """Write the files at the top of a derivative. What the user added to them is kept.

    Args:
        folder: The derivative.
        source: The data set that it was made from.
        methods: The software's version and a description, for each way in which images were denoised.
        own_files: Names of files there that BIDS does not know.
    """
    original, earlier = _description_in(source), _description_in(folder)
    try:
        link = Path(os.path.relpath(source.resolve(), folder.resolve())).as_posix()
    except ValueError:  # they are on different drives
        link = source.resolve().as_uri()
    runs = [{"Name": PIPELINE, "Version": version, "Description": text} for version, text in methods]
    defaults = {
        "Name": f"{original.get('Name', 'Scans')}, processed by {PIPELINE}",
        "BIDSVersion": BIDS_VERSION,
        "DatasetType": "derivative",
        "SourceDatasets": [{"URL": "bids:source:"}],
        **{key: original[key] for key in ("License",) if key in original},
    }
    current = {
        "GeneratedBy": [
            *(runs or [{"Name": PIPELINE, "Version": __version__}]),
            *_other_steps(earlier or original),
        ],
        "DatasetLinks": earlier.get("DatasetLinks", {}) | {"source": link},
    }
    _write_json(folder / _DESCRIPTION, defaults | earlier | current)
    # An image with a suffix of the user's own is valid only through the source's list.
    lists = [file.read_bytes() for file in (source / ".bidsignore", folder / ".bidsignore") if file.is_file()]
    ignored = dict.fromkeys(b"\n".join([*lists, *map(str.encode, own_files)]).splitlines())
    refresh_file(folder / ".bidsignore", b"".join(line + b"\n" for line in ignored if line))
    if not any(folder.glob("README*")):
        refresh_file(folder / "README", _README.encode())


def _parsed(name: Path) -> tuple[dict[str, str], str]:
    """A file's entities and its suffix."""
    *words, suffix = scan_name(name).removesuffix(".json").split("_")
    return dict(word.partition("-")[::2] for word in words), suffix


def _description_in(folder: Path) -> dict[str, Any]:
    return read_metadata([folder / _DESCRIPTION]) if (folder / _DESCRIPTION).exists() else {}


def _steps(description: dict[str, Any]) -> Iterator[dict[str, Any]]:
    return (step for step in description.get("GeneratedBy") or () if isinstance(step, dict))


def _other_steps(description: dict[str, Any]) -> list[dict[str, Any]]:
    return [step for step in _steps(description) if step.get("Name") != PIPELINE]


def _is_ours(description: dict[str, Any]) -> bool:
    return next(_steps(description), {}).get("Name") == PIPELINE


def _write_json(path: Path, content: dict[str, Any]) -> None:
    refresh_file(path, json.dumps(content, indent=2).encode() + b"\n")
