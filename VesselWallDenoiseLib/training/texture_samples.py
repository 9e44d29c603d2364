"""What the CycleGAN learns from: pieces of each scan, split once into anatomy and noise."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import TrainingError
from ..inference.denoiser import Denoiser
from ..inference.generator import noise_features
from ..inference.matching import comparable
from ..inference.texture import BANDS, Texture, measure_texture, sharpening_limit
from ..io import read_volume
from .patches import Batch

_TRIES = 6


@dataclass(frozen=True)
class TextureSample:
    pieces: np.ndarray
    """Shaped (count, 2, *sides): the denoised voxels, and what was removed."""
    texture: Texture

    @property
    def is_thick(self) -> bool:
        return self.texture.noise.shape[1] == 1

    def patch(self, side: int, rng: np.random.Generator) -> np.ndarray:
        """A cube that is mostly tissue, shaped (2, side, side, side), mirrored where the scan is thinner."""

        def anywhere() -> np.ndarray:
            piece = self.pieces[rng.integers(len(self.pieces))]
            starts = rng.integers(0, np.maximum(np.subtract(piece.shape[1:], side), 0) + 1)
            return piece[:, *(slice(start, start + side) for start in starts)]

        found = max(
            (anywhere() for _ in range(_TRIES)), key=lambda each: np.mean(each[0, ::4, ::4, ::4] > 0.4)
        )
        margins = [(0, 0), *((0, side - size) for size in found.shape[1:])]
        return np.pad(found.astype(np.float32), margins, "symmetric")


def read_samples(paths: Iterable[Path], denoiser: Denoiser) -> list[TextureSample]:
    samples = []
    for path in paths:
        scan = denoiser.to_working_grid(read_volume(path))
        noisy, clean = denoiser.denoised_pieces(scan)
        if not (texture := measure_texture(noisy, clean, scan)):
            raise TrainingError(f"{path} shows no tissue with noise. Take it out of the folder.")
        samples.append(TextureSample(np.stack([clean, noisy - clean], 1).astype(np.float16), texture))
    return samples


def alike(sample: TextureSample, others: Sequence[TextureSample]) -> Sequence[TextureSample]:
    """Those of `others` that have thick slices if `sample` has; all of them if there are none."""
    return [each for each in others if each.is_thick == sample.is_thick] or others


def unpaired_batch(
    fast: Sequence[TextureSample],
    long: Sequence[TextureSample],
    side: int,
    count: int,
    rng: np.random.Generator,
) -> Batch:
    """The two cohorts are drawn from independently, so any pairing goes unused."""
    examples = []
    for _ in range(count):
        source = fast[int(rng.integers(len(fast)))]
        targets = alike(source, long)
        target = targets[int(rng.integers(len(targets)))]
        examples.append(_example(source, target, side, rng))
    return {name: np.stack([each[name] for each in examples]).astype(np.float32) for name in examples[0]}


def _example(source: TextureSample, target: TextureSample, side: int, rng: np.random.Generator) -> Batch:
    own, wanted, usual = comparable(source.texture, target.texture)
    tables = {
        "features": np.moveaxis(noise_features(source.texture), -1, 0),
        "powers": np.stack([own.anatomy, own.noise, own.shared]),
        "wanted": wanted,
        "usual": usual,
    }
    arrays = {name: np.broadcast_to(each, (*each.shape[:-3], *(BANDS,) * 3)) for name, each in tables.items()}
    arrays |= {"fast": source.patch(side, rng), "long": target.patch(side, rng)}
    # The discriminators see slices across the first axis, which should be of any direction.
    turns = 0 if source.is_thick or target.is_thick else int(rng.integers(3))
    turned = {name: np.moveaxis(each, turns - 3, -3) for name, each in arrays.items()}
    return turned | {"limit": np.full((1, 1, 1), sharpening_limit(source.texture))}
