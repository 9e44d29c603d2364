"""The paper's 465 radiomic features of a square, computed by PyRadiomics."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from ...errors import MissingPackageError

MARGIN = 4
"""Pixels around a square that the wavelet filter needs, to give what it gives on the whole slice."""

FIRST_ORDER, TEXTURE, WAVELET = GROUPS = ("first order", "texture", "wavelet")
SHAPE, FILTERED = "shape", "other filters"
"""The groups that only the user's own settings have."""

CLASSES = ("firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm")
BIN_COUNT = 32
"""A count, because a bin width means nothing on MR."""
_IN_SLICES = {"force2D": True, "force2Ddimension": 0}
_OF_THE_HISTOGRAM = ("Entropy", "Uniformity")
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
    if not feature.startswith("original_"):
        return FILTERED
    if feature.startswith("original_shape"):
        return SHAPE
    return FIRST_ORDER if "_firstorder_" in feature else TEXTURE


def features_of(squares: Sequence[np.ndarray]) -> list[dict[str, float]]:
    """93 features of each 2D square and of its four wavelet bands. All have one size, with MARGIN around.

    The names and values are those of PyRadiomics' RadiomicsFeatureExtractor with a pixel spacing of 1. The
    squares are stacked, and each is given to its feature classes as one kernel of their voxel-based mode.
    They then evaluate each formula once for all, which takes half the time.
    """
    import SimpleITK as sitk

    operations = require_pyradiomics().imageoperations
    padded = sitk.GetImageFromArray(np.stack(squares).astype(float))
    inner = np.s_[:, MARGIN:-MARGIN, MARGIN:-MARGIN]
    count, *sides = sitk.GetArrayViewFromImage(padded)[inner].shape
    mask = sitk.GetImageFromArray(np.ones((count, *sides), np.uint32))
    centres = np.array([(index, sides[0] // 2, sides[1] // 2) for index in range(count)]).T
    mode = _IN_SLICES | {"voxelBased": True, "kernelRadius": max(sides) // 2}

    def calculate(feature_class: type, names: Iterable[str], pixels: np.ndarray, **bins: int) -> dict:
        calculator = feature_class(sitk.GetImageFromArray(pixels), mask, **mode, **bins)
        calculator.enabledFeatures = dict.fromkeys(names, True)
        return {name: values for _, name, values in calculator._calculateFeatures(centres)}

    columns: dict[str, np.ndarray] = {}
    with _quiet():
        for band, band_name, _ in [
            (padded, "original", None),
            *operations.getWaveletImage(padded, None, **_IN_SLICES),
        ]:
            pixels = sitk.GetArrayFromImage(band)[inner]
            # Each square has its own bins, which a bin width of 1 leaves as they are.
            binned = np.array([operations.binImage(each, binCount=BIN_COUNT)[0] for each in pixels])
            for class_name, (feature_class, names) in _classes().items():
                is_first_order = class_name == "firstorder"
                found = calculate(feature_class, names, pixels, binCount=1) if is_first_order else {}
                found |= calculate(
                    feature_class, _OF_THE_HISTOGRAM if is_first_order else names, binned, binWidth=1
                )
                columns |= {f"{band_name}_{class_name}_{name}": found[name] for name in names}
    table = np.array([np.broadcast_to(np.ravel(values), count) for values in columns.values()], np.float64)
    return [dict(zip(columns, values, strict=True)) for values in table.T.tolist()]


@cache
def _classes() -> dict[str, tuple[type, list[str]]]:
    """Each feature class with the names of its current features, which it is slow to list."""
    classes = {}
    for class_name in CLASSES:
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
