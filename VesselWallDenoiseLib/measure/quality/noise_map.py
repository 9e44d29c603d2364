"""The paper's noise map (Fig. 13)."""

from collections.abc import Callable

import numpy as np

from ...volume import Volume
from ..geometry.scans import Image, as_scan

WINDOW = 5


def noise_map(image: Image, progress: Callable[[float], None] | None = None) -> Volume:
    """The sample SD of the 5 x 5 voxels around each voxel, within its slice, in the image's own units.

    The image is mirrored at its edges. A voxel without a finite value spoils only the windows that hold it.

    Args:
        image: The scan. The map is float32, on the same grid.
        progress: Gets the share that is done after each slice, and may raise Cancelled.

    Example:
        >>> float(noise_map(Volume(np.ones((1, 8, 8)))).voxels.max())
        0.0
    """
    scan = as_scan(image)
    axis, count = scan.slice_axis, WINDOW**2
    deviations = np.empty(scan.shape, dtype=np.float32)
    for index in range(scan.shape[axis]):
        box = tuple(slice(index, index + 1) if each == axis else slice(None) for each in range(3))
        pixels = np.pad(scan.read(box).squeeze(axis), WINDOW // 2, mode="symmetric")
        with np.errstate(invalid="ignore"):
            squares = _window_sums(pixels**2) - _window_sums(pixels) ** 2 / count
            deviations[box] = np.expand_dims(np.sqrt(np.maximum(squares, 0) / (count - 1)), axis)
        if progress:
            progress((index + 1) / scan.shape[axis])
    volume = scan.volume
    return Volume(deviations, volume.spacing, volume.origin, volume.direction)


def _window_sums(pixels: np.ndarray) -> np.ndarray:
    """Added directly: a running sum would carry one NaN to the end of its row."""
    for _ in range(2):
        length = len(pixels) - WINDOW + 1
        sums = pixels[:length] + pixels[1 : length + 1]
        for offset in range(2, WINDOW):
            sums += pixels[offset : length + offset]
        pixels = sums.T
    return pixels
