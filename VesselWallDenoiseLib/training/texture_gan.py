"""Our CycleGAN: a frozen denoiser splits each scan into anatomy and noise, and the generators filter both."""

from functools import partial
from itertools import pairwise

import numpy as np
import torch
from scipy import fft
from torch import Tensor, nn
from torch.nn import functional

from ..inference.cards import GENERATOR_FILE
from ..inference.denoiser import Denoiser
from ..inference.generator import FEATURES, layers_file, noise_features, predicted_gains
from ..inference.matching import comparable, cost
from ..inference.texture import Gains, Texture, interpolation, power, with_texture
from ..io import read_volume
from .generator_checks import check_generator, lesion_pattern
from .method import TrainingJob, ValidationResult
from .patches import BatchSource
from .texture_samples import alike, read_samples, unpaired_batch
from .unsupervised import DOMAINS, CycleGan, Discriminator

_WIDTH = 32
_LEAST_SPECTRUM_WEIGHT = 0.02
_BLOTCH_WEIGHT = 2.0
_COARSE = 0.4
"""Of the Nyquist frequency."""
_CHECKED_SIDE = 32
_NEAR_ENOUGH = 0.15
"""The log of the grain's ratio. One person's long scan differs as much from the next one's."""


def _perceptron() -> nn.ParameterList:
    """It starts with every band alike: a little sharpening, and a third of the noise."""
    layers = [
        torch.randn(before + 1, after) / before**0.5
        for before, after in pairwise((FEATURES, _WIDTH, _WIDTH, 2))
    ]
    layers[-1].zero_()[-1] = torch.tensor([-1.5, -0.7])
    return nn.ParameterList(layers)


class Unsupervised(CycleGan):
    """Learns how much to sharpen each band, and how much of its noise to keep, for each kind of noise.

    The generator back to a fast scan divides by its gains. It is told the noise of a random fast scan, since
    a long scan does not say which kind it should get. Discriminators see only fine detail, so they cannot
    reward a change of anatomy. Further losses compare power spectra, and hold down the coarse noise that
    would look like spots.
    """

    begins_as_its_start = False

    def __init__(self, job: TrainingJob) -> None:
        super().__init__(job)
        assert job.start
        assert job.fast
        self._denoiser = Denoiser(job.start.folder, "cpu")
        self._training, self._validation = (
            [
                read_samples(getattr(cohort, part).paths, self._denoiser)
                for cohort in (job.fast, job.reference)
            ]
            for part in ("training", "validation")
        )
        self._checked_scan = self._denoiser.to_working_grid(read_volume(job.fast.validation.paths[0]))
        self.networks = _perceptron()
        self.to_fast = _perceptron()
        self.discriminators = nn.ModuleDict(
            {domain: Discriminator((32, 32), normalised=False) for domain in DOMAINS}
        )
        side = self.settings.patch_size
        self.cosines = nn.Buffer(torch.tensor(fft.dct(np.eye(side), axis=0, norm="ortho")).float())
        self.from_bands = nn.Buffer(torch.tensor(interpolation(np.arange(side) / side)))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.settings.learning_rate, (0.5, 0.99), fused=True)

    def batch_source(self) -> BatchSource:
        fast, long = self._training
        return partial(unpaired_batch, fast, long, self.settings.patch_size, self.settings.batch_size)

    def train_step(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        with torch.autocast(self.device.type, enabled=False):
            features = batch["features"].movedim(1, -1)
            gains = predicted_gains(self.networks, features)
            filters = {
                "long": torch.stack(gains, 1),
                "fast": 1 / torch.stack(predicted_gains(self.to_fast, features), 1).clamp(min=0.05),
            }
            made = {
                domain: self._filtered(batch[other], filters[domain]) for domain, other in DOMAINS.items()
            }
            cycled = {
                domain: self._filtered(made[other], filters[domain]) for domain, other in DOMAINS.items()
            }
            anatomy, limit = batch["fast"][:, 0], batch["limit"]
            sharpened = made["long"][:, 0].clamp(anatomy - limit, anatomy + limit)
            made["long"] = torch.stack([sharpened, made["long"][:, 1]], 1)
            further = _spectrum_losses(batch, gains)
        real, made, cycled = (
            {domain: each[domain].sum(1) for domain in DOMAINS} for each in (batch, made, cycled)
        )
        return self.adversarial_step(real, made, cycled, **further)

    def _filtered(self, cubes: Tensor, gains: Tensor) -> Tensor:
        spectra = _along_each_axis(self.cosines, cubes) * _along_each_axis(self.from_bands, gains)
        return _along_each_axis(self.cosines.T, spectra)

    def discriminate(self, images: Tensor, domain: str) -> Tensor:
        slices = images[:, 2::4].flatten(0, 1)[:, None]
        detail = slices - functional.avg_pool2d(slices, 3, 1, 1, count_include_pad=False)
        return super().discriminate(torch.asinh(20 * detail), domain)

    def validate_networks(self) -> ValidationResult:
        """The latest weights win, among those that leave about as much grain as long scans have."""
        layers = [each.detach().cpu().numpy() for each in self.networks]
        fast, long = self._validation
        all_gains = [predicted_gains(layers, noise_features(each.texture)) for each in fast]
        grains = [
            np.mean([_log_grain(sample.texture, gains, each.texture) for each in alike(sample, long)])
            for sample, gains in zip(fast, all_gains, strict=True)
        ]
        result = self._check_first_scan(all_gains[0])
        figures = result.figures | {"noise_over_long_scans": float(np.exp(np.mean(grains)))}
        return result._replace(
            score=0.01 * self.record["progress"] - max(float(np.abs(grains).mean()), _NEAR_ENOUGH),
            figures=figures,
            words=f"leaves {figures['noise_over_long_scans']:.2f} times the fine grain of the long scans, "
            f"and keeps {figures['lesion_retention']:.0%} of an inserted lesion",
        )

    def _check_first_scan(self, gains: Gains) -> ValidationResult:
        """Its pieces go through the denoiser and the filters, as a user's scan does."""
        rng, (fast, long) = np.random.default_rng(self.settings.seed), self._validation

        def generator(images: Tensor) -> Tensor:
            made = [
                with_texture(
                    cube, self._denoiser.without_noise(cube, self._checked_scan), fast[0].texture, gains
                )
                for cube in images[:, 0].numpy()
            ]
            return torch.tensor(np.stack(made))[:, None]

        cubes = unpaired_batch(fast[:1], long, _CHECKED_SIDE, self.validation_size(8), rng)
        noisy, quiet = (cubes[domain].sum(1) for domain in DOMAINS)
        lesions = np.stack([lesion_pattern(cube, rng) for cube in noisy])
        return check_generator(generator, *(torch.tensor(each)[:, None] for each in (noisy, quiet, lesions)))

    def added_files(self, weights: dict[str, Tensor]) -> dict[str, bytes]:
        return {GENERATOR_FILE: layers_file([layer.numpy() for layer in weights.values()])}


def _along_each_axis(matrix: Tensor, cubes: Tensor) -> Tensor:
    for _ in range(3):
        cubes = (cubes @ matrix.T).movedim(-1, -3)
    return cubes


def _spectrum_losses(batch: dict[str, Tensor], gains: Gains) -> dict[str, Tensor]:
    """What `matching_gains` makes least, and any coarse noise beyond a long scan's.

    Power is mostly that of strong edges, and misses the faint detail that compressed sensing loses. So it
    counts for little where the noise is patchy, and the discriminator decides.
    """
    frequency, patchiness = batch["features"][:, 0], batch["features"][:, 1]
    anatomy, noise, shared = batch["powers"].unbind(1)
    found = power(anatomy, noise, shared, Gains(*(each[:, None] for each in gains)))
    error = (found / batch["wanted"]).log().square().sum(1) + cost(gains, batch["usual"])
    blotches = (gains.noise / batch["usual"] - 1).relu().square() * (frequency < _COARSE)
    return {
        "spectrum": (error * (1 - patchiness).clamp(min=_LEAST_SPECTRUM_WEIGHT)).mean(),
        "blotches": _BLOTCH_WEIGHT * blotches.mean(),
    }


def _log_grain(fast: Texture, gains: Gains, long: Texture) -> float:
    """The log of the result's amplitude over the long scan's, in the fine bands of flat tissue."""
    _, wanted, _ = comparable(fast, long)
    found = power(fast.anatomy, fast.noise, fast.shared, gains)[0]
    fine = fast.frequencies > _COARSE
    return float(np.log(found[fine].mean() / np.broadcast_to(wanted[0], found.shape)[fine].mean()) / 2)
