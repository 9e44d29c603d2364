"""Run a network over a volume of any size, a piece at a time."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

Network = Callable[[np.ndarray, float], np.ndarray]
"""Takes a batch shaped (n, 1, ...) and the part of the whole job that was done before it."""


class Tiling(NamedTuple):
    """How a volume is cut for a network. The sides are in the order (slice, row, column)."""

    multiples: tuple[int, ...]
    margins: tuple[int, ...]
    """Tiles overlap by twice this, so that they leave no seam."""
    most_voxels: int


TILINGS = {
    "volume": Tiling((8, 8, 8), (8, 8, 8), 4_800_000),
    "stack": Tiling((1, 8, 8), (4, 16, 16), 2_400_000),
    "slice": Tiling((1, 16, 16), (0, 64, 64), 1_200_000),
}
_MOST_PIXELS_A_BATCH = 300_000


def run_in_tiles(network: Network, kind: str, voxels: np.ndarray, tiling: Tiling | None = None) -> np.ndarray:
    """Run a network of the `kind` "volume", "stack" or "slice" over `voxels`, and join its outputs."""
    multiples, margins, most_voxels = tiling or TILINGS[kind]
    most_slices = max(1, _MOST_PIXELS_A_BATCH // voxels[0].size) if kind == "slice" else len(voxels)
    tiles = tiles_of(voxels.shape, multiples, margins, most_voxels, most_slices)
    result = np.empty(voxels.shape, np.float32)
    for done, (read, keep, write) in enumerate(tiles):
        piece = voxels[read]
        piece = np.pad(
            piece, [(0, -size % each) for size, each in zip(piece.shape, multiples, strict=True)], "reflect"
        )
        batch = piece[:, None] if kind == "slice" else piece[None, None]
        result[write] = network(batch, done / len(tiles)).reshape(piece.shape)[keep]
    return result


def tiles_of(
    shape: Sequence[int],
    multiples: Sequence[int],
    margins: Sequence[int],
    most_voxels: int,
    most_slices: float = math.inf,
) -> list[tuple[tuple[slice, ...], ...]]:
    """For each tile: what it reads, which part of its output it keeps, and where that part goes."""
    counts = np.array([max(1, math.ceil(shape[0] / most_slices)), 1, 1])
    while math.prod(np.ceil(shape / counts) + np.multiply(margins, np.minimum(counts - 1, 2))) > most_voxels:
        counts[np.argmax(shape / counts / np.maximum(margins, 1))] += 1  # the cut that adds least overlap
    spans = map(_spans, shape, counts, multiples, margins)
    return [tuple(zip(*tile, strict=True)) for tile in itertools.product(*spans)]


def _spans(size: int, count: int, multiple: int, margin: int) -> list[tuple[slice, slice, slice]]:
    step = math.ceil(size / count / multiple) * multiple
    spans = []
    for start in range(0, size, step):
        stop, first = min(size, start + step), max(0, start - margin)
        spans.append((slice(first, stop + margin), slice(start - first, stop - first), slice(start, stop)))
    return spans
