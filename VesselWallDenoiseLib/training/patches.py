"""Random patches, and the endless stream of batches that a method makes from them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from torch.utils.data import IterableDataset, get_worker_info

from ..simulate.anatomy import Anatomy, piece_with_tissue
from .scans import ScanStore

Batch = dict[str, np.ndarray]
BatchSource = Callable[[np.random.Generator], Batch]
"""Makes one batch a call. It may be pickled for another process, so it must hold no network."""
_BATCHES_A_SCAN_LOAD = 100


class BatchStream(IterableDataset):
    def __init__(self, source: BatchSource, stores: Sequence[ScanStore], seed: Sequence[int]) -> None:
        self._source, self._stores, self._seed = source, stores, seed

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        rng = np.random.default_rng([*self._seed, worker.id if worker else 0])
        while True:
            for _ in range(_BATCHES_A_SCAN_LOAD):
                yield self._source(rng)
            for store in self._stores:
                store.load_next()


def tissue_patches(
    scans: Sequence[Anatomy], sides: Sequence[int], count: int, rng: np.random.Generator
) -> np.ndarray:
    """Patches of slices (two `sides`) or of volumes (three), shaped (count, 1, *sides)."""
    sizes = np.array([1, *sides][-3:])
    pieces = [
        piece_with_tissue(scans[int(rng.integers(len(scans)))].voxels, sizes, rng) for _ in range(count)
    ]
    return np.stack(pieces).reshape(count, 1, *sides)
