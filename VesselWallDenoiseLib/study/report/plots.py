"""The report's graphs. Each is None where the cohort has nothing for it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from ...measure.geometry.scans import REFERENCE
from ...measure.radiomics.ccc import REPRODUCIBLE_ABOVE
from ...measure.radiomics.features import GROUPS, group_of
from ..measures.outcomes import OutcomeMeasure
from ..methods import INPUT
from ..results import StudyResults
from ..statistics import SIGNIFICANT, agreement, summarise

WIDTH = 7.2
"""In inches: two columns of a journal."""
# Okabe and Ito's colours, which readers with a colour deficiency can tell apart.
_COLOURS = ("#555555", "#009E73", "#0072B2", "#E69F00", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
_COLUMNS = 2
_MARKS = {INPUT: "*", REFERENCE: "†"}


def _colour(results: StudyResults, method: str) -> str:
    return _COLOURS[results.arms.index(method) % len(_COLOURS)]


def outcome_plots(results: StudyResults, outcomes: Sequence[OutcomeMeasure]) -> Figure | None:
    """A dot for each person, and the mean with its 95% interval."""
    shown = [outcome for outcome in outcomes if results.methods_with(outcome)]
    if not shown:
        return None
    methods = [each for each in results.arms if any(results.values(outcome, each) for outcome in shown)]
    rows = math.ceil(len(shown) / _COLUMNS)
    figure = Figure((WIDTH, rows * (0.55 + 0.24 * len(methods))), layout="constrained")
    grid = figure.subplots(rows, min(_COLUMNS, len(shown)), sharey=True, squeeze=False).ravel()
    for axes, outcome in zip(grid, shown, strict=False):
        for place, method in enumerate(methods):
            _draw_row(axes, place, results, outcome, method)
        axes.set_xlabel(outcome.title)
        axes.set_yticks(range(len(methods)), methods)
        axes.set_ylim(len(methods) - 0.4, -0.6)
        axes.grid(axis="x", color="0.92")
    for axes in grid[len(shown) :]:
        axes.set_axis_off()
    return figure


def _draw_row(axes: Any, place: int, results: StudyResults, outcome: OutcomeMeasure, method: str) -> None:
    values = list(results.values(outcome, method).values())
    if not values:
        return
    spread = np.linspace(-0.22, 0.22, len(values) + 2)[1:-1]
    axes.scatter(
        values, place + spread, s=9, color=_colour(results, method), alpha=0.6, linewidths=0, zorder=2
    )
    summary = summarise(values)
    if summary.low is not None:
        axes.plot([summary.low, summary.high], [place, place], color="black", linewidth=0.9, zorder=3)
    axes.plot(summary.mean, place, "|", color="black", markersize=9, markeredgewidth=1.3, zorder=3)
    marks = ""
    for baseline, mark in _MARKS.items():
        test = results.test(outcome, method, baseline)
        if test and test.p is not None:
            marks += mark * ((test.p < SIGNIFICANT) + (test.p < 0.01))
    axes.annotate(marks, (1.01, place), xycoords=axes.get_yaxis_transform(), va="center")


def ccc_heat_map(results: StudyResults) -> Figure | None:
    """Each feature's mean CCC by method, as in the paper's Fig. 11."""
    names, cccs = results.feature_cccs()
    means = {method: each.mean(axis=0).filled(np.nan) for method, each in cccs.items()}
    if not names:
        return None
    groups = np.array([group_of(name) for name in names])
    figure = Figure((WIDTH, 0.8 + 0.3 * len(means)), layout="constrained")
    grid = figure.subplots(1, len(GROUPS), sharey=True, width_ratios=(1.1, 2.2, 6))
    colours = colormaps["viridis"].with_extremes(bad="white")
    for axes, group in zip(grid, GROUPS, strict=True):
        cells = np.array(list(means.values()))[:, groups == group]
        image = axes.imshow(cells, cmap=colours, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
        axes.set(xticks=[], title=f"{group.capitalize()} ({cells.shape[1]})")
        axes.set_yticks(range(len(means)), means)
    bands = [
        name.partition("_")[0].removeprefix("wavelet-") for name in names if group_of(name) == GROUPS[-1]
    ]
    starts = {band: bands.index(band) for band in bands}
    grid[-1].set_xticks([start + len(bands) / len(starts) / 2 for start in starts.values()], starts)
    for start in list(starts.values())[1:]:
        grid[-1].axvline(start - 0.5, color="white", linewidth=0.8)
    figure.colorbar(image, ax=grid, label="CCC", extend="min", pad=0.015)
    return figure


def ccc_distribution(results: StudyResults) -> Figure | None:
    """A histogram of the CCCs for each method, as in Fig. 12."""
    _, cccs = results.feature_cccs()
    if not cccs:
        return None
    figure = Figure((WIDTH, 1.9), layout="constrained")
    grid = figure.subplots(1, len(cccs), sharex=True, sharey=True, squeeze=False)[0]
    lowest = min(0.0, math.floor(20 * min(each.min() for each in cccs.values())) / 20)
    for axes, (method, ccc) in zip(grid, cccs.items(), strict=True):
        weights = np.full(ccc.count(), 1 / len(ccc))
        axes.hist(
            ccc.compressed(), np.arange(lowest, 1.01, 0.05), weights=weights, color=_colour(results, method)
        )
        axes.axvline(REPRODUCIBLE_ABOVE, color="black", linestyle="--", linewidth=0.8)
        axes.set(title=method, xlabel="CCC")
    grid[0].set_ylabel("Features a person")
    return figure


def bland_altman(results: StudyResults, outcome: OutcomeMeasure) -> Figure | None:
    """Each method minus the reference, against their mean, with a dot for each person."""
    pairs = {each: results.pairs(outcome, each, REFERENCE) for each in results.methods if each != REFERENCE}
    pairs = {method: both for method, both in pairs.items() if both.size}
    if not pairs:
        return None
    figure = Figure((WIDTH, 2.3), layout="constrained")
    grid = figure.subplots(1, len(pairs), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (method, (values, references)) in zip(grid, pairs.items(), strict=True):
        found = agreement(values, references)
        axes.axhline(0, color="0.75", linewidth=0.6)
        axes.axhline(found.bias, color="black", linewidth=0.9)
        for limit in (found.lower_limit, found.upper_limit):
            if limit is not None:
                axes.axhline(limit, color="black", linestyle="--", linewidth=0.7)
        axes.scatter((values + references) / 2, values - references, s=11, color=_colour(results, method))
        axes.set_title(f"{method}\nn = {found.n}")
        axes.locator_params(axis="x", nbins=3)
    grid[0].set_ylabel("Method minus reference, mm")
    figure.supxlabel(f"{outcome.title}: mean of method and reference", size="medium")
    return figure
