"""CycleGAN (Zhu et al. 2017) between unpaired fast and long scans: the paper's Eq. 3 to 5."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..inference.networks import build_networks
from ..simulate.examples import random_example
from .generator_checks import check_generator, lesion_pattern
from .method import TrainingJob, TrainingMethod, ValidationResult
from .patches import Batch, BatchSource, tissue_patches
from .scans import ScanStore
from .self_supervised import calibration_batch

_ANATOMY_WEIGHT = 300


class Discriminator(nn.Sequential):
    """The paper's Fig. 7: five convolutions, a 1 x 1 layer, and the mean over the slice."""

    def __init__(self, widths: Sequence[int], normalised: bool = True) -> None:
        layers: list[nn.Module] = []
        for index, (before, after) in enumerate(pairwise([1, *widths, 1])):
            layers.append(nn.Conv2d(before, after, 4, stride=2 if index < 3 else 1, padding=1))
            if normalised and 0 < index < len(widths):
                layers.append(nn.InstanceNorm2d(after))
            if index < len(widths):
                layers.append(nn.LeakyReLU(0.2))
        super().__init__(*layers, nn.Conv2d(1, 1, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten(0))


def _unpaired_patches(
    stores: dict[str, ScanStore], sides: Sequence[int], count: int, rng: np.random.Generator
) -> Batch:
    """The two cohorts are drawn from independently, so any pairing goes unused."""
    batch = {name: tissue_patches(store.scans, sides, count, rng) for name, store in stores.items()}
    return {**batch, "lesions": np.stack([lesion_pattern(patch[0], rng)[None] for patch in batch["fast"]])}


class _CycleGan(TrainingMethod):
    needs_fast_scans = True
    summary = "For radiomics: gives a fast scan the noise and texture of a long one."
    trained = "slice"
    """The network that is the generator from fast to long."""
    to_fast: nn.Module
    discriminators: nn.ModuleDict

    def generate(self, images: Tensor, target: str) -> Tensor:
        return (self.networks[self.trained] if target == "long" else self.to_fast)(images)

    def discriminate(self, images: Tensor, domain: str) -> Tensor:
        return self.discriminators[domain](images).float()

    def further_losses(self, batch: dict[str, Tensor], made: dict[str, Tensor]) -> dict[str, Tensor]:
        return {}

    @property
    def _patch_sides(self) -> tuple[int, ...]:
        side = self.settings.patch_size
        return {"volume": (side,) * 3, "stack": (8, side, side), "slice": (side, side)}[self.trained]

    def _patch_source(self, part: str, count: int) -> BatchSource:
        stores = {"fast": getattr(self.job.fast, part), "long": getattr(self.job.reference, part)}
        return partial(_unpaired_patches, stores, self._patch_sides, count)

    def batch_source(self) -> BatchSource:
        return self._patch_source("training", self.settings.batch_size)

    def train_step(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        other = {"fast": "long", "long": "fast"}
        made = {domain: self.generate(batch[other[domain]], domain) for domain in other}
        # With the discriminators frozen here and the generators detached below, one backward pass
        # serves both players, as DDP expects.
        self.discriminators.requires_grad_(False)
        losses: dict[str, Any] = {
            "adversarial": sum(
                (self.discriminate(made[domain], domain) - 1).square().mean() for domain in other
            ),
            "cycle": self.settings.cycle_weight
            * sum(
                functional.l1_loss(self.generate(made[other[domain]], domain), batch[domain])
                for domain in other
            ),
            **self.further_losses(batch, made),
        }
        self.discriminators.requires_grad_(True)
        torch.clear_autocast_cache()  # it holds the frozen copies of the weights
        losses["discriminators"] = 0.5 * sum(
            (self.discriminate(batch[domain], domain) - 1).square().mean()
            + self.discriminate(made[domain].detach(), domain).square().mean()
            for domain in other
        )
        self.backward_and_step(torch.stack([*losses.values()]).sum(), self.optimizers())
        return losses

    @cached_property
    def _validation_batch(self) -> Batch:
        count = self.validation_size(min(64, math.ceil(1.5e6 / math.prod(self._patch_sides))))
        return self._patch_source("validation", count)(np.random.default_rng(self.settings.seed))

    def validate_networks(self) -> ValidationResult:
        def generator(images: Tensor) -> Tensor:
            return torch.cat([self.generate(part, "long") for part in images.split(self.settings.batch_size)])

        return check_generator(
            generator, **{name: self.on_device(part) for name, part in self._validation_batch.items()}
        )


class PaperUnsupervised(_CycleGan):
    """Two of the paper's U-Nets on whole stored slices, with no identity loss."""

    grid = "stored"
    decays = False

    def __init__(self, job: TrainingJob) -> None:
        super().__init__(job)
        self.to_fast = build_networks(self.descriptions)["slice"]
        widths = self.settings.widths[0] * 2 ** np.arange(4)
        self.discriminators = nn.ModuleDict(
            {domain: Discriminator(widths.tolist()) for domain in ("fast", "long")}
        )

    def describe_networks(self) -> dict[str, dict[str, Any]]:
        return {"slice": {"architecture": "paper-unet", "arguments": {"widths": self.settings.widths}}}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.settings.learning_rate, (0.5, 0.999), fused=True)


class Unsupervised(_CycleGan):
    """Both generators start from a denoiser: as it is if it leaves noise, and else as the identity.

    A generator gives x - (1 - e^s) N(x). Adversarial training learns s, the log of the share of noise
    that is kept, and adapts the network N. Discriminators see only fine detail, so they cannot reward a
    change of anatomy.
    """

    def __init__(self, job: TrainingJob) -> None:
        super().__init__(job)
        assert job.start
        self.trained = job.start.network_for(
            thick_slices=any(cohort.training.has_thick_slices for cohort in job.cohorts)
        )
        kept = 1 - float(self.networks[self.trained].gain) or 1.0
        self.log_noise = nn.ParameterDict(
            {"long": torch.tensor(math.log(kept)), "fast": torch.tensor(-math.log(kept))}
        )
        for name, network in self.networks.items():
            network.gain.fill_(1)
            network.requires_grad_(name == self.trained)
        self.to_fast = copy.deepcopy(self.networks[self.trained])
        self.start = copy.deepcopy(self.to_fast).requires_grad_(False)
        self.discriminators = nn.ModuleDict(
            {domain: Discriminator((32, 32), normalised=False) for domain in ("fast", "long")}
        )

    def generate(self, images: Tensor, target: str) -> Tensor:
        denoised = super().generate(images, target)
        return denoised + self.log_noise[target].exp() * (images - denoised)

    def discriminate(self, images: Tensor, domain: str) -> Tensor:
        if self.trained == "stack":
            images = images.transpose(1, 2).flatten(0, 1)
        elif self.trained == "volume":  # every fourth slice, in each of the three directions
            images = torch.cat([images[:, 0].movedim(axis, 1)[:, 1::4].flatten(0, 1) for axis in (1, 2, 3)])[
                :, None
            ]
        detail = images - functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
        return super().discriminate(torch.asinh(20 * detail), domain)

    def further_losses(self, batch: dict[str, Tensor], made: dict[str, Tensor]) -> dict[str, Tensor]:
        """A lesion added to the input must come out whole, and the anatomy must stay as the start saw it.

        Without the second, the cycle loss rewards a slight blur, which is easy to undo and thickens walls.
        """
        lesions = batch["lesions"]
        surviving = self.generate(batch["fast"] + lesions, "long") - made["long"]
        missing = ((surviving - lesions).square() * (lesions != 0)).sum() / (lesions.square().sum() + 1e-6)
        noise = batch["fast"] - self.start(batch["fast"])
        anchor = batch["fast"] - (1 - self.log_noise["long"].exp()) * noise
        drift = (made["long"] - anchor).square().mean() / (noise.square().mean() + 1e-6)
        return {"lesions": 2 * missing, "anatomy": _ANATOMY_WEIGHT * drift}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        rate = self.settings.learning_rate
        groups = [
            {
                "params": [*self.networks[self.trained].parameters(), *self.to_fast.parameters()],
                "lr": rate / 10,
            },
            {"params": self.discriminators.parameters(), "lr": 10 * rate},
            {"params": self.log_noise.parameters(), "lr": 100 * rate},
        ]
        return torch.optim.Adam(groups, betas=(0.5, 0.99), fused=True)

    def exported_weights(self) -> dict[str, Tensor]:
        gain = 1 - self.log_noise["long"].detach().exp()
        return self.networks.state_dict() | {f"{name}.gain": gain for name in self.networks}

    def calibration_batches(self, kind: str) -> list[np.ndarray]:
        rng, scans = np.random.default_rng(self.settings.seed), self.job.reference.validation.scans
        return [
            calibration_batch(random_example(scans, rng, thick=kind != "volume").noisy, kind)
            for _ in range(self.validation_size(24))
        ]
