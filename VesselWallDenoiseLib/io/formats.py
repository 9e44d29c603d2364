"""Tell formats apart: image files by their name, DICOM by its first bytes."""

from pathlib import Path

from .folders import files_under as files_under

NIFTI, NRRD, METAIMAGE = "NIfTI", "NRRD", "MetaImage"
FORMATS = {
    ".nii.gz": NIFTI,
    ".nii": NIFTI,
    ".nrrd": NRRD,
    ".nhdr": NRRD,
    ".mha": METAIMAGE,
    ".mhd": METAIMAGE,
}
# A header and its data file cannot appear in one step, so these are read but not written.
SINGLE_FILE_FORM = {".nhdr": ".nrrd", ".mhd": ".mha"}
# As an output's name, these ask for a file that we do not write; a DICOM folder would be a surprise.
OTHER_EXTENSIONS = {
    *(".dcm", ".hdr", ".img", ".raw", ".mgz", ".mgh", ".mnc", ".vtk", ".npy", ".npz", ".mat", ".h5"),
    *(".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".gz", ".zip"),
}
PREAMBLE_BYTES = 128


def image_extension(path: Path) -> str:
    """The NIfTI, NRRD or MetaImage extension of `path` in lower case, or "" if it has none."""
    return next((extension for extension in FORMATS if path.name.lower().endswith(extension)), "")


def scan_name(path: str | Path) -> str:
    """A scan's file or folder name, without its extension."""
    path = Path(path).absolute()
    if path.suffix.lower() == ".dcm":
        return path.stem
    return path.name[: len(path.name) - len(image_extension(path))]


def is_dicom(file: Path) -> bool:
    """Also true of a file that should be DICOM and is not, so that a damaged slice is not passed over."""
    if image_extension(file):
        return False
    if file.suffix.lower() in (".dcm", ".ima"):
        return True
    try:
        with file.open("rb") as stream:
            start = stream.read(PREAMBLE_BYTES + 4)
    except OSError:
        return not file.suffix[1:].isalpha()
    if not start:  # a copy that broke off; discs also carry empty files, but with names such as LOCKFILE
        return file.name[-1].isdecimal()
    # Older archives leave out the preamble, and begin with a low element of group 2 or 8.
    is_bare = start[:2] in (b"\2\0", b"\x08\0") and start[3:4] == b"\0"
    return start[PREAMBLE_BYTES:] == b"DICM" or (is_bare and file.suffix.lower() not in OTHER_EXTENSIONS)


def is_markups(path: Path) -> bool:
    """Whether its name is that of a file of Slicer's curves or points."""
    return path.name.lower().endswith((".mrk.json", ".fcsv"))
