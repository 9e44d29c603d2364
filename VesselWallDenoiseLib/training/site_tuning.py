"""The self-supervised method at one site, under the noise that its fast scans have.

With no long scans, the anatomy is what a model makes of the fast scans: one round of iterative data
refinement (Zhang et al., CVPR 2022). A second run from the first one's model is a second round.
"""

import numpy as np
from torch import Tensor

from .method import TrainingJob
from .patches import BatchSource
from .scan_noise import ScanNoise
from .scans import ScanStore
from .self_supervised import SelfSupervised
from .site_examples import SitePool, SiteSource, site_block, with_noise

_BLOCKS_KEPT = 160
_VALIDATION_EXAMPLES = 12
_CHANCE_GAIN_DB = 0.25
"""Validation draws its noise as training does, so it shows about this gain where real scans show none."""


class SiteTuning(SelfSupervised):
    """Of a starting model, only the networks that the site's fast scans need are trained."""

    def __init__(self, job: TrainingJob) -> None:
        super().__init__(job)
        assert job.fast
        self._noises = self._by_network(job.fast.training)
        self.validation_noises = self._noises | self._by_network(job.fast.validation)
        for kind in [*self.networks]:
            if kind in self._noises:
                self.pools[kind] = SitePool(_BLOCKS_KEPT, kind == "volume", self._noises[kind])
            elif job.start:
                del self.networks[kind]

    def _by_network(self, store: ScanStore) -> dict[str, list[ScanNoise]]:
        found = {
            kind: [noise for noise in store.noises if noise.is_thick == (kind != "volume")]
            for kind in self.networks
        }
        return {kind: noises for kind, noises in found.items() if noises}

    def batch_source(self) -> BatchSource:
        return SiteSource(super().batch_source(), self.job.reference.training, self._noises)

    def train_step(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        for kind, pool in self.pools.items():
            if isinstance(pool, SitePool) and f"site {kind}" in batch:
                pool.blocks.add(batch[f"site {kind}"])
        return super().train_step(batch)

    def make_validation_examples(self, kind: str, rng: np.random.Generator) -> np.ndarray:
        if not (noises := self.validation_noises.get(kind)):
            return super().make_validation_examples(kind, rng)
        scans, count = self.job.reference.validation.scans, self.validation_size(_VALIDATION_EXAMPLES)
        return np.stack(
            [with_noise(site_block(scans, noises, "own", rng), noises, rng) for _ in range(count)]
        )

    def trusted_share(self) -> float:
        gain = (self.record["best"]["score"] - self.record["start"]["score"]) / len(self.networks)
        return 1 - _CHANCE_GAIN_DB / gain if gain > _CHANCE_GAIN_DB else 0.0
