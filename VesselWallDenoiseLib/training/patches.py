"""Random patches, and the endless stream of batches that a method makes from them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from torch.utils.data import IterableDataset

from ..simulate.anatomy import Anatomy, piece_with_tissue
from .scans import ScanStore

Batch = dict[str, np.ndarray]
_BATCHES_A_TURN = 100


class Stream(IterableDataset):
    def __init__(
        self,
        batches: Callable[[np.random.Generator], Iterator[Batch]],
        stores: Sequence[ScanStore],
        seed: Sequence[int],
    ) -> None:
        self._batches, self._stores, self._seed = batches, stores, seed

    def __iter__(self) -> Iterator[Batch]:
        for count, batch in enumerate(self._batches(np.random.default_rng(self._seed)), 1):
            yield batch
            if count % _BATCHES_A_TURN == 0:
                for store in self._stores:
                    store.take_turn()


def random_patch(stack: np.ndarray, sides: Sequence[int], rng: np.random.Generator) -> np.ndarray:
    """The same randomly turned, mirrored and placed piece of each volume in `stack`."""
    stack = stack.transpose(0, *(1 + rng.permutation(3)))
    stack = np.flip(stack, tuple(axis for axis in (1, 2, 3) if rng.random() < 0.5))
    starts = rng.integers(0, np.subtract(stack.shape[1:], sides) + 1)
    return stack[
        (slice(None), *(slice(start, start + side) for start, side in zip(starts, sides, strict=True)))
    ]


def tissue_patches(
    scans: Sequence[Anatomy], sides: Sequence[int], count: int, rng: np.random.Generator
) -> np.ndarray:
    """Patches of slices (two `sides`) or of volumes (three), shaped (count, 1, *sides)."""
    sizes = np.array([1, *sides][-3:])
    pieces = [
        piece_with_tissue(scans[int(rng.integers(len(scans)))].voxels, sizes, rng) for _ in range(count)
    ]
    return np.stack(pieces).reshape(count, 1, *sides)
