"""The study's tables. The report shows them rounded, and the CSV files hold them whole."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ...measure import (
    FeatureValues,
    PeopleConcordance,
    people_feature_table,
    people_group_table,
    values_table,
)
from ...measure.geometry.scans import REFERENCE
from ...measure.radiomics.ccc import ALL_FEATURES, ccc_by_group
from ...measure.radiomics.features import GROUPS
from ...measure.tables import Record, Table
from ..measures import acquisition, outcomes
from ..results import StudyResults
from ..statistics import friedman_test, summarise
from . import paper

_DASH = "\N{EN DASH}"
# Users' programs read these columns, so none may be renamed.
_SUMMARY_COLUMNS = ("n", "mean", "sd", "low", "high", "ks_p", "lilliefors_p", "note")
_PEOPLE_COLUMNS = (
    *(
        "shift_mm",
        "rotation_degrees",
        "gain",
        "tissue_level",
        "blur_mm",
        "parenchyma",
        "lesions",
        "lesion_mm",
    ),
    *("squares", "squares_from", "anatomy_correlation"),
)
_TEST_COLUMNS = ("n", "difference", "low", "high", "t", "p", "note", "holm_p", "test")
_AGREEMENT_COLUMNS = (
    *("n", "bias", "low", "high", "lower_limit", "upper_limit", "note"),
    *("lower_limit_low", "lower_limit_high", "upper_limit_low", "upper_limit_high"),
)


def make_tables(
    results: StudyResults, values: dict[str, list[FeatureValues]], across_people: list[PeopleConcordance]
) -> dict[str, Table]:
    """By the name of the CSV file. A table may be empty."""
    people, agreements = results.people, _agreements(results)
    records = {
        "summary": _summaries(results),
        "tests": [
            {"outcome": outcome.key, "method": method, "against": baseline} | _columns(test, _TEST_COLUMNS)
            for outcome in results.all_outcomes
            for (method, baseline), test in results.tests(outcome).items()
        ],
        "agreement": agreements if results.baseline == REFERENCE else [],
        "change": [] if results.baseline == REFERENCE else agreements,
        "ccc-groups": _groups(results),
        "ccc-people": people_feature_table(across_people).records,
        "ccc-people-groups": people_group_table(across_people).records,
        "feature-values": values_table(values).records,
        "values": [
            {"person": person, "method": method, "outcome": outcome.key, "value": value}
            for outcome in results.all_outcomes
            for method in results.arms
            for person, value in results.values(outcome, method).items()
        ],
        "rois": [{"person": each.person} | row for each in people for row in each.rois],
        "arteries": [{"person": each.person} | row for each in people for row in each.arteries],
        "ccc-features": [{"person": each.person} | row for each in people for row in each.features],
        "acquisitions": [{"person": each.person} | row for each in people for row in each.acquisitions],
        "scores": results.scores,
        "scores-repeated": results.repeated_scores,
        "kappa": results.kappas,
        "friedman": _friedman_tests(results),
        "people": [
            {"person": each.person} | {key: each.facts.get(key) for key in _PEOPLE_COLUMNS} for each in people
        ],
    }
    return {
        name: Table.of({"method" if key == "volume" else key: row[key] for key in row} for row in rows)
        for name, rows in records.items()
    }


def feature_values(results: StudyResults) -> dict[str, list[FeatureValues]]:
    """By person, her features in each mask and method."""
    return {
        each.person: [
            FeatureValues(
                row["volume"],
                row["roi"],
                row["voxels"],
                row["gain"],
                features={
                    name: np.nan if value is None else value for name, value in row["features"].items()
                },
                note=row["note"],
            )
            for row in each.feature_values
        ]
        for each in results.people
    }


@dataclass(frozen=True)
class Acquisitions:
    scans: list[str]
    rows: dict[str, list[str]]
    """By a parameter's title, a cell for each of `scans`."""


def summarise_acquisitions(records: list[Record]) -> Acquisitions:
    """The table of the acquisitions, from the rows of acquisitions.csv."""
    by_scan: dict[str, list[Record]] = {}
    for record in records:
        by_scan.setdefault(record["method"], []).append(record)
    rows = {"People": [str(len(each)) for each in by_scan.values()]}
    for key, title in acquisition.TITLES.items():
        if any(record[key] for record in records):
            rows[title] = [
                (_sizes if key in acquisition.SIZES else _cell)([record[key] for record in each])
                for each in by_scan.values()
            ]
    return Acquisitions(list(by_scan), rows)


def _sizes(values: list) -> str:
    """Each axis gets its own range."""
    axes = zip(*(text.split(" x ") for text in values if text), strict=True)
    return (
        " x ".join(_DASH.join(dict.fromkeys((min(each, key=float), max(each, key=float)))) for each in axes)
        or _DASH
    )


def _cell(values: list) -> str:
    known = Counter(filter(None, values))
    if not known:
        return _DASH
    if isinstance(next(iter(known)), float):
        span = " to ".join(dict.fromkeys(f"{each(known):.4g}" for each in (min, max)))
        return span if known.total() == len(values) else f"{span} ({known.total()})"
    return "; ".join(
        f"{text} ({count})" if count < len(values) else text for text, count in known.most_common()
    )


def _columns(statistic: object, columns: tuple[str, ...]) -> Record:
    return {column: getattr(statistic, column) for column in columns}


def _summaries(results: StudyResults) -> list[Record]:
    records = []
    for outcome in results.all_outcomes:
        for method in results.methods_with(outcome):
            values = list(results.values(outcome, method).values())
            quartiles = zip(("median", "q1", "q3"), np.percentile(values, [50, 25, 75]).tolist(), strict=True)
            about = {"outcome": outcome.key, "method": method}
            records.append(about | _columns(summarise(values), _SUMMARY_COLUMNS) | dict(quartiles))
    return records


def _agreements(results: StudyResults) -> list[Record]:
    records, against = [], results.baseline
    for outcome in outcomes.AGREEMENT:
        margin = results.margins.get(outcome.key)
        for method in results.methods:
            if found := results.agreement(outcome, method):
                records.append(
                    {"outcome": outcome.key, "method": method}
                    | _columns(found, _AGREEMENT_COLUMNS)
                    | {
                        "against": against,
                        "mean_against": float(results.pairs(outcome, method, against)[1].mean()),
                        "measured": sum(map(len, results.paired_parts(outcome, method, against))),
                        "measurable": sum(map(len, results.paired_parts(outcome, against, against))),
                        "margin": margin,
                        "verdict": found.against(margin) if margin else None,
                    }
                )
    return records


def _friedman_tests(results: StudyResults) -> list[Record]:
    """Over the present arms that were read, in the people who have a score for all of them."""
    records = []
    for criterion, outcome in results.visual.items():
        arms = [values for method in results.methods if (values := results.values(outcome, method))]
        complete = [each.person for each in results.people if all(each.person in arm for arm in arms)]
        if arms and (found := friedman_test(np.array([[arm[each] for each in complete] for arm in arms]))):
            about = {"criterion": criterion, "arms": len(arms), "n": len(complete)}
            records.append(about | {"chi_squared": found[0], "p": found[1]})
    return records


def _groups(results: StudyResults) -> list[Record]:
    """The paper's Table 3. The count is each person's own, averaged, as in the summary."""
    names, by_method = results.feature_cccs()
    records = []
    for method, cccs in by_method.items():
        for row in ccc_by_group(names, cccs.filled(float("nan"))):
            group = row["group"]
            paper_mean, paper_sd = paper.CCC.get(method, {}).get(group, (None, None))
            records.append(
                {"group": group, "method": method, "n": len(cccs)}
                | {key: row[key] for key in ("features", "mean_ccc", "sd_ccc", "reproducible")}
                | {"paper_mean_ccc": paper_mean, "paper_sd_ccc": paper_sd}
                | {"paper_reproducible": paper.REPRODUCIBLE.get(method, {}).get(group)}
            )
    return sorted(records, key=lambda record: (*GROUPS, ALL_FEATURES).index(record["group"]))
