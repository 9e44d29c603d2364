"""NIfTI, NRRD and MetaImage files."""

from dataclasses import replace
from pathlib import Path

import SimpleITK as sitk

from ..errors import InputError
from ..volume import Provenance, Volume


def read_image_file(path: Path) -> Volume:
    try:
        image = sitk.ReadImage(str(path))
    except RuntimeError as error:
        raise InputError(f"{path} is damaged or cut short. Copy or export it again.") from error
    return replace(Volume.from_sitk(image), provenance=Provenance(source_files=(path.absolute(),)))


def write_image_file(volume: Volume, path: Path) -> None:
    sitk.WriteImage(volume.to_sitk(), str(path))
