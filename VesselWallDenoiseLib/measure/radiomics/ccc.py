"""Lin's concordance correlation coefficient (CCC), with its interval."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ...errors import InputError

REPRODUCIBLE_ABOVE = 0.8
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
    """CCC = 2 cov(x, y) / (var x + var y + (mean x - mean y)^2), across the first axis, with 1/n moments.

    The interval is Lin's, on Fisher's z (Biometrics 1989, as corrected in 2000).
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
