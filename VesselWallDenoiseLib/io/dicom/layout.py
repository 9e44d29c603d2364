"""Put a stack's slices in order on a regular grid, or say why they lie on none."""

import numpy as np

from ...errors import InputError, UnsuitableImageError
from ..files.geometry import SAME_PLACE, Grid, check_size
from .frames import Frame
from .stacks import Stack

SAME_SLICE_MM = 0.01


def lay_out(stack: Stack) -> tuple[list[Frame], Grid]:
    """The frames in order along their normal, and their grid, which is right-handed."""
    if stack.faults:
        raise next(iter(stack.faults.values()))
    first = stack.frames[0]
    folder = first.file.parent
    size = (int(first.header.Columns), int(first.header.Rows), len(stack.frames))
    check_size(size, folder)
    _check_grey_slices(first)

    # Headers round the direction cosines; take the nearest true rotation.
    row, column = first.orientation.reshape(2, 3)
    left, _, right = np.linalg.svd(np.column_stack([row, column, np.cross(row, column)]))
    direction = left @ right
    frames = sorted(stack.frames, key=lambda frame: frame.position @ direction[:, 2])
    positions = np.array([frame.position for frame in frames])
    steps = np.diff(positions @ direction[:, 2])
    if len(steps):
        _check_none_missing_or_doubled(frames, steps, folder)
    step = steps.mean() if len(steps) else _lone_slice_spacing(first)

    spacing = (*first.pixel_spacing[::-1].tolist(), float(step))
    grid = Grid(size, spacing, tuple(positions[0].tolist()), tuple(direction.ravel().tolist()))
    _check_regular(frames, (positions - positions[0]) @ np.linalg.inv(grid.axes), folder)
    return frames, grid


def _check_grey_slices(frame: Frame) -> None:
    photometric = frame.text("PhotometricInterpretation")
    if photometric != "MONOCHROME2" or "ModalityLUTSequence" in frame.header:
        raise UnsuitableImageError(
            f"{frame.file} is a colour, inverted or remapped image ({photometric}). Give the original series."
        )
    if "MOSAIC" in frame.values("ImageType"):
        raise UnsuitableImageError(
            f"{frame.file} is a mosaic of slices. Convert it to NIfTI with dcm2niix first."
        )


def _lone_slice_spacing(frame: Frame) -> float:
    return abs(frame.number("SpacingBetweenSlices", 0)) or abs(frame.number("SliceThickness", 0)) or 1.0


def _check_none_missing_or_doubled(frames: list[Frame], steps: np.ndarray, folder: object) -> None:
    if steps[at := int(steps.argmin())] < SAME_SLICE_MM:
        raise InputError(
            f"A slice is doubled in {folder}: {frames[at]} and {frames[at + 1]} lie in the same place. "
            "Remove one, or export the series again."
        )
    usual = np.sort(steps)[(len(steps) - 1) // 2]
    at = int(steps.argmax())
    if (missing := round(steps[at] / usual) - 1) > 0:
        count = "A slice is" if missing == 1 else f"{missing} slices are"
        raise InputError(
            f"{count} missing in {folder}: the gap between {frames[at]} and {frames[at + 1]} is "
            f"{steps[at]:.3g} mm, not {usual:.3g} mm. Export the whole series again."
        )


def _check_regular(frames: list[Frame], indices: np.ndarray, folder: object) -> None:
    """`indices` holds each slice's first voxel in grid coordinates, which should be (0, 0, k)."""
    uneven = np.abs(indices[:, 2] - np.arange(len(frames)))
    sideways = np.abs(indices[:, :2]).max(axis=1)
    for offsets, fault in ((uneven, "unevenly spaced"), (sideways, "sheared or shifted sideways")):
        if offsets.max() > SAME_PLACE:
            raise InputError(
                f"The slices in {folder} are {fault}: {frames[offsets.argmax()]} is {offsets.max():.2g} "
                "voxels off a regular grid. Resample the series, or give one slab at a time."
            )
