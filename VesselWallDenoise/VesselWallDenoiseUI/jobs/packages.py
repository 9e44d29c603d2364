"""The first-run install: only what is missing, and nothing of Slicer's replaced."""

import importlib
import importlib.metadata
import importlib.util
from collections.abc import Generator, Mapping
from pathlib import Path

import slicer
from packaging.requirements import InvalidRequirement, Requirement
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import MissingPackageError
from VesselWallDenoiseLib.inference.cards import ModelCard

from .PythonProcess import PythonProcess

# What to import, and what to ask pip for if that cannot be found.
FOR_DENOISING = {"onnxruntime": "onnxruntime>=1.23"}
FOR_WANG_MODELS = {"pywt": "PyWavelets>=1.5"}
FOR_REPORTS = {"matplotlib": "matplotlib>=3.8", "jinja2": "Jinja2>=3.1"}


def forModel(card: ModelCard) -> dict[str, str]:
    return FOR_DENOISING | (FOR_WANG_MODELS if card.reconstruction else {})


def importScipy() -> Generator[None, None, None]:
    """Load, a piece at a time, what the first measurement would otherwise load in one long freeze."""
    for part in (
        "special",
        "ndimage",
        "linalg",
        "sparse",
        "sparse.linalg",
        "spatial",
        "fft",
        "optimize",
        "interpolate",
    ):
        importlib.import_module(f"scipy.{part}")
        yield


def isInstalled(module: str) -> bool:
    """Looks without importing: ONNX Runtime and PyRadiomics load only in the worker."""
    importlib.invalidate_caches()
    return importlib.util.find_spec(module) is not None


def missing(needs: Mapping[str, str]) -> list[str]:
    return [requirement for module, requirement in needs.items() if not isInstalled(module)]


def install(requirements: list[str]) -> PythonProcess:
    """Ask the user, and start pip."""
    if not _askToInstall(requirements):
        message = _("Nothing was installed. This step needs {packages}.")
        raise MissingPackageError(message.format(packages=", ".join(requirements)))
    return PythonProcess(_pipArguments(requirements))


def _askToInstall(requirements: list[str]) -> bool:
    if slicer.app.testingEnabled():  # Slicer then skips the question, and its answer counts as Cancel
        return True
    question = _(
        "This step needs {packages}. Download and install it into Slicer now?\n\n"
        "This happens once. Slicer's own packages stay as they are, and no image leaves this computer."
    )
    return slicer.util.confirmOkCancelDisplay(question.format(packages=", ".join(requirements)))


def _pipArguments(requirements: list[str]) -> list[str]:
    """Every installed package is pinned, so pip fails before it would replace one."""
    pins = Path(slicer.app.temporaryPath) / "VesselWallDenoise-constraints.txt"
    pins.write_text("\n".join(_installedPins()), encoding="utf-8")
    options = ["--only-binary=:all:", "--no-input", "--disable-pip-version-check", "--retries=1"]
    return ["-m", "pip", "install", *options, "--constraint", str(pins), *requirements]


def _installedPins() -> list[str]:
    pins: dict[str, str] = {}
    for package in importlib.metadata.distributions():
        try:
            pin = Requirement(f"{package.name}=={package.version}")
        except InvalidRequirement:  # the remains of a broken install
            continue
        pins.setdefault(pin.name.lower(), str(pin))  # the first on the path is the one in use
    return list(pins.values())


def installFailure(requirements: list[str], cause: str) -> str:
    return _(
        "Could not install {packages}: {cause}\nWithout a network, download its wheel files on another "
        "computer, and run this in Slicer's Python console: "
        "slicer.util.pip_install(['--no-index', '--find-links', 'FOLDER', {quoted}])"
    ).format(packages=", ".join(requirements), cause=cause, quoted=", ".join(map(repr, requirements)))
