"""CycleGAN (Zhu et al. 2017) between unpaired fast and long scans: the paper's Eq. 3 to 5."""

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
from .generator_checks import check_generator, lesion_pattern
from .method import TrainingJob, TrainingMethod, ValidationResult
from .patches import Batch, BatchSource, tissue_patches
from .scans import ScanStore

DOMAINS = {"fast": "long", "long": "fast"}
"""Each kind of scan, and the other kind."""
Images = dict[str, Tensor]
"""A batch of each domain."""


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


class CycleGan(TrainingMethod):
    needs_fast_scans = True
    summary = "For radiomics: gives a fast scan the sharpness and noise of a long one."
    discriminators: nn.ModuleDict

    def discriminate(self, images: Tensor, domain: str) -> Tensor:
        return self.discriminators[domain](images).float()

    def adversarial_step(
        self, real: Images, made: Images, cycled: Images, **further: Tensor
    ) -> dict[str, Tensor]:
        """`made` was generated from the other domain, and `cycled` went there and back."""
        # With the discriminators frozen here and the generators detached below, one backward pass
        # serves both players, as DDP expects.
        self.discriminators.requires_grad_(False)
        losses: dict[str, Any] = {
            "adversarial": sum(
                (self.discriminate(made[domain], domain) - 1).square().mean() for domain in DOMAINS
            ),
            "cycle": self.settings.cycle_weight
            * sum(functional.l1_loss(cycled[domain], real[domain]) for domain in DOMAINS),
            **further,
        }
        self.discriminators.requires_grad_(True)
        torch.clear_autocast_cache()  # it holds the frozen copies of the weights
        losses["discriminators"] = 0.5 * sum(
            (self.discriminate(real[domain], domain) - 1).square().mean()
            + self.discriminate(made[domain].detach(), domain).square().mean()
            for domain in DOMAINS
        )
        self.backward_and_step(torch.stack([*losses.values()]).sum(), self.optimizers())
        return losses


def _unpaired_slices(stores: dict[str, ScanStore], side: int, count: int, rng: np.random.Generator) -> Batch:
    """The two cohorts are drawn from independently, so any pairing goes unused."""
    return {name: tissue_patches(store.scans, (side, side), count, rng) for name, store in stores.items()}


class PaperUnsupervised(CycleGan):
    """Two of the paper's U-Nets on whole stored slices, with no identity loss."""

    grid = "stored"
    decays = False

    def __init__(self, job: TrainingJob) -> None:
        super().__init__(job)
        self.to_fast = build_networks(self.descriptions)["slice"]
        widths = self.settings.widths[0] * 2 ** np.arange(4)
        self.discriminators = nn.ModuleDict({domain: Discriminator(widths.tolist()) for domain in DOMAINS})

    def describe_networks(self) -> dict[str, dict[str, Any]]:
        return {"slice": {"architecture": "paper-unet", "arguments": {"widths": self.settings.widths}}}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.settings.learning_rate, (0.5, 0.999), fused=True)

    def _slice_source(self, part: str, count: int) -> BatchSource:
        stores = {"fast": getattr(self.job.fast, part), "long": getattr(self.job.reference, part)}
        return partial(_unpaired_slices, stores, self.settings.patch_size, count)

    def batch_source(self) -> BatchSource:
        return self._slice_source("training", self.settings.batch_size)

    def train_step(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        generators = {"long": self.networks["slice"], "fast": self.to_fast}
        made = {domain: generators[domain](batch[other]) for domain, other in DOMAINS.items()}
        cycled = {domain: generators[domain](made[other]) for domain, other in DOMAINS.items()}
        return self.adversarial_step(batch, made, cycled)

    @cached_property
    def _validation_batch(self) -> Batch:
        count = self.validation_size(min(64, math.ceil(1.5e6 / self.settings.patch_size**2)))
        rng = np.random.default_rng(self.settings.seed)
        batch = self._slice_source("validation", count)(rng)
        return batch | {"lesions": np.stack([lesion_pattern(patch[0], rng)[None] for patch in batch["fast"]])}

    def validate_networks(self) -> ValidationResult:
        def generator(images: Tensor) -> Tensor:
            return torch.cat(
                [self.networks["slice"](part) for part in images.split(self.settings.batch_size)]
            )

        return check_generator(
            generator, **{name: self.on_device(part) for name, part in self._validation_batch.items()}
        )
