"""The report's graphs. Each is None where the cohort has nothing for it."""

import math
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from ...measure.geometry.scans import REFERENCE
from ...measure.radiomics.ccc import REPRODUCIBLE_ABOVE
from ...measure.radiomics.features import GROUPS, group_of
from ..measures.outcomes import OutcomeMeasure
from ..plan import INPUT
from ..results import StudyResults
from ..statistics import SIGNIFICANT, summarise

WIDTH = 7.2
"""In inches: two columns of a journal."""
# Okabe and Ito's colours, which readers with a colour deficiency can tell apart.
_COLOURS = (
    "#555555",
    "#009E73",
    "#0072B2",
    "#E69F00",
    "#CC79A7",
    "#D55E00",
    "#56B4E9",
    "#882255",
    "#999933",
    "#332288",
)
_MARKS = {INPUT: "*", REFERENCE: "†"}


def _colour(results: StudyResults, method: str) -> str:
    return _COLOURS[results.arms.index(method) % len(_COLOURS)]


def wrapped(title: str, panels: int) -> str:
    """A title that fits over one of this many panels side by side."""
    return textwrap.fill(title, max(11, 112 // panels))


def outcome_plots(results: StudyResults, outcomes: Sequence[OutcomeMeasure]) -> Figure | None:
    """A dot for each person, and the mean with its 95% interval."""
    return _panels(results, outcomes, results.values, _draw_values)


def agreement_plots(results: StudyResults, outcomes: Sequence[OutcomeMeasure]) -> Figure | None:
    """Each method's bias and limits of agreement, with their 95% intervals."""
    return _panels(results, outcomes, results.agreement, _draw_agreement, columns=3)


def score_plots(results: StudyResults) -> Figure | None:
    """For each question and arm, a bar with the share of each score."""
    return _panels(results, list(results.visual.values()), results.values, _draw_scores)


def _panels(
    results: StudyResults,
    outcomes: Sequence[OutcomeMeasure],
    find: Callable[[OutcomeMeasure, str], object],
    draw: Callable[[Any, int, StudyResults, OutcomeMeasure, str], None],
    columns: int = 2,
) -> Figure | None:
    """A panel for each outcome, and in it a row for each method for which `find` has something."""
    found = {outcome: [each for each in results.arms if find(outcome, each)] for outcome in outcomes}
    if not (shown := [outcome for outcome in outcomes if found[outcome]]):
        return None
    methods = [each for each in results.arms if any(each in own for own in found.values())]
    rows = math.ceil(len(shown) / columns)
    figure = Figure((WIDTH, rows * (0.55 + 0.24 * len(methods))), layout="constrained")
    grid = figure.subplots(rows, min(columns, len(shown)), sharey=True, squeeze=False).ravel()
    for axes, outcome in zip(grid, shown, strict=False):
        for place, method in enumerate(methods):
            if method in found[outcome]:
                draw(axes, place, results, outcome, method)
        axes.set_xlabel(textwrap.fill(outcome.title, 90 // columns))
        axes.locator_params(axis="x", nbins=12 // columns)
        axes.set_yticks(range(len(methods)), methods)
        axes.set_ylim(len(methods) - 0.4, -0.6)
        axes.grid(axis="x", color="0.92")
        axes.set_axisbelow(True)
    for axes in grid[len(shown) :]:
        axes.set_axis_off()
    return figure


def _draw_values(axes: Any, place: int, results: StudyResults, outcome: OutcomeMeasure, method: str) -> None:
    values = list(results.values(outcome, method).values())
    spread = np.linspace(-0.22, 0.22, len(values) + 2)[1:-1]
    axes.scatter(
        values, place + spread, s=9, color=_colour(results, method), alpha=0.6, linewidths=0, zorder=2
    )
    summary = summarise(values)
    if summary.low is not None:
        axes.plot([summary.low, summary.high], [place, place], color="black", linewidth=0.9, zorder=3)
    axes.plot(summary.mean, place, "|", color="black", markersize=9, markeredgewidth=1.3, zorder=3)
    _mark_tests(axes, place, results, outcome, method)


def _draw_agreement(
    axes: Any, place: int, results: StudyResults, outcome: OutcomeMeasure, method: str
) -> None:
    found, colour = results.agreement(outcome, method), _colour(results, method)
    assert found
    if not axes.lines:
        axes.axvline(0, color="black", linewidth=0.6)
        for side in (-1, 1) if outcome.key in results.margins else ():
            axes.axvline(side * results.margins[outcome.key], color="black", linestyle="--", linewidth=0.7)
    for ends, width, alpha in (
        ((found.lower_limit_low, found.lower_limit_high), 5, 0.2),
        ((found.upper_limit_low, found.upper_limit_high), 5, 0.2),
        ((found.lower_limit, found.upper_limit), 0.9, 1),
        ((found.low, found.high), 2.6, 1),
    ):
        if ends[0] is not None:
            axes.plot(ends, [place] * 2, color=colour, linewidth=width, alpha=alpha, solid_capstyle="butt")
    axes.plot(
        found.bias, place, "o", color=colour, markersize=4.5, markeredgecolor="white", markeredgewidth=0.5
    )


def _draw_scores(axes: Any, place: int, results: StudyResults, outcome: OutcomeMeasure, method: str) -> None:
    name = next(name for name, each in results.visual.items() if each == outcome)
    scale = results.reading.questions[name].scores
    given = [row["score"] for row in results.scores if (row["method"], row["criterion"]) == (method, name)]
    shares = 100 * np.bincount(given, minlength=len(scale)) / len(given)
    colours = colormaps["Blues"](np.linspace(0.15, 0.9, len(scale)))
    for score, share, left in zip(scale, shares, shares.cumsum() - shares, strict=True):
        axes.barh(place, share, 0.75, left, color=colours[score])
        if share >= 4:
            ink = "white" if score > scale[-1] / 2 else "black"
            axes.text(left + share / 2, place, score, ha="center", va="center", color=ink)
    axes.set_xlim(0, 100)
    axes.xaxis.set_major_formatter("{x:.0f}%")
    _mark_tests(axes, place, results, outcome, method)


def _mark_tests(axes: Any, place: int, results: StudyResults, outcome: OutcomeMeasure, method: str) -> None:
    marks = ""
    for baseline, mark in _MARKS.items():
        test = results.tests(outcome).get((method, baseline))
        if test and test.holm_p is not None:
            marks += mark * ((test.holm_p < SIGNIFICANT) + (test.holm_p < 0.01))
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
        axes.set(title=wrapped(method, len(cccs)), xlabel="CCC")
    grid[0].set_ylabel("Features a person")
    return figure


def bland_altman(results: StudyResults, outcome: OutcomeMeasure) -> Figure | None:
    """Each method minus the baseline, against their mean, with a dot for each artery."""
    shown = {method: found for method in results.methods if (found := results.agreement(outcome, method))}
    if not shown:
        return None
    figure = Figure((WIDTH, 2.3), layout="constrained")
    grid = figure.subplots(1, len(shown), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (method, found) in zip(grid, shown.items(), strict=True):
        values, references = np.concatenate(results.paired_parts(outcome, method, results.baseline)).T
        axes.axhline(0, color="0.75", linewidth=0.6)
        axes.axhline(found.bias, color="black", linewidth=0.9)
        for limit in (found.lower_limit, found.upper_limit):
            if limit is not None:
                axes.axhline(limit, color="black", linestyle="--", linewidth=0.7)
        axes.scatter((values + references) / 2, values - references, s=11, color=_colour(results, method))
        axes.set_title(wrapped(method, len(shown)))
        axes.locator_params(axis="x", nbins=2)
    grid[0].set_ylabel(f"Method minus {results.baseline}")
    figure.supxlabel(f"{outcome.title}: mean of method and {results.baseline}", size="medium")
    return figure
