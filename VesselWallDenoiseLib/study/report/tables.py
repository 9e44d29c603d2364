"""The study's tables. The report shows them rounded, and the CSV files hold them whole."""

from ...measure.geometry.scans import REFERENCE
from ...measure.radiomics.ccc import ALL_FEATURES, ccc_by_group
from ...measure.radiomics.features import GROUPS
from ...measure.tables import Record, Table
from ..measures import outcomes
from ..results import StudyResults
from ..statistics import agreement, holm, summarise
from . import paper

AGREEMENT_OUTCOMES = (outcomes.THICKNESS, outcomes.EDGE)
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
_TEST_COLUMNS = ("n", "difference", "low", "high", "t", "p", "note")
_AGREEMENT_COLUMNS = ("n", "bias", "low", "high", "lower_limit", "upper_limit", "note")


def make_tables(results: StudyResults) -> dict[str, Table]:
    """By the name of the CSV file. A table may be empty."""
    people = results.people
    records = {
        "summary": _summaries(results),
        "tests": _tests(results),
        "agreement": _agreements(results),
        "ccc-groups": _groups(results),
        "values": [
            {"person": person, "method": method, "outcome": outcome.key, "value": value}
            for outcome in outcomes.ALL
            for method in results.arms
            for person, value in results.values(outcome, method).items()
        ],
        "rois": [_of(each.person, record) for each in people for record in each.rois],
        "ccc-features": [_of(each.person, record) for each in people for record in each.features],
        "scores": results.scores,
        "people": [
            {"person": each.person} | {key: each.facts.get(key) for key in _PEOPLE_COLUMNS} for each in people
        ],
    }
    return {
        name: Table(list({key: None for record in rows for key in record}), rows)
        for name, rows in records.items()
    }


def _columns(statistic: object, columns: tuple[str, ...]) -> Record:
    return {column: getattr(statistic, column) for column in columns}


def _of(person: str, record: Record) -> Record:
    return {"person": person, **{"method" if key == "volume" else key: record[key] for key in record}}


def _summaries(results: StudyResults) -> list[Record]:
    return [
        {"outcome": outcome.key, "method": method}
        | _columns(summarise(list(results.values(outcome, method).values())), _SUMMARY_COLUMNS)
        for outcome in outcomes.ALL
        for method in results.methods_with(outcome)
    ]


def _tests(results: StudyResults) -> list[Record]:
    records = []
    for outcome in outcomes.ALL:
        tests = results.tests(outcome)
        adjusted = holm([test.p for test in tests.values()])
        for ((method, baseline), test), holm_p in zip(tests.items(), adjusted, strict=True):
            records.append(
                {
                    "outcome": outcome.key,
                    "method": method,
                    "against": baseline,
                    **_columns(test, _TEST_COLUMNS),
                }
                | {"holm_p": holm_p}
            )
    return records


def _agreements(results: StudyResults) -> list[Record]:
    return [
        {"outcome": outcome.key, "method": method, **_columns(agreement(*pairs), _AGREEMENT_COLUMNS)}
        for outcome in AGREEMENT_OUTCOMES
        for method in results.methods
        if method != REFERENCE and (pairs := results.pairs(outcome, method, REFERENCE)).size
    ]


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
