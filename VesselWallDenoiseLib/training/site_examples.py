"""Examples of a site: its own anatomy, with drawn arteries and lesions, under the noise of its fast scans."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..numerics.resampling import resample
from ..simulate.anatomy import Anatomy, cut_block, piece_with_tissue
from ..simulate.examples import BLOCK_SHAPE, STACK_SHAPE, with_floor_in_tissue
from ..simulate.fields import log_uniform
from ..simulate.findings import add_arteries, add_lesions
from ..simulate.generated import folded_tissue
from .example_pool import ExamplePool
from .patches import Batch, BatchSource
from .scan_noise import ScanNoise, rician_noise
from .scans import ScanStore

_SITE_SHARE = 0.75
"""Of the patches. The others are those of ordinary training, so that other noise is not forgotten."""
_TISSUES = {"own": 0.78, "generated": 0.08, "flat": 0.07, "flat under Rician noise": 0.07}
"""Flat tissue is where the loss punishes false spots, and it must go on doing so under plain noise."""
_RICIAN = -1
_BLOCKS_A_STEP = 0.1


def site_block(
    scans: Sequence[Anatomy], noises: Sequence[ScanNoise], tissue: str, rng: np.random.Generator
) -> np.ndarray:
    """A block of one of the `_TISSUES` that has no noise yet, shaped (k, j, i, 4).

    Its channels are the anatomy, the labels of its findings, and, the same in every voxel, the index in
    `noises` and the SD of the noise for which those findings were drawn.
    """
    index = int(rng.integers(len(noises)))
    noise = noises[index]
    if tissue == "flat under Rician noise":
        index, noise = _RICIAN, rician_noise(rng.uniform(0.15, 0.3), noise.is_thick)
    sd, shape = noise.sd * log_uniform(rng, 0.75, 1.35), STACK_SHAPE if noise.is_thick else BLOCK_SHAPE
    if tissue == "own":
        clean = _own_tissue(scans[int(rng.integers(len(scans)))], shape, noise.is_thick, sd, rng)
    else:
        clean = folded_tissue(shape, rng) if tissue == "generated" else np.ones(shape, np.float32)
    walls = add_arteries(clean, rng)
    clean *= np.exp(rng.normal(0, 0.1))
    labels = add_lesions(clean, walls, noise.hiding * sd, rng, thick=noise.is_thick)
    return np.stack(np.broadcast_arrays(clean, labels, index, sd), -1).astype(np.float16)


def _own_tissue(
    scan: Anatomy, shape: tuple[int, ...], thick: bool, sd: float, rng: np.random.Generator
) -> np.ndarray:
    """Pieces are often shrunk, which gives back the fine detail that denoising took from them."""
    if not thick:
        return cut_block(scan, shape, 0.2 * sd, rng)
    side = round(shape[1] * rng.uniform(1, 1.6))
    voxels = scan.voxels if scan.denoised is None else scan.denoised
    return np.abs(resample(piece_with_tissue(voxels, np.array([shape[0], side, side]), rng), shape))


def with_noise(block: np.ndarray, noises: Sequence[ScanNoise], rng: np.random.Generator) -> np.ndarray:
    """A `site_block`, or a patch of one, as an example: the noisy voxels, the clean ones and the labels."""
    clean, labels, index, sd = np.moveaxis(block.astype(np.float32), -1, 0)
    noise = rician_noise(1, False) if index.flat[0] == _RICIAN else noises[int(index.flat[0])]
    noisy = noise.added_to(clean, float(sd.flat[0]), rng)
    return np.stack([noisy, with_floor_in_tissue(clean, sd) if noise.is_magnitude else clean, labels], -1)


@dataclass
class SiteSource:
    """The batches of `ordinary`, and now and then a new `site_block` for each network."""

    ordinary: BatchSource
    store: ScanStore
    noises: dict[str, list[ScanNoise]]
    calls: int = 0

    def __call__(self, rng: np.random.Generator) -> Batch:
        self.calls += 1
        batch = self.ordinary(rng)
        for kind, noises in self.noises.items():
            if count := int(max(_BLOCKS_A_STEP, 1.5 * self.calls**-0.5) + rng.random()):
                tissues = rng.choice(list(_TISSUES), count, p=list(_TISSUES.values()))
                blocks = [site_block(self.store.scans, noises, tissue, rng) for tissue in tissues]
                batch[f"site {kind}"] = np.stack(blocks)
        return batch


class SitePool(ExamplePool):
    """A pool of ordinary examples, most of whose patches come instead from the site's `blocks`.

    These get their noise after they are turned, so it is new each time and lies as the scanner's does.
    """

    def __init__(self, size: int, first_axis_turns: bool, noises: Sequence[ScanNoise]) -> None:
        super().__init__(size, first_axis_turns)
        self.blocks, self._noises = ExamplePool(size, first_axis_turns), noises

    def patches(self, count: int, sides: Sequence[int], rng: np.random.Generator) -> Tensor:
        patches = super().patches(count, sides, rng)
        pieces = self.blocks.patches(count, sides, rng).movedim(1, -1).cpu().numpy()
        for index in range(int(count * _SITE_SHARE + rng.random())):
            patches[index] = torch.from_numpy(with_noise(pieces[index], self._noises, rng)).movedim(-1, 0)
        return patches
