"""The paper's 465 radiomic features of one square, computed by PyRadiomics."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from ...errors import MissingPackageError

MARGIN = 4
"""Pixels around a square that the wavelet filter needs, to give what it gives on the whole slice."""

FIRST_ORDER, TEXTURE, WAVELET = GROUPS = ("first order", "texture", "wavelet")

_CLASSES = ("firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm")
# A bin count, because a bin width means nothing on MR.
_SETTINGS = {"force2D": True, "force2Ddimension": 0, "binCount": 32}
_HOW_TO_GET_IT = (
    "In Slicer, install the SlicerRadiomics extension; "
    'elsewhere, run: pip install "vessel-wall-denoise[radiomics]"'
)


def has_pyradiomics() -> bool:
    """Whether it is installed. This does not import it."""
    return find_spec("radiomics") is not None


def require_pyradiomics() -> Any:
    """The module `radiomics`. Raises MissingPackageError, which says how to install it."""
    try:
        import radiomics
    except ImportError as error:
        raise MissingPackageError(f"Radiomics needs PyRadiomics ({error}). {_HOW_TO_GET_IT}") from error
    return radiomics


def group_of(feature: str) -> str:
    """A feature's group in the paper's Table 3: "original_glcm_Id" is "texture"."""
    if feature.startswith("wavelet"):
        return WAVELET
    return FIRST_ORDER if "_firstorder_" in feature else TEXTURE


def features_of(pixels: np.ndarray) -> dict[str, float]:
    """93 features of a 2D square (given with MARGIN around it) and of its four wavelet bands.

    The names and values are those of PyRadiomics' RadiomicsFeatureExtractor with a pixel spacing of 1. Its
    filter and feature classes are called directly, which spares it checking and cropping a known mask.
    """
    import SimpleITK as sitk

    radiomics = require_pyradiomics()
    padded = sitk.GetImageFromArray(pixels[None].astype(float))
    inner = np.s_[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    mask = sitk.GetImageFromArray(np.ones_like(pixels[None][inner], dtype=np.uint32))
    features = {}
    with _quiet():
        bands = radiomics.imageoperations.getWaveletImage(padded, None, **_SETTINGS)
        for band, band_name, _ in [(padded, "original", None), *bands]:
            square = sitk.GetImageFromArray(sitk.GetArrayViewFromImage(band)[inner])
            for class_name, (feature_class, names) in _classes().items():
                calculator = feature_class(square, mask, **_SETTINGS)
                calculator.enabledFeatures = dict.fromkeys(names, True)
                for name, value in calculator.execute().items():
                    features[f"{band_name}_{class_name}_{name}"] = float(value)
    return features


@cache
def _classes() -> dict[str, tuple[type, list[str]]]:
    """Each feature class with the names of its current features, which it is slow to list."""
    classes = {}
    for class_name in _CLASSES:
        found = require_pyradiomics().getFeatureClasses()[class_name]
        names = found.getFeatureNames()
        members = {"getFeatureNames": staticmethod(names.copy), "__module__": found.__module__}
        current = [name for name, deprecated in names.items() if not deprecated]
        classes[class_name] = type(found.__name__, (found,), members), current
    return classes


@contextmanager
def _quiet() -> Iterator[None]:
    """PyRadiomics logs the same advice for every square."""
    logger = logging.getLogger("radiomics")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
