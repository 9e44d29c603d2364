"""The methods that a study compares, and how each is applied to a person's scan."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from ..inference.cards import DEFAULT_MODEL
from ..inference.denoiser import Denoiser
from ..measure.geometry.scans import REFERENCE
from ..numerics.missing import fill_bad_voxels, restore_special_voxels
from ..volume import Volume

INPUT, MATCHED, BLUR = "input", "matched", "Gaussian blur"
SELF_SUPERVISED, UNSUPERVISED = DEFAULT_MODEL, "unsupervised"
BLUR_VOXELS = 0.75
"""The blur's sigma, in the finest acquired voxels: 0.3 mm for the paper's scans."""


def load_models(own: Iterable[str | Path], device: str) -> dict[str, Denoiser]:
    """The shipped models and then the user's, each once. A name that is shared gets the checksum."""
    models = {name: Denoiser(name, device) for name in (SELF_SUPERVISED, UNSUPERVISED)}
    loaded = (Denoiser(model, device) for model in own)
    distinct = {(each.card.name, each.card.short_checksum): each for each in loaded}
    uses = Counter([*method_names(models), *(name for name, _ in distinct)])
    for (name, weights), denoiser in distinct.items():
        if name not in models or models[name].card.short_checksum != weights:
            models[name if uses[name] == 1 else f"{name} {weights}"] = denoiser
    return models


def method_names(models: Iterable[str]) -> list[str]:
    """In the order of the report."""
    return [INPUT, REFERENCE, *models, MATCHED, BLUR]


@dataclass(frozen=True)
class ComparedMethods:
    """Everything that is applied to one person's fast scan, or to a piece of it."""

    models: dict[str, Denoiser]
    """Those that were not trained on this person."""
    reference: Volume
    clean_reference: Volume
    blur_mm: float

    def apply(self, scan: Volume) -> dict[str, Volume]:
        """Each method's result for this scan, by the method's name."""
        results = {name: denoiser(scan) for name, denoiser in self.models.items()}
        if denoiser := self.models.get(SELF_SUPERVISED):
            results[MATCHED] = denoiser(scan, match=self.reference)
        sigmas = self.blur_mm / np.array(scan.spacing[::-1])
        blurred = ndimage.gaussian_filter(fill_bad_voxels(scan.voxels), sigmas, output=np.float32, truncate=3)
        restore_special_voxels(blurred, scan.voxels)
        return results | {BLUR: scan.with_voxels(blurred)}
