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
    test: str = "paired t"
    holm_p: float | None = None
    """Adjusted for the other tests of the same outcome."""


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
    lower_limit_low: float | None = None
    lower_limit_high: float | None = None
    upper_limit_low: float | None = None
    upper_limit_high: float | None = None
    """With the three before it, the 95% intervals of the two limits."""

    def against(self, margin: float) -> str | None:
        """Whether both limits lie within ± `margin`, when their own uncertainty is allowed for."""
        if self.lower_limit_low is None or self.upper_limit_high is None:
            return None
        if max(-self.lower_limit_low, self.upper_limit_high) < margin:
            return "within the margin"
        beyond = max(-(self.lower_limit_high or 0), self.upper_limit_low or 0) > margin
        return "beyond the margin" if beyond else "undecided"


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
        return PairedTest(count, mean, p=sign_test, note="sign test: all differ alike", test="sign")
    if count < FEWEST_FOR_T_TEST or not _varies(differences):
        return PairedTest(count, mean, note=summarise(differences).note)
    test = stats.ttest_rel(values, others)
    low, high = map(float, test.confidence_interval())
    return PairedTest(count, mean, low, high, float(test.statistic), float(test.pvalue))


def rank_test(values: np.ndarray, others: np.ndarray) -> PairedTest:
    """Wilcoxon's signed-rank test of `values - others`, one pair a person. Pairs that are equal are dropped.

    The p value is exact even with ties, which scores always have, and for which scipy only approximates it.
    """
    differences = np.round(values - others, 9)
    count, mean, signed = len(differences), float(differences.mean()), differences[differences != 0]
    if count < FEWEST_FOR_T_TEST:
        return PairedTest(count, mean, note=_too_few(FEWEST_FOR_T_TEST), test="Wilcoxon")
    ranks, chances = (2 * stats.rankdata(np.abs(signed))).astype(int), np.ones(1)
    for rank in ranks:  # each is positive or not, as by a coin
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    smaller = min(ranks[signed > 0].sum(), ranks[signed < 0].sum())
    return PairedTest(count, mean, p=min(1.0, 2 * float(chances[: smaller + 1].sum())), test="Wilcoxon")


def fewest_for_rank_tests(tests: int) -> int:
    """The people needed before one of this many can be significant: the least p of n people is 2 / 2^n."""
    return int(np.log2(2 * tests / SIGNIFICANT)) + 1


def friedman_test(by_arm: np.ndarray) -> tuple[float, float] | None:
    """Chi-squared and p for scores as (arms, people). None with under three of either, or only ties."""
    if min(by_arm.shape) < FEWEST_FOR_T_TEST or not np.ptp(by_arm, axis=0).any():
        return None
    test = stats.friedmanchisquare(*by_arm.round(9))
    return float(test.statistic), float(test.pvalue)


def agreement(differences: Sequence[np.ndarray]) -> Agreement:
    """The bias, and the limits bias ± 1.96 SD for one measurement. Each person gives one or more differences.

        SD^2 = variance of the people's means + (1 - mean(1 / their counts)) x variance within a person

    This, and the limits' intervals, are Zou's method (2013) for Bland and Altman's limits.
    """
    means, counts = (
        np.array([np.mean(each) for each in differences]),
        np.array(list(map(np.size, differences))),
    )
    bias = summarise(means)
    if bias.low is None or bias.sd is None:
        return Agreement(bias.n, bias.mean, note=bias.note)
    spare = int((counts - 1).sum())
    within = sum(np.size(each) * np.var(each) for each in differences) / (spare or 1)
    parts = np.array([bias.sd**2, (1 - np.mean(1 / counts)) * within])
    freedom, sd = np.array([bias.n - 1, spare or 1]), float(np.sqrt(parts.sum()))
    least, most = (
        np.sqrt(sd**2 + sign * np.linalg.norm(parts * (freedom / stats.chi2.ppf(tail, freedom) - 1)))
        for sign, tail in ((-1, 0.975), (1, 0.025))
    )
    inward, outward = (1.96 * float(np.hypot(bias.sd / np.sqrt(bias.n), each - sd)) for each in (least, most))
    lower, upper = bias.mean - 1.96 * sd, bias.mean + 1.96 * sd
    intervals = (lower - outward, lower + inward, upper - inward, upper + outward)
    return Agreement(bias.n, bias.mean, bias.low, bias.high, lower, upper, "", *intervals)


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
