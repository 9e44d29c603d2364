"""What this computer remembers. It is not in the scene, since a scene may travel to another reader."""

from collections.abc import Iterator
from contextlib import contextmanager

import qt

from VesselWallDenoiseLib.inference.cards import DEFAULT_MODEL

# At 100% the default model looks waxy. At 75% it looks like a long scan.
DEFAULT_MODELS_STRENGTH = 0.75

_MODEL_FOLDER = "VesselWallDenoise/ModelFolder"
_STRENGTH = "VesselWallDenoise/Strength/{model}"


def modelFolder() -> str:
    return qt.QSettings().value(_MODEL_FOLDER) or ""


def setModelFolder(folder: str) -> None:
    qt.QSettings().setValue(_MODEL_FOLDER, folder)


def openingStrength(model: str) -> float:
    """The strength, from 0 to 1, at which a new result of this model is shown."""
    stored = qt.QSettings().value(_STRENGTH.format(model=model))
    return float(stored or (DEFAULT_MODELS_STRENGTH if model == DEFAULT_MODEL else 1))


def setOpeningStrength(model: str, strength: float) -> None:
    if strength:  # 0% is a look at the original, and the next result must not open as that
        qt.QSettings().setValue(_STRENGTH.format(model=model), str(strength))


@contextmanager
def setAside() -> Iterator[None]:
    """For the self-test, which must neither depend on the reader's strength nor change it."""
    name = _STRENGTH.format(model=DEFAULT_MODEL)
    stored = qt.QSettings().value(name)
    qt.QSettings().setValue(name, "")
    try:
        yield
    finally:
        qt.QSettings().setValue(name, stored or "")
