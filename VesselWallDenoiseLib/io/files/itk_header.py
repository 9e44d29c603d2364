"""Geometry as ITK reads it, so that a file lies where Slicer shows it."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...errors import InputError
from .geometry import Grid, check_size


def open_header(path: Path, image_io: str) -> sitk.ImageFileReader:
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    return reader


def grid_of(reader: sitk.ImageFileReader, path: Path) -> Grid:
    size, dimension = reader.GetSize(), reader.GetDimension()
    if reader.GetNumberOfComponents() != 1:
        raise not_scalar(path, reader.GetNumberOfComponents())
    check_dimensions(size, path)
    direction = np.reshape(reader.GetDirection(), (dimension, dimension))[:3, :3]
    return Grid(size[:3], reader.GetSpacing()[:3], reader.GetOrigin()[:3], tuple(direction.ravel().tolist()))


def check_dimensions(size: tuple[int, ...], path: Path) -> None:
    if len(size) < 3:
        raise InputError(f"{path} is a {len(size)}D image. Give a 3D volume.")
    if any(length != 1 for length in size[3:]):
        raise InputError(
            f"{path} holds several volumes ({' x '.join(map(str, size))}). Save each in a file of its own."
        )
    check_size(size, path)


def not_scalar(path: Path, components: int) -> InputError:
    return InputError(
        f"{path} holds {components} values a voxel (colour, complex, or several volumes). "
        "Give one grey-value magnitude volume."
    )
