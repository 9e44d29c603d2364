"""PyRadiomics settings: the paper's, or the user's own file."""

import json
import logging
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ...errors import InputError
from .features import BIN_COUNT, CLASSES, require_pyradiomics

Settings: TypeAlias = str | Path | Mapping[str, Any]
"""A PyRadiomics parameter file in YAML or JSON, or its content."""

# Masks are put on the image's grid here, one at a time, and the diagnostics would describe only a crop.
_DECIDED_HERE = {"label": 1, "label_channel": 0, "geometryTolerance": None, "additionalInfo": False}
_ADVICE_FOR_ALL = ("Fixed bin Count", "GLCM is symmetrical")
_SPLINE_REACH = 16
_GAUSSIAN_REACH = 12  # sigmas; the recursive filter has long tails


def paper_settings(*, flat: bool) -> dict[str, Any]:
    """The paper's 93 features on the image and its wavelet bands: 465 in one slice, and 837 in 3D."""
    return {
        "setting": {"binCount": BIN_COUNT, "force2D": flat, "force2Ddimension": 0},
        "imageType": {"Original": {}, "Wavelet": {}},
        "featureClass": dict.fromkeys(CLASSES),
    }


def read_settings(settings: Settings) -> dict[str, Any]:
    """The content of a PyRadiomics parameter file. Raises InputError unless PyRadiomics accepts it.

    Example:
        >>> read_settings("Params.yaml")["setting"]["binWidth"]  # doctest: +SKIP
    """
    require_pyradiomics()
    from pykwalify.errors import PyKwalifyException  # these two come with PyRadiomics
    from ruamel.yaml import YAML, YAMLError

    source = "The radiomics settings" if isinstance(settings, Mapping) else str(settings)
    try:
        if isinstance(settings, Mapping):
            content = dict(settings)
        else:
            parse = json.loads if source.lower().endswith(".json") else YAML(typ="safe", pure=True).load
            content = parse(Path(settings).read_bytes())
        if not isinstance(content, dict) or not content:
            raise ValueError("it needs a section setting, imageType or featureClass")
        # PyRadiomics lets a number in quotes pass, and fails on it later.
        if quoted := re.search(r'"[-+]?\.?\d[\d.e+-]*"', json.dumps(content)):
            raise ValueError(f"the number {quoted[0]} is in quotes")
        with _silenced("pykwalify"):
            extractor_for(content)
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}. Check the name.") from error
    except (YAMLError, PyKwalifyException, ValueError, TypeError, AttributeError) as error:
        cause = re.sub(r"\s+", " ", str(getattr(error, "msg", error) if hasattr(error, "retcode") else error))
        raise InputError(
            f"{source}: PyRadiomics cannot use these settings ({cause}). Correct them."
        ) from error
    return content


def extractor_for(content: Mapping[str, Any]) -> Any:
    """PyRadiomics' RadiomicsFeatureExtractor with these settings."""
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    with warnings_of_pyradiomics():
        return RadiomicsFeatureExtractor(deepcopy(dict(content)), **_DECIDED_HERE)


def voxels_needed(extractor: Any, steps: np.ndarray) -> np.ndarray:
    """How far around a mask the image has a say in its features, along (k, j, i). It may be infinite."""
    import pywt

    common = extractor.settings
    if spacing := common["resampledPixelSpacing"]:  # PyRadiomics then crops before it filters
        return np.ceil((common["padDistance"] + 1) * np.maximum(max(spacing) / steps, 1)) + _SPLINE_REACH
    if common["preCrop"]:
        return np.full(3, common["padDistance"])
    reach = np.zeros(3)
    for image_type, own in extractor.enabledImagetypes.items():
        given = common | (own or {})
        if image_type == "Wavelet":
            levels = given.get("level", 1) + given.get("start_level", 0)
            reach = np.maximum(reach, levels * pywt.Wavelet(given.get("wavelet", "coif1")).dec_len)
        elif image_type == "LoG":
            reach = np.maximum(reach, np.ceil(_GAUSSIAN_REACH * max(given.get("sigma") or [0]) / steps) + 4)
        elif image_type != "Original":  # most of the others are scaled by the whole image's maximum
            reach += 2 if image_type == "Gradient" else math.inf
    return reach


@contextmanager
def warnings_of_pyradiomics() -> Iterator[list[str]]:
    """Collects what it would log, such as why it left a feature class out."""
    messages: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            lines = str(record.getMessage()).strip().splitlines()
            if not lines[0].startswith(_ADVICE_FOR_ALL):
                messages.append(f"PyRadiomics: {lines[-1].rstrip('.')}.")

    with _silenced("radiomics", Collector(logging.WARNING)):
        yield messages


@contextmanager
def _silenced(name: str, handler: logging.Handler | None = None) -> Iterator[None]:
    logger = logging.getLogger(name)
    before = logger.handlers, logger.propagate
    logger.handlers, logger.propagate = [handler or logging.NullHandler()], False
    try:
        yield
    finally:
        logger.handlers, logger.propagate = before
