"""What the paper found, and whether a cohort agrees."""

from dataclasses import dataclass

from ...measure.geometry.scans import REFERENCE
from ...measure.radiomics.ccc import ALL_FEATURES
from ...measure.radiomics.features import FIRST_ORDER, TEXTURE, WAVELET
from ..measures import outcomes
from ..methods import INPUT, SELF_SUPERVISED, UNSUPERVISED
from ..results import StudyResults
from ..scoring.questions import DELINEATION, QUALITY
from ..statistics import SIGNIFICANT, PairedTest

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

    @property
    def verdict(self) -> str:
        if self.test is None:
            return "not measured"
        if self.test.p is None:
            return f"not tested: {self.test.note}"
        if self.test.p >= SIGNIFICANT:
            return "no significant difference"
        return "holds" if self.test.difference > 0 else "the reverse holds"


def claims(results: StudyResults) -> list[Claim]:
    """The comparisons on which the paper rests its two findings."""
    wall, _, parenchyma = outcomes.SNRS
    found = [(outcome, SELF_SUPERVISED, UNSUPERVISED) for outcome in (wall, parenchyma)]
    found += [(outcomes.MEAN_CCC[group], UNSUPERVISED, INPUT) for group in (TEXTURE, WAVELET)]
    found += [(outcomes.REPRODUCIBLE, UNSUPERVISED, SELF_SUPERVISED)]
    return [Claim(*each, results.test(*each)) for each in found]
