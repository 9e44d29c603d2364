"""The arms of a study, and everything else that is the same for every person."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..inference.cards import DEFAULT_MODEL
from ..inference.denoiser import Denoiser
from ..io import find_person, name_key
from ..measure.geometry.scans import REFERENCE
from ..provenance import MadeWith, Provenance

INPUT, MATCHED, MIX, BLUR = "input", "matched", "mix", "Gaussian blur"
SELF_SUPERVISED, UNSUPERVISED = DEFAULT_MODEL, "unsupervised"
MIX_STRENGTH = 0.67
"""It leaves a third of the noise, which is about what a long scan has. A CycleGAN must beat that."""
_BUILT_IN = (INPUT, REFERENCE, SELF_SUPERVISED, UNSUPERVISED, MATCHED, MIX, BLUR)

Blends = dict[str, tuple[str, float]]
"""By the arm's name, a model's name and a strength."""


@dataclass(frozen=True)
class StudyPlan:
    """What is done to every person."""

    models: dict[str, Denoiser]
    blends: Blends
    compared: tuple[str, ...]
    has_reference: bool
    squares: int
    radiomics_settings: dict[str, Any] | None
    seed: int
    device: str
    versions: dict[str, str]
    reading_folder: Path
    read_arms: tuple[str, ...]
    """Those whose blinded volumes are written into `reading_folder`."""

    @property
    def methods(self) -> list[str]:
        return method_names(self.models, self.blends, self.compared, self.has_reference)

    @property
    def model_of(self) -> dict[str, str]:
        """By method, the model that it uses. Methods without a network are absent."""
        blended = {name: model for name, (model, _) in self.blends.items()}
        uses = {name: name for name in self.models} | blended | {MATCHED: SELF_SUPERVISED}
        return {method: uses[method] for method in self.methods if method in uses}

    @property
    def made_with(self) -> MadeWith:
        cards = {method: self.models[model].card for method, model in self.model_of.items()}
        strengths = dict.fromkeys(self.models, 1.0) | {name: each[1] for name, each in self.blends.items()}
        return MadeWith(
            {
                method: Provenance(
                    model=card.name,
                    weights=card.short_checksum,
                    strength=strengths.get(method),
                    is_matched=method == MATCHED,
                )
                for method, card in cards.items()
            }
        )


def method_names(
    models: Iterable[str], blends: Blends, compared: Iterable[str], has_reference: bool
) -> list[str]:
    """In the order of the report, with the baselines last."""
    names = [
        INPUT,
        REFERENCE,
        *models,
        *(name for name in blends if name != MIX),
        *compared,
        MATCHED,
        MIX,
        BLUR,
    ]
    return [name for name in names if has_reference or name not in (REFERENCE, MATCHED)]


def load_models(own: Iterable[str | Path], device: str) -> dict[str, Denoiser]:
    """The shipped models and then the user's, each once. A name that is shared gets the checksum."""
    models = {name: Denoiser(name, device) for name in (SELF_SUPERVISED, UNSUPERVISED)}
    loaded = (Denoiser(model, device) for model in own)
    distinct = {(each.card.name, each.card.short_checksum): each for each in loaded}
    uses = Counter([*_BUILT_IN, *(name for name, _ in distinct)])
    for (name, weights), denoiser in distinct.items():
        if name not in models or models[name].card.short_checksum != weights:
            models[name if uses[name] == 1 else f"{name} {weights}"] = denoiser
    return models


def choose_arms(
    read: Iterable[str], models: Mapping[str, Denoiser], compared: Iterable[str], has_reference: bool
) -> tuple[Blends, tuple[str, ...]]:
    """The arms at a strength below 1, and those that readers get. `read` has "ARM" or "MODEL:STRENGTH"."""
    blends: Blends = {MIX: (SELF_SUPERVISED, MIX_STRENGTH)}
    whole, chosen = method_names(models, blends, compared, has_reference), []
    for text in read:
        name, _, number = text.rpartition(":")
        if arm := find_person(whole, text):
            chosen.append(arm)
        elif model := find_person(models, name):
            strength = _strength(number, text)
            chosen.append(arm := model if strength == 1 else f"{model} at {100 * strength:g}%")
            blends |= {} if strength == 1 else {arm: (model, strength)}
        else:
            raise InputError(
                f"There is no arm {text!r} to read. Give one of {', '.join(whole)}; "
                f"or a model with a strength, as in {SELF_SUPERVISED}:0.5."
            )
    taken = list(map(name_key, (*_BUILT_IN, *models, *blends, "")))
    for name in compared:
        if name_key(name) in taken:
            raise InputError(
                f"The name {name!r} is empty or taken. Give each compared folder a name of its own."
            )
        taken.append(name_key(name))
    return blends, tuple(dict.fromkeys(chosen or whole))


def _strength(number: str, text: str) -> float:
    try:
        strength = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        strength = 0
    if not 0 < strength <= 1:
        raise InputError(f"The strength in {text!r} must be above 0 and at most 1, as in 0.5 or 50%.")
    return round(strength, 6)
