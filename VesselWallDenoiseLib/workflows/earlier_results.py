"""Whether an output that is there already is the result that a batch would write."""

from pathlib import Path

from .. import __version__
from ..errors import InputError, OutputError, UnsuitableImageError
from ..io import read_provenance, read_volume
from ..io.files.note import summary_of
from ..io.folders import folder_entries
from ..provenance import Provenance
from ..volume import Volume


class OtherResultError(OutputError):
    """The output is a sound result of other settings or of another scan, and was left as it is."""


def earlier_output(path: Path) -> Provenance | None:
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


def is_whole(output: Path, original: Volume) -> bool:
    """A result may have lost slices or bytes since, as in a copy that broke off."""
    try:
        return read_volume(output).voxels.shape == original.voxels.shape
    except InputError:
        return False


def is_done(path: Path, earlier: Provenance, wanted: Provenance, *, is_removed_noise: bool) -> bool:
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
    raise OtherResultError(f"{path} {problem}. Use --overwrite, or another folder.")
