import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from VesselWallDenoiseLib.study.measures import outcomes
from VesselWallDenoiseLib.study.person_results import PersonResults
from VesselWallDenoiseLib.study.report import paper
from VesselWallDenoiseLib.study.results import StudyResults
from VesselWallDenoiseLib.study.scoring.kappa import reader_agreement, weighted_kappa
from VesselWallDenoiseLib.study.scoring.scores import Score
from VesselWallDenoiseLib.study.statistics import (
    agreement,
    friedman_test,
    holm,
    paired_test,
    rank_test,
    summarise,
)

# Student 1908, as R's `sleep`.
DRUG_1 = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
DRUG_2 = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])
# Bland and Altman 1986, Table 1.
WRIGHT = np.array([494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427])
MINI = np.array([512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451])


def test_the_paired_t_test_gives_rs_values_for_students_data():
    test = paired_test(DRUG_1, DRUG_2)
    assert (test.n, test.difference) == (10, pytest.approx(-1.58))
    assert (test.t, test.p) == (pytest.approx(-4.0621, abs=1e-4), pytest.approx(0.002833, abs=1e-6))
    assert (test.low, test.high) == pytest.approx((-2.4598858, -0.7001142))


def test_a_summary_gives_rs_interval_and_the_normality_tests_of_statsmodels():
    summary = summarise(DRUG_1 - DRUG_2)
    assert (summary.low, summary.high) == pytest.approx((-2.4598858, -0.7001142))
    assert summary.lilliefors_p == pytest.approx(0.058, abs=0.01)
    assert summary.ks_p == pytest.approx(0.443, abs=0.005)  # by simulation, for its distance of 0.258


def test_limits_of_agreement_match_bland_and_altmans_example():
    found = agreement(list(WRIGHT - MINI))
    assert found.bias == pytest.approx(-2.1, abs=0.05)
    assert (found.low, found.high) == pytest.approx((-22.0, 17.8), abs=0.1)
    assert (found.upper_limit - found.lower_limit) / (2 * 1.96) == pytest.approx(38.8, abs=0.05)


def test_holm_steps_down_and_passes_over_tests_that_were_not_made():
    assert holm([0.01, None, 0.04, 0.03, 0.005]) == pytest.approx([0.03, None, 0.06, 0.06, 0.02])


def test_too_few_people_or_no_variation_give_a_reason_and_no_p_value():
    assert "too few" in paired_test(DRUG_1[:2], DRUG_2[:2]).note
    assert paired_test(DRUG_1[:2], DRUG_2[:2]).p is None
    assert paired_test(DRUG_1, DRUG_1).p is None
    four = summarise(DRUG_1[:4])
    assert four.low < four.mean and four.ks_p is None and "too few" in four.note


def test_scores_that_all_differ_alike_get_a_sign_test():
    test = paired_test(np.full(14, 3.0), np.ones(14))
    assert (test.t, test.p) == (None, pytest.approx(2 / 2**14))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6), st.integers(3, 8), st.sampled_from([1e-6, 1, 37_000]))
def test_a_p_value_agrees_with_its_interval_in_any_units(seed, count, scale):
    values, others = np.random.default_rng(seed).normal([[1], [0]], 1, (2, count))
    test = paired_test(scale * values, scale * others)
    assert (test.p < 0.05) == (test.low > 0 or test.high < 0)
    assert test.p == pytest.approx(paired_test(others, values).p)


def test_the_person_is_the_unit_and_a_pair_uses_only_walls_that_both_could_measure():
    many, one = PersonResults("many walls"), PersonResults("one wall")
    for part, (ours, theirs) in enumerate([(1, 1), (3, 2), (8, None)]):
        many.add(outcomes.THICKNESS, "ours", ours, str(part))
        many.add(outcomes.THICKNESS, "theirs", theirs, str(part))
    one.add(outcomes.THICKNESS, "ours", 10, "0")
    results = StudyResults(["ours", "theirs"], [many, one])
    assert results.values(outcomes.THICKNESS, "ours") == {"many walls": 2, "one wall": 10}
    assert results.pairs(outcomes.THICKNESS, "ours", "theirs").tolist() == [[2], [1.5]]


def test_limits_are_for_one_artery_and_their_intervals_cover_the_true_limit():
    rng, true_limit, found = np.random.default_rng(0), 0.1 + 1.96 * np.hypot(0.5, 1), []
    for _ in range(300):
        found.append(agreement([0.1 + rng.normal(0, 0.5) + rng.normal(size=1 + n % 4) for n in range(12)]))
    assert np.mean([each.upper_limit for each in found]) == pytest.approx(true_limit, rel=0.04)
    assert (
        0.92 < np.mean([each.upper_limit_low < true_limit < each.upper_limit_high for each in found]) < 0.985
    )


def test_a_margin_is_met_only_by_the_limits_whole_intervals():
    found = agreement(list(WRIGHT - MINI))  # its limits are -78 and 74
    assert [found.against(margin) for margin in (40, 85, 130)] == [
        "beyond the margin",
        "undecided",
        "within the margin",
    ]
    assert agreement([1, 2]).against(100) is None


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.integers(-3, 3).filter(bool), min_size=3, max_size=6), st.integers(0, 2))
def test_the_rank_test_is_the_exact_permutation_test_with_ties_and_zeros(differences, zeros):
    exact = stats.permutation_test(
        (np.array(differences),),
        lambda d: (np.sign(d) * stats.rankdata(abs(d))).sum(),
        permutation_type="samples",
    )
    padded = np.pad(differences, (0, zeros)) / 3
    assert rank_test(padded + 1, np.ones(len(padded))).p == pytest.approx(exact.pvalue)


def test_scores_that_never_differ_are_no_finding():
    assert rank_test(np.ones(9), np.ones(9)).p == 1 and friedman_test(np.ones((4, 9))) is None


def test_weighted_kappa_is_that_of_statsmodels():
    table = [[11, 3, 1, 0], [1, 9, 0, 1], [0, 1, 10, 0], [1, 2, 0, 10]]
    scores = [pair for pair, count in np.ndenumerate(table) for _ in range(count)]
    found = weighted_kappa([(f"p{index % 10}", *pair) for index, pair in enumerate(scores)])
    assert (found.kappa, found.linear_kappa, found.same_percent) == pytest.approx(
        (0.7664, 0.7475, 80), abs=1e-4
    )
    assert found.low < found.kappa < found.high < 1
    assert weighted_kappa([("a", 2, 2), ("b", 2, 2)]).kappa is None


def test_kappa_between_readers_uses_first_showings_and_within_a_reader_both():
    given = {"A": {"x": 0, "y": 3, "x again": 3, "y again": 0, "gone": 1}, "B": {"x": 0, "y": 3, "gone": 2}}
    scores = [Score(reader, code, "q", value) for reader in given for code, value in given[reader].items()]
    rows = reader_agreement(scores, {"x": "p1", "y": "p2"})
    assert [(row["kind"], row["volumes"], row["kappa"]) for row in rows] == [
        ("between", 2, 1),
        ("within", 2, -1),
    ]


@pytest.mark.parametrize(
    ("gain", "verdict"), [(1, "no significant difference"), (3, "holds"), (-3, "the reverse holds")]
)
def test_a_finding_holds_only_after_adjustment(gain, verdict):
    rng, results = np.random.default_rng(0), StudyResults(["input", "self-supervised", "unsupervised"])
    for difference in stats.zscore(rng.normal(size=6), ddof=1) * 0.85 + gain:
        results.people.append(person := PersonResults(str(difference)))
        for method, value in zip(results.methods, (rng.normal(), difference, 0), strict=True):
            person.add(outcomes.SNRS[0], method, value)
    claim = paper.claims(results)[0]
    assert claim.test.p < 0.05 and claim.verdict == verdict
