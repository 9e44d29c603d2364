"""Lin's concordance correlation coefficient (CCC), with its interval."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from ...errors import InputError
from .features import FILTERED, GROUPS, SHAPE, group_of

REPRODUCIBLE_ABOVE = 0.8
ALL_FEATURES = "all"
_Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, eq=False)
class Concordance:
    """One CCC a column, and its 95% interval. NaN where every value of both is the same."""

    ccc: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def reproducible(self) -> int:
        """How many columns have a CCC above 0.8."""
        return int(np.count_nonzero(self.ccc > REPRODUCIBLE_ABOVE))


def concordance(x: np.ndarray, y: np.ndarray) -> Concordance:
    """Lin's concordance correlation coefficient of each column, with its 95% interval.

        CCC = 2 cov(x, y) / (var x + var y + (mean x - mean y)^2)

    The moments divide by n. The interval is Lin's, on Fisher's z (Biometrics 1989, as corrected in 2000).

    Args:
        x, y: Paired values in the same units, as (pairs,) or (pairs, columns). Three pairs are needed.

    Example:
        >>> round(float(concordance([1, 2, 3], [2, 3, 4]).ccc), 2)
        0.57
    """
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    if x.shape != y.shape or not x.ndim or len(x) < 3:
        raise InputError(f"CCC needs three or more pairs, and got arrays of shape {x.shape} and {y.shape}.")
    shift = x.mean(axis=0) - y.mean(axis=0)
    covariance = ((x - x.mean(axis=0)) * (y - y.mean(axis=0))).mean(axis=0)
    total = x.var(axis=0) + y.var(axis=0) + shift**2
    # What differs only by rounding has no concordance to speak of.
    total = np.where(total > (1e-12 * np.abs(x).max(axis=0)) ** 2, total, np.nan)
    ccc = np.clip(2 * covariance / total, -1, 1)
    # Lin's variance, rearranged so that it needs no division by Pearson's r, which may be 0.
    accuracy, offset = 2 * x.std(axis=0) * y.std(axis=0) / total, 2 * shift**2 / total
    variance = (accuracy**2 - ccc**2) * (1 - ccc**2) + ccc**2 * offset * (2 * (1 - ccc) - offset / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        half = _Z_95 * np.sqrt(np.maximum(variance, 0) / (len(x) - 2)) / (1 - ccc**2)
        half = np.where(np.abs(ccc) == 1, 0, half)
        return Concordance(ccc, np.tanh(np.arctanh(ccc) - half), np.tanh(np.arctanh(ccc) + half))


def ccc_by_group(features: list[str], ccc: np.ndarray) -> list[dict[str, Any]]:
    """A row for each feature group, and one for all features, as in the paper's Table 3.

    `mean_ccc` and `sd_ccc` run over the group's features, after each is averaged over the people.
    `reproducible` is the mean of the people's own counts above 0.8. `undefined` counts the features that
    have no CCC in anyone.

    Args:
        features: The features' PyRadiomics names.
        ccc: One CCC a feature, or an array of (people, features). NaN stands for an undefined CCC.

    Example:
        >>> ccc_by_group(["original_glcm_Id", "original_glcm_Idm"], np.array([0.9, 0.5]))[-1]["reproducible"]
        1
    """
    groups = np.array([group_of(feature) for feature in features])
    rows = []
    for group in (*GROUPS, *(each for each in (SHAPE, FILTERED) if each in groups), ALL_FEATURES):
        values = np.atleast_2d(ccc)[:, (groups == group) | (group == ALL_FEATURES)]
        defined = np.ma.masked_invalid(values).mean(axis=0).compressed()
        above = int(np.count_nonzero(values > REPRODUCIBLE_ABOVE))
        rows.append(
            {
                "group": group,
                "features": values.shape[1],
                "mean_ccc": float(defined.mean()) if defined.size else None,
                "sd_ccc": float(defined.std(ddof=1)) if defined.size > 1 else None,
                "reproducible": above if ccc.ndim == 1 else above / len(values),
                "undefined": values.shape[1] - defined.size,
            }
        )
    return rows
