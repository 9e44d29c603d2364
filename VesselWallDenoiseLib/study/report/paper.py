"""What the paper found, and whether a cohort agrees."""

from dataclasses import dataclass

from ...measure.geometry.scans import REFERENCE
from ...measure.radiomics.ccc import ALL_FEATURES
from ...measure.radiomics.features import FIRST_ORDER, TEXTURE, WAVELET
from ..measures import outcomes
from ..plan import INPUT, MATCHED, MIX, SELF_SUPERVISED, UNSUPERVISED
from ..results import StudyResults
from ..scoring.questions import DELINEATION, QUALITY
from ..statistics import SIGNIFICANT, PairedTest, holm

CCC = {
    INPUT: {FIRST_ORDER: (0.49, 0.28), TEXTURE: (0.50, 0.28), WAVELET: (0.47, 0.28)},
    SELF_SUPERVISED: {FIRST_ORDER: (0.43, 0.30), TEXTURE: (0.47, 0.30), WAVELET: (0.47, 0.33)},
    UNSUPERVISED: {FIRST_ORDER: (0.53, 0.35), TEXTURE: (0.71, 0.20), WAVELET: (0.62, 0.28)},
}
"""Its Table 3: the mean and SD over the features of a group."""
REPRODUCIBLE = {
    INPUT: {FIRST_ORDER: 3, TEXTURE: 17, WAVELET: 66, ALL_FEATURES: 86},
    SELF_SUPERVISED: {FIRST_ORDER: 4, TEXTURE: 16, WAVELET: 95, ALL_FEATURES: 115},
    UNSUPERVISED: {FIRST_ORDER: 6, TEXTURE: 33, WAVELET: 139, ALL_FEATURES: 178},
}
VISUAL = {
    QUALITY: {INPUT: 1.00, REFERENCE: 2.50, SELF_SUPERVISED: 2.00, UNSUPERVISED: 1.83},
    DELINEATION: {INPUT: 1.67, REFERENCE: 3.00, SELF_SUPERVISED: 2.67, UNSUPERVISED: 2.67},
}


@dataclass(frozen=True)
class Claim:
    """The paper found `outcome` higher with `better` than with `worse`."""

    outcome: outcomes.OutcomeMeasure
    better: str
    worse: str
    test: PairedTest | None
    adjusted_p: float | None
    """The larger of Holm's adjustments within the outcome, and across the claims of its table."""

    @property
    def verdict(self) -> str:
        if self.test is None:
            return "not measured"
        if self.adjusted_p is None:
            return f"not tested: {self.test.note}"
        if self.adjusted_p >= SIGNIFICANT:
            return "no significant difference"
        return "holds" if self.test.difference > 0 else "the reverse holds"


def claims(results: StudyResults) -> list[Claim]:
    """The comparisons on which the paper rests its two findings."""
    wall, _, parenchyma = outcomes.SNRS
    found = [(outcome, SELF_SUPERVISED, UNSUPERVISED) for outcome in (wall, parenchyma)]
    found += [(outcomes.MEAN_CCC[group], UNSUPERVISED, INPUT) for group in (TEXTURE, WAVELET)]
    found += [(outcomes.REPRODUCIBLE, UNSUPERVISED, SELF_SUPERVISED)]
    return _judged(results, found)


def claims_over_mix(results: StudyResults) -> list[Claim]:
    """What a CycleGAN must show to be worth its training. The first is its count of features."""
    found = [(outcome, UNSUPERVISED, MIX) for outcome in (outcomes.REPRODUCIBLE, *outcomes.MEAN_CCC.values())]
    return _judged(results, [*found, (outcomes.REPRODUCIBLE, MATCHED, MIX)])


def _judged(results: StudyResults, found: list[tuple[outcomes.OutcomeMeasure, str, str]]) -> list[Claim]:
    tests = [results.test(*each) for each in found]
    across, judged = holm([test.p if test else None for test in tests]), []
    for (outcome, better, worse), test, p in zip(found, tests, across, strict=True):
        family = results.tests(outcome)
        within = family.get((better, worse)) or family.get((worse, better))
        adjusted = None if p is None or within is None else max(p, within.holm_p or 0)
        judged.append(Claim(outcome, better, worse, test, adjusted))
    return judged
