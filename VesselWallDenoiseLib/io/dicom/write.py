"""A Volume as a derived classic MR series, which a PACS files beside its source."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydicom.dataset import Dataset
from pydicom.errors import InvalidDicomError
from pydicom.filereader import read_file_meta_info
from pydicom.uid import ExplicitVRLittleEndian, generate_uid

from ...errors import OutputError
from ...volume import Volume
from ..files.geometry import SAME_PLACE, Grid
from ..formats import image_extension
from .derived_header import WRITER, decimal, derived_header, refer_to
from .description import series_description
from .frames import Frame
from .layout import lay_out
from .pixels import save
from .scaling import choose_scaling
from .stacks import find_stacks, stacks_at

logger = logging.getLogger(__name__)

MAX_LENGTH = 65535


def write_series(volume: Volume, folder: Path) -> None:
    """Fill the empty `folder`, one file a slice."""
    volume, sources, traits = _match_source(volume)
    if not sources:
        logger.warning(
            "The scan did not come from DICOM, so its series has no patient and a study of its own."
        )
    grid = Grid.of(volume)
    header = derived_header(sources[0] if sources else None, volume.provenance)
    header.SeriesDescription = series_description(sources[0] if sources else None, traits, volume.provenance)
    voxels = _finite(volume.voxels)
    scaling = choose_scaling(voxels, sources, is_removed_noise=volume.provenance.is_removed_noise)
    _describe_grid(header, grid)

    for k, plane in enumerate(voxels):
        header.SOPInstanceUID = generate_uid(None)
        header.InstanceNumber = k + 1
        if sources:
            refer_to(sources[k], header)
        else:
            header.ImagePositionPatient = [*map(decimal, grid.origin + k * grid.axes[2])]
        scaling.store(plane, k, header)
        save(header, folder / f"IM{k + 1:05}.dcm", ExplicitVRLittleEndian)


def is_our_slice(file: Path) -> bool:
    """Whether VesselWallDenoise wrote this DICOM file."""
    try:
        return file.is_file() and read_file_meta_info(file).get("ImplementationVersionName") == WRITER
    except (InvalidDicomError, EOFError, ValueError):
        return False


def _match_source(volume: Volume) -> tuple[Volume, list[Frame], dict[str, str]]:
    """The volume in DICOM's slice order, each slice's source, and the traits of the source's stack."""
    files = [Path(file) for file in volume.provenance.source_files]
    if not files or image_extension(files[0]):
        grid = Grid.of(volume)
        if grid.is_sheared or max(grid.size[:2]) > MAX_LENGTH:
            raise OutputError(
                "A DICOM series cannot keep this sheared or very long grid. Write a .nrrd file."
            )
        volume = replace(volume, direction=grid.squared().direction)
        return (volume if np.linalg.det(grid.axes) > 0 else _reversed(volume)), [], {}

    stacks = stacks_at(files[0]) if len(files) == 1 else find_stacks(files)
    if key := volume.provenance.source_stack:
        stacks = [stack for stack in stacks if stack.key == key]
        if not stacks:
            raise OutputError("The source files changed since they were read. Read the scan again.")
    if len(stacks) != 1:
        raise OutputError(
            f"The source files hold {len(stacks)} DICOM volumes, not one. "
            "Write a .nrrd file, or run `vwdenoise denoise` with --series."
        )
    frames, source_grid = lay_out(stacks[0])
    if (modality := frames[0].text("Modality")) not in ("MR", ""):
        raise OutputError(f"The source is a {modality} series, and only MR is written. Write a .nrrd file.")
    for candidate in (volume, _reversed(volume)):
        grid = Grid.of(candidate)
        if grid.size == source_grid.size and source_grid.offset_from(grid.axes, grid.origin) < 2 * SAME_PLACE:
            return candidate, frames, stacks[0].traits
    raise OutputError(
        "The volume no longer lies on the grid of its DICOM source: it was cropped, moved or resampled. "
        "Denoise the series as it was loaded, or write a .nrrd file."
    )


def _reversed(volume: Volume) -> Volume:
    """The same voxels in the same places, with the slices in the other order."""
    last = volume.index_to_world @ (0, 0, len(volume.voxels) - 1, 1)
    direction = np.reshape(volume.direction, (3, 3)) * (1, 1, -1)
    return replace(
        volume, voxels=volume.voxels[::-1], origin=tuple(last[:3]), direction=tuple(direction.flat)
    )


def _finite(voxels: np.ndarray) -> np.ndarray:
    if np.isfinite([voxels.min(), voxels.max()]).all():
        return voxels
    is_finite = np.isfinite(voxels)
    count = is_finite.size - np.count_nonzero(is_finite)
    logger.warning("DICOM cannot hold NaN or infinite values, so %d such voxels are written as 0.", count)
    return np.where(is_finite, voxels, 0)


def _describe_grid(header: Dataset, grid: Grid) -> None:
    header.SamplesPerPixel = 1
    header.PhotometricInterpretation = "MONOCHROME2"
    header.Columns, header.Rows = grid.size[:2]
    header.PixelSpacing = [decimal(grid.spacing[1]), decimal(grid.spacing[0])]
    header.ImageOrientationPatient = [*map(decimal, np.reshape(grid.direction, (3, 3)).T[:2].flat)]
    header.SpacingBetweenSlices = decimal(grid.spacing[2])
    header.SliceThickness = header.SliceThickness or header.SpacingBetweenSlices
