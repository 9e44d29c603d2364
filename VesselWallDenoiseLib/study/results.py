"""A cohort's results. The person is the unit: her ROIs, and her readers' scores, are averaged first."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ..measure.geometry.scans import REFERENCE
from .measures import outcomes
from .measures.outcomes import OutcomeMeasure
from .methods import INPUT, SELF_SUPERVISED
from .person import PersonResults
from .scoring.key import BlindingKey
from .scoring.scores import Score
from .statistics import PairedTest, paired_test

BASELINES = (INPUT, REFERENCE, SELF_SUPERVISED)
"""What the paper tests the other methods against."""


@dataclass
class StudyResults:
    """Everything that a report shows."""

    methods: list[str]
    people: list[PersonResults] = field(default_factory=list)
    unpaired: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    """Why each of these people could not be studied."""
    failed_dicom: set[str] = field(default_factory=set)
    """Those whose reason stays out of the report: scanners put patients' names and UIDs in file names."""
    scores: list[dict[str, object]] = field(default_factory=list)
    unused_scores: int = 0
    """How many scores are of people who have left, or of volumes that the key does not know."""
    earlier_arms: list[str] = field(default_factory=list)
    """Volumes that were scored and then superseded, as by new weights. They have scores and nothing else."""
    _only_scored: list[PersonResults] = field(default_factory=list)

    @property
    def arms(self) -> list[str]:
        """The methods, and then the earlier arms."""
        return [*self.methods, *self.earlier_arms]

    def add_scores(self, scores: Iterable[Score], key: BlindingKey) -> None:
        """Give each score to the person and the arm whose volume the reader saw."""
        shown: dict[str, list[tuple[str, str]]] = {}
        for measured in self.people:
            for method, code in measured.codes.items():  # two names for one model share a volume
                shown.setdefault(code, []).append((measured.person, method))
        shown |= {code: [owner] for code, owner in key.earlier_arms(shown).items()}
        people = {each.person: each for each in self.people}
        for score in scores:
            self.unused_scores += score.code not in shown
            for person, arm in shown.get(score.code, ()):
                if person not in people:  # she failed in this run
                    people[person] = PersonResults(person)
                    self._only_scored.append(people[person])
                people[person].add(outcomes.VISUAL[score.criterion], arm, score.value, part=score.reader)
                about = {"person": person, "method": arm, "reader": score.reader}
                self.scores.append(about | {"criterion": score.criterion, "score": score.value})
        self.earlier_arms = sorted({str(row["method"]) for row in self.scores} - set(self.methods))

    def values(self, outcome: OutcomeMeasure, method: str) -> dict[str, float]:
        """By person. All her methods are averaged over the same ROIs or readers, if they share any."""
        values = {}
        for measured in (*self.people, *self._only_scored):
            if parts := _parts(measured, outcome, method):
                others = [each for arm, each in measured.values[outcome.key].items() if arm in self.methods]
                shared = [value for part, value in parts.items() if all(part in other for other in others)]
                values[measured.person] = float(np.mean(shared or list(parts.values())))
        return values

    def methods_with(self, outcome: OutcomeMeasure) -> list[str]:
        """The arms that have a value of this outcome for anyone."""
        return [method for method in self.arms if self.values(outcome, method)]

    def pairs(self, outcome: OutcomeMeasure, method: str, other: str) -> np.ndarray:
        """Two rows, with a column a person. Only an ROI or a reader that has both values counts."""
        pairs = []
        for measured in self.people:
            ours, theirs = _parts(measured, outcome, method), _parts(measured, outcome, other)
            if shared := [(value, theirs[part]) for part, value in ours.items() if part in theirs]:
                pairs.append(np.mean(shared, axis=0))
        return np.reshape(pairs, (-1, 2)).T

    def test(self, outcome: OutcomeMeasure, method: str, other: str) -> PairedTest | None:
        """The paired test of `method` minus `other`, or None if nobody has both."""
        pairs = self.pairs(outcome, method, other)
        return paired_test(*pairs) if pairs.size else None

    def tests(self, outcome: OutcomeMeasure) -> dict[tuple[str, str], PairedTest]:
        """Each method against each baseline, every pair once."""
        return {
            (method, baseline): test
            for place, baseline in enumerate(BASELINES)
            for method in self.arms
            if method not in BASELINES[: place + 1] and (test := self.test(outcome, method, baseline))
        }

    def feature_cccs(self) -> tuple[list[str], dict[str, np.ma.MaskedArray]]:
        """The features' names, and by method their CCCs as (person, feature), masked where undefined."""
        found: dict[str, dict[str, list[float | None]]] = {}
        for record in (record for measured in self.people for record in measured.features):
            found.setdefault(record["volume"], {}).setdefault(record["feature"], []).append(record["ccc"])
        return list(found.get(INPUT, ())), {
            method: np.ma.masked_invalid(np.array(list(found[method].values()), float).T)
            for method in self.methods
            if method in found
        }


def _parts(measured: PersonResults, outcome: OutcomeMeasure, method: str) -> dict[str, float]:
    return measured.values.get(outcome.key, {}).get(method, {})
