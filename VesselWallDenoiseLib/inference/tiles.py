"""Run a network over a volume of any size, a piece at a time."""

import itertools
import math
from collections.abc import Callable

import numpy as np

MULTIPLE = 16
"""The sides of a slice are padded to a multiple of this, and those of a volume to half of it."""
_MARGIN = 8
_MOST_VOXELS = 2_500_000
_MOST_PIXELS = 300_000

Network = Callable[[np.ndarray, float], np.ndarray]
"""Takes a batch shaped (n, 1, ...) and the part of the whole job that was done before it."""


def run_on_volume(network: Network, voxels: np.ndarray, most_voxels: int = _MOST_VOXELS) -> np.ndarray:
    """A 3D network, on slabs that overlap enough to leave no seam."""
    return _run_on_tiles(network, voxels[None], MULTIPLE // 2, _MARGIN, most_voxels)[0]


def run_on_slices(network: Network, slices: np.ndarray) -> np.ndarray:
    """A 2D network, on each slice alone."""
    return _run_on_tiles(network, slices, MULTIPLE, 8 * _MARGIN, 4 * _MOST_PIXELS)


def _run_on_tiles(network: Network, images: np.ndarray, multiple: int, margin: int, most: int) -> np.ndarray:
    shape = images.shape[1:]
    counts = [1] * len(shape)
    while (
        math.prod(sides := [_side(size, count, margin) for size, count in zip(shape, counts, strict=True)])
        > most
    ):
        counts[int(np.argmax(sides))] += 1
    batch = max(1, _MOST_PIXELS // math.prod(sides))
    spans = [_spans(size, count, multiple, margin) for size, count in zip(shape, counts, strict=True)]
    tiles = list(itertools.product(_spans(len(images), math.ceil(len(images) / batch), 1, 0), *spans))
    result = np.empty(images.shape, np.float32)
    for done, tile in enumerate(tiles):
        read, keep, write = zip(*tile, strict=True)
        piece = images[read]
        piece = np.pad(piece, [(0, 0)] + [(0, -size % multiple) for size in piece.shape[1:]], "reflect")
        result[write] = network(piece[:, None], done / len(tiles))[:, 0][keep]
    return result


def _side(size: int, count: int, margin: int) -> int:
    return math.ceil(size / count) + margin * min(count - 1, 2)


def _spans(size: int, count: int, multiple: int, margin: int) -> list[tuple[slice, slice, slice]]:
    """For each tile on one axis: what it reads, which part of its output it keeps, and where that goes."""
    step = math.ceil(size / count / multiple) * multiple
    spans = []
    for start in range(0, size, step):
        stop, first = min(size, start + step), max(0, start - margin)
        spans.append((slice(first, stop + margin), slice(start - first, stop - first), slice(start, stop)))
    return spans
