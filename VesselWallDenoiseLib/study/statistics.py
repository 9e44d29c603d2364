"""Means, intervals and tests, with one value a person. What cannot be given is None, with the reason."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import stats

FEWEST_FOR_T_TEST = 3
FEWEST_FOR_NORMALITY = 5
SIGNIFICANT = 0.05
_NO_SPREAD = "no variation between people"


@dataclass(frozen=True)
class Summary:
    """One outcome of one method, over n people."""

    n: int
    mean: float
    sd: float | None = None
    low: float | None = None
    high: float | None = None
    """The 95% interval of the mean, by Student's t."""
    ks_p: float | None = None
    """Kolmogorov-Smirnov against the normal distribution with the sample's mean and SD."""
    lilliefors_p: float | None = None
    """The same test, allowing for those two having been estimated."""
    note: str = ""


@dataclass(frozen=True)
class PairedTest:
    """The mean difference between two methods over n people, with its 95% interval."""

    n: int
    difference: float
    low: float | None = None
    high: float | None = None
    t: float | None = None
    p: float | None = None
    """Two-sided."""
    note: str = ""


@dataclass(frozen=True)
class Agreement:
    """Bland and Altman's mean difference with its 95% interval, and the limits of agreement."""

    n: int
    bias: float
    low: float | None = None
    high: float | None = None
    lower_limit: float | None = None
    upper_limit: float | None = None
    note: str = ""


def summarise(values: Sequence[float] | np.ndarray) -> Summary:
    """The mean of one value a person, with the interval mean ± t(0.975, n - 1) SD / sqrt(n)."""
    sample = np.asarray(values, float)
    count, mean = len(sample), float(sample.mean())
    if count < FEWEST_FOR_T_TEST:
        return Summary(count, mean, note=_too_few(FEWEST_FOR_T_TEST))
    if not _varies(sample):
        return Summary(count, mean, 0.0, note=_NO_SPREAD)
    sd = float(sample.std(ddof=1))
    low, high = map(float, stats.t.interval(0.95, count - 1, mean, sd / np.sqrt(count)))
    if count < FEWEST_FOR_NORMALITY:
        return Summary(count, mean, sd, low, high, note=_too_few(FEWEST_FOR_NORMALITY))
    test, null = stats.ks_1samp(sample, stats.norm(mean, sd).cdf), _lilliefors_distances(count)
    lilliefors = (np.count_nonzero(null >= test.statistic) + 1) / (len(null) + 1)
    return Summary(count, mean, sd, low, high, float(test.pvalue), float(lilliefors))


@cache
def _lilliefors_distances(count: int) -> np.ndarray:
    """The test's statistic on normal samples of this size, which depends on nothing else."""
    sample = np.arange(count)
    return stats.goodness_of_fit(stats.norm, sample, statistic="ks", random_state=0).null_distribution


def paired_test(values: np.ndarray, others: np.ndarray) -> PairedTest:
    """The t test of `values - others`, one pair a person: t = mean / (SD / sqrt(n))."""
    differences = values - others
    count, mean = len(differences), float(differences.mean())
    if count >= FEWEST_FOR_T_TEST and not _varies(differences) and not np.allclose(values, others, atol=0):
        sign_test = float(stats.binomtest(count, count).pvalue)  # t is undefined, as can happen with scores
        return PairedTest(count, mean, p=sign_test, note="sign test: all differ alike")
    if count < FEWEST_FOR_T_TEST or not _varies(differences):
        return PairedTest(count, mean, note=summarise(differences).note)
    test = stats.ttest_rel(values, others)
    low, high = map(float, test.confidence_interval())
    return PairedTest(count, mean, low, high, float(test.statistic), float(test.pvalue))


def agreement(values: np.ndarray, references: np.ndarray) -> Agreement:
    """The bias of `values - references`, and the limits bias ± 1.96 SD, in the values' units."""
    test = paired_test(values, references)
    if test.t is None:
        return Agreement(test.n, test.difference, note=summarise(values - references).note)
    reach = 1.96 * float(np.std(values - references, ddof=1))
    return Agreement(
        test.n, test.difference, test.low, test.high, test.difference - reach, test.difference + reach
    )


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's adjustment for the number of tests that could be made."""
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(ranked):
        adjusted[index] = highest = min(1.0, max(highest, (len(ranked) - rank) * p))
    return adjusted


def _varies(sample: np.ndarray) -> bool:
    return bool(np.ptp(sample) > 1e-9 * np.abs(sample).max())


def _too_few(needed: int) -> str:
    return f"too few people (needs {needed})"
