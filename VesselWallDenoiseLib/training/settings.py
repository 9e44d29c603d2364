"""What a training run is told: a preset, changed by a TOML file, checked before any work starts."""

import difflib
import math
import tomllib
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from ..errors import TrainingError

METHODS = ("self-supervised", "unsupervised", "wang")
PRESETS = ("default", "paper")


@dataclass(frozen=True)
class Settings:
    """docs/training.md explains each. The run ends at the first of `minutes`, `steps` and `epochs`."""

    minutes: float | None = None
    steps: int | None = None
    epochs: int | None = None
    seed: int = 0
    batch_size: int = 5
    patch_size: int = 32
    learning_rate: float = 0.012
    widths: tuple[int, ...] = (64, 128)
    blocks: tuple[int, ...] = (3, 4)
    noise_range: tuple[float, ...] = (0.25, 0.35)
    acceleration: float = 5.8
    cycle_weight: float = 10.0
    validation: tuple[str, ...] | None = None
    test: tuple[str, ...] | None = None
    validations: int = 10
    checkpoint_minutes: float = 2.0
    memory_gb: float = 4.0
    accelerator: str = "auto"
    devices: int = 1
    nodes: int = 1
    precision: str = "auto"


_PAPER = Settings(epochs=200, learning_rate=0.002, widths=(64, 128, 256, 512, 1024))
_WANG = Settings(batch_size=8, patch_size=48, learning_rate=0.001, widths=(64, 32))
_DEFAULTS = {
    ("self-supervised", "default"): Settings(minutes=60),
    ("self-supervised", "paper"): replace(_PAPER, batch_size=4, patch_size=256),
    ("unsupervised", "default"): Settings(minutes=15, batch_size=2, learning_rate=0.0002),
    ("unsupervised", "paper"): replace(_PAPER, batch_size=1, patch_size=640),
    ("wang", "default"): replace(_WANG, minutes=15),
    ("wang", "paper"): replace(_WANG, epochs=200),
}
_FINE_TUNING = Settings(minutes=5, learning_rate=0.002)
_CHOICES = {
    "accelerator": ("auto", "cpu", "cuda", "mps"),
    "precision": ("auto", "32-true", "bf16-mixed"),
}


def read_settings(
    method: str, preset: str, file: Path | None, *, minutes: float | None, fine_tuning: bool
) -> Settings:
    if (method, preset) not in _DEFAULTS:
        raise TrainingError(f"The methods are {', '.join(METHODS)}, and the presets {', '.join(PRESETS)}.")
    defaults = _DEFAULTS[method, preset]
    if fine_tuning and (method, preset) == ("self-supervised", "default"):
        defaults = _FINE_TUNING
    try:
        changes = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file else {}
    except (OSError, ValueError) as error:
        raise TrainingError(
            f"Cannot read the settings in {file}: {error}. Give a UTF-8 TOML file."
        ) from error
    if minutes is not None:
        changes["minutes"] = minutes
    if changes.keys() & {"steps", "epochs"}:
        defaults = replace(defaults, minutes=None, epochs=None)
    settings = replace(defaults, **{name: _checked(name, value) for name, value in changes.items()})
    _check_together(settings, method, preset)
    return settings


def _checked(name: str, value: Any) -> Any:
    kinds = {field.name: str(field.type) for field in fields(Settings)}
    if name not in kinds:
        likely = difflib.get_close_matches(name, kinds, 1)
        advice = f"Did you mean {likely[0]}?" if likely else f"The settings are {', '.join(kinds)}."
        raise TrainingError(f"There is no setting {name!r}. {advice}")
    many = kinds[name].startswith("tuple")
    values = value if many and isinstance(value, list) else [value]
    if name in _CHOICES:
        wanted, fits = f"one of {', '.join(_CHOICES[name])}", value in _CHOICES[name]
    elif "str" in kinds[name]:
        wanted, fits = "a name", all(isinstance(each, str) for each in values)
    else:
        whole = "int" in kinds[name]
        wanted = "a whole number above 0" if whole else "a number above 0"
        types, floor = (int,) if whole else (int, float), -1 if name == "seed" else 0
        fits = bool(values) and all(type(each) in types and floor < each < math.inf for each in values)
    if not fits or many != isinstance(value, list):
        raise TrainingError(f"The setting {name} is {value!r}. Give {'a list, each ' * many}{wanted}.")
    return tuple(value) if many else value


def _check_together(settings: Settings, method: str, preset: str) -> None:
    levels = len(settings.widths)
    rules = {
        "noise_range is [lowest, highest]": len(settings.noise_range) == 2
        and settings.noise_range[0] <= settings.noise_range[1],
        "acceleration is at least 1": settings.acceleration >= 1,
    }
    if method == "wang":
        rules["widths has two entries"] = levels == 2
    elif preset == "paper":
        rules["widths has 2 to 5 entries"] = 2 <= levels <= 5
        rules["patch_size is a multiple of 16, from 32"] = (
            settings.patch_size % 16 == 0 and settings.patch_size > 16
        )
    else:
        rules["widths and blocks have 2 or 3 entries each"] = levels == len(settings.blocks) in (2, 3)
        rules["widths are at least 8"] = min(settings.widths) >= 8
        rules["patch_size is 16, 24, 32 or 40"] = settings.patch_size in (16, 24, 32, 40)
    for rule, holds in rules.items():
        if not holds:
            raise TrainingError(f"The settings do not suit {method}. Change them so that {rule}.")
