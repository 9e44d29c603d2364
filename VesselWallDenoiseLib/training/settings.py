"""What a training run is told: a preset, changed by a TOML file, checked before any work starts."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..errors import TrainingError

METHODS = ("self-supervised", "unsupervised", "wang")
PRESETS = ("default", "paper")

Count = Annotated[int, Field(strict=True, gt=0)]
Amount = Annotated[float, Field(strict=True, gt=0, allow_inf_nan=False)]
Index = Annotated[int, Field(strict=True, ge=0)]


class TrainingSettings(BaseModel):
    """See docs/reference/training.md. The run ends at the first of `minutes`, `steps` and `epochs`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    minutes: Amount | None = None
    steps: Count | None = None
    epochs: Count | None = None
    seed: Index = 0
    batch_size: Count = 5
    patch_size: Count = 32
    learning_rate: Amount = 0.012
    widths: tuple[Count, ...] = (64, 128, 128)
    blocks: tuple[Count, ...] = (3, 3, 2)
    noise_range: tuple[Amount, Amount] = (0.25, 0.35)
    acceleration: Annotated[Amount, Field(ge=1)] = 5.8
    cycle_weight: Amount = 10.0
    validation: tuple[str, ...] | None = None
    test: tuple[str, ...] | None = None
    validations: Count = 10
    checkpoint_minutes: Amount = 2.0
    memory_gb: Amount = 4.0
    workers: Index | None = None
    accelerator: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    devices: Count = 1
    nodes: Count = 1
    precision: Literal["auto", "32-true", "bf16-mixed"] = "auto"


_PAPER = {"epochs": 200, "learning_rate": 0.002, "widths": (64, 128, 256, 512, 1024)}
_WANG = {"batch_size": 8, "patch_size": 48, "learning_rate": 0.001, "widths": (64, 32)}
_TEXTURE_GAN = {"minutes": 3, "batch_size": 8, "patch_size": 16, "learning_rate": 0.003, "cycle_weight": 0.5}
_PRESETS: dict[tuple[str, str], dict[str, Any]] = {
    ("self-supervised", "default"): {"minutes": 60},
    ("self-supervised", "paper"): {**_PAPER, "batch_size": 4, "patch_size": 256},
    ("unsupervised", "default"): _TEXTURE_GAN,
    ("unsupervised", "paper"): {**_PAPER, "batch_size": 1, "patch_size": 640},
    ("wang", "default"): {**_WANG, "minutes": 15},
    ("wang", "paper"): {**_WANG, "epochs": 200},
}
_FINE_TUNING = {"minutes": 5, "learning_rate": 0.002, "batch_size": 4, "validations": 2}
_MINUTES_WITHOUT_LONG_SCANS = 2


def read_settings(
    method: str,
    preset: str,
    file: Path | None,
    *,
    minutes: float | None,
    fine_tuning: bool,
    has_long_scans: bool = True,
) -> TrainingSettings:
    """The preset of a method, changed by the TOML `file` and then by `minutes`."""
    if (method, preset) not in _PRESETS:
        raise TrainingError(f"The methods are {', '.join(METHODS)}, and the presets {', '.join(PRESETS)}.")
    defaults = _PRESETS[method, preset]
    if fine_tuning and (method, preset) == ("self-supervised", "default"):
        defaults = _FINE_TUNING | ({} if has_long_scans else {"minutes": _MINUTES_WITHOUT_LONG_SCANS})
    try:
        changes = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file else {}
    except (OSError, ValueError) as error:
        raise TrainingError(
            f"Cannot read the settings in {file}: {error}. Give a UTF-8 TOML file."
        ) from error
    if minutes is not None:
        changes["minutes"] = minutes
    if changes.keys() & {"steps", "epochs"}:
        defaults = {**defaults, "minutes": None, "epochs": None}
    # A network of two levels needs only one of these two settings.
    for given, other in (("widths", "blocks"), ("blocks", "widths")):
        if other not in defaults | changes and isinstance(changes.get(given), list):
            changes[other] = TrainingSettings.model_fields[other].default[: len(changes[given])]
    try:
        settings = TrainingSettings(**defaults | changes)
    except ValidationError as error:
        raise TrainingError(_explained(error, changes)) from None
    _check_together(settings, method, preset)
    return settings


def _explained(error: ValidationError, changes: dict[str, Any]) -> str:
    first, names = error.errors()[0], TrainingSettings.model_fields
    if (name := str(first["loc"][0])) in names:
        wanted = first["msg"].replace("Input", "It").replace("a valid tuple", "a list")
        return f"The setting {name} is {changes[name]!r}. {wanted}."
    likely = difflib.get_close_matches(name, names, 1)
    advice = f"Did you mean {likely[0]}?" if likely else f"The settings are {', '.join(names)}."
    return f"There is no setting {name!r}. {advice}"


def _check_together(settings: TrainingSettings, method: str, preset: str) -> None:
    levels = len(settings.widths)
    rules = {"noise_range is [lowest, highest]": settings.noise_range[0] <= settings.noise_range[1]}
    if method == "wang":
        rules["widths has two entries"] = levels == 2
    elif preset == "paper":
        rules["widths has 2 to 5 entries"] = 2 <= levels <= 5
        rules["patch_size is a multiple of 16, from 32"] = (
            settings.patch_size % 16 == 0 and settings.patch_size > 16
        )
    else:
        rules["widths and blocks have 2 or 3 entries each"] = levels == len(settings.blocks) in (2, 3)
        rules["widths are at least 8"] = min(settings.widths, default=0) >= 8
        rules["patch_size is 16, 24, 32, 40 or 48"] = settings.patch_size in (16, 24, 32, 40, 48)
    for rule, holds in rules.items():
        if not holds:
            raise TrainingError(f"The settings do not suit {method}. Change them so that {rule}.")
