"""What a path's name says about its format."""

from pathlib import Path

NIFTI, NRRD, METAIMAGE = "NiftiImageIO", "NrrdImageIO", "MetaImageIO"
ITK_FORMATS = {
    ".nii.gz": NIFTI,
    ".nii": NIFTI,
    ".nrrd": NRRD,
    ".nhdr": NRRD,
    ".mha": METAIMAGE,
    ".mhd": METAIMAGE,
}
# A header and its data file cannot appear in one step, so these are read but not written.
SINGLE_FILE_FORM = {".nhdr": ".nrrd", ".mhd": ".mha"}


def image_extension(path: Path) -> str:
    """The NIfTI, NRRD or MetaImage extension of `path` in lower case, or "" if it has none."""
    return next((extension for extension in ITK_FORMATS if path.name.lower().endswith(extension)), "")


def scan_name(path: str | Path) -> str:
    """A scan's file or folder name, without its image extension."""
    path = Path(path).absolute()
    return path.name[: len(path.name) - len(image_extension(path))]
