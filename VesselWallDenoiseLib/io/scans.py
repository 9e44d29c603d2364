"""Read and write a scan in any format. SimpleITK and pydicom load only for the format that needs them."""

from pathlib import Path

from ..errors import InputError
from ..volume import Volume
from .outputs import whole_file


def read_volume(path: str | Path, *, series: int | None = None) -> Volume:
    from .image_files import read_image_file

    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the name.")
    return read_image_file(path)


def write_volume(volume: Volume, path: str | Path, *, overwrite: bool = False) -> None:
    from .image_files import write_image_file

    with whole_file(path, overwrite=overwrite, inputs=volume.provenance.source_files) as draft:
        write_image_file(volume, draft)
