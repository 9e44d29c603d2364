"""A cohort's results. The person is the unit: her ROIs, and her readers' scores, are averaged first."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..measure.geometry.scans import REFERENCE
from ..measure.tables import Record
from .measures import outcomes
from .measures.outcomes import OutcomeMeasure
from .person_results import PersonResults
from .plan import INPUT, MIX, SELF_SUPERVISED
from .scoring.kappa import reader_agreement
from .scoring.key import BlindingKey
from .scoring.reading_list import AGAIN, ReadingList
from .scoring.scores import Score
from .statistics import Agreement, PairedTest, agreement, holm, paired_test, rank_test

BASELINES = (INPUT, REFERENCE, SELF_SUPERVISED, MIX)
"""What the other methods are tested against: the paper's three, and the mix."""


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
    margins: dict[str, float] = field(default_factory=dict)
    """By outcome, the largest difference from the long scan that the user says would not matter."""
    reading: ReadingList = field(default_factory=ReadingList)
    scores: list[Record] = field(default_factory=list)
    repeated_scores: list[Record] = field(default_factory=list)
    """Those of second showings, which count only for a reader's agreement with herself."""
    kappas: list[Record] = field(default_factory=list)
    unused_scores: int = 0
    """How many scores are of people who have left, or of volumes that the key does not know."""
    earlier_arms: list[str] = field(default_factory=list)
    """Volumes that were scored and then superseded, as by new weights. They have scores and nothing else."""
    _only_scored: list[PersonResults] = field(default_factory=list)
    _tests: dict[str, dict[tuple[str, str], PairedTest]] = field(default_factory=dict, repr=False)

    @property
    def arms(self) -> list[str]:
        """The methods, and then the earlier arms."""
        return [*self.methods, *self.earlier_arms]

    @property
    def baseline(self) -> str:
        """What agreement is measured against: the long scan, or else the fast one."""
        return REFERENCE if REFERENCE in self.methods else INPUT

    @property
    def visual(self) -> dict[str, OutcomeMeasure]:
        """The outcome of each question that readers were asked, by its name."""
        return {name: outcomes.of_question(each) for name, each in self.reading.questions.items()}

    @property
    def all_outcomes(self) -> list[OutcomeMeasure]:
        return [*outcomes.MEASURED, *self.visual.values()]

    def add_scores(self, scores: list[Score], key: BlindingKey) -> None:
        """Give each score to the person and the arm whose volume the reader saw."""
        shown: dict[str, list[tuple[str, str]]] = {}
        for measured in self.people:
            for method, code in measured.codes.items():  # two names for one model share a volume
                shown.setdefault(code, []).append((measured.person, method))
        shown |= {code: [owner] for code, owner in key.earlier_arms(shown).items()}
        people = {each.person: each for each in self.people}
        visual = self.visual
        for score in scores:
            code = score.code.removesuffix(AGAIN)
            self.unused_scores += code not in shown
            for person, arm in shown.get(code, ()):
                about = {"person": person, "method": arm, "reader": score.reader}
                row = about | {"criterion": score.criterion, "score": score.value}
                if code != score.code:
                    self.repeated_scores.append(row)
                    continue
                if person not in people:  # she failed in this run
                    people[person] = PersonResults(person)
                    self._only_scored.append(people[person])
                people[person].add(visual[score.criterion], arm, score.value, part=score.reader)
                self.scores.append(row)
        self.kappas = list(reader_agreement(scores, {code: owners[0][0] for code, owners in shown.items()}))
        self._tests.clear()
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

    def paired_parts(self, outcome: OutcomeMeasure, method: str, other: str) -> list[np.ndarray]:
        """For each person who has any, her ROIs, arteries or readers that have both values, as (parts, 2)."""
        people = []
        for measured in self.people:
            ours, theirs = _parts(measured, outcome, method), _parts(measured, outcome, other)
            if shared := [(value, theirs[part]) for part, value in ours.items() if part in theirs]:
                people.append(np.array(shared))
        return people

    def pairs(self, outcome: OutcomeMeasure, method: str, other: str) -> np.ndarray:
        """Two rows, with a column a person: the means of her `paired_parts`."""
        return np.reshape([each.mean(0) for each in self.paired_parts(outcome, method, other)], (-1, 2)).T

    def agreement(self, outcome: OutcomeMeasure, method: str) -> Agreement | None:
        """Of `method` with the `baseline`, or None if nobody has both."""
        people = self.paired_parts(outcome, method, self.baseline) if method != self.baseline else []
        return agreement([each[:, 0] - each[:, 1] for each in people]) if people else None

    def test(self, outcome: OutcomeMeasure, method: str, other: str) -> PairedTest | None:
        """The paired test of `method` minus `other`, or None if nobody has both."""
        pairs = self.pairs(outcome, method, other)
        return (rank_test if outcome.is_score else paired_test)(*pairs) if pairs.size else None

    def tests(self, outcome: OutcomeMeasure) -> dict[tuple[str, str], PairedTest]:
        """Each method against each baseline, every pair once, with Holm's adjustment over them all."""
        if outcome.key not in self._tests:
            tests = {
                (method, baseline): test
                for place, baseline in enumerate(BASELINES)
                for method in self.arms
                if method not in BASELINES[: place + 1] and (test := self.test(outcome, method, baseline))
            }
            adjusted = zip(tests.items(), holm([test.p for test in tests.values()]), strict=True)
            self._tests[outcome.key] = {pair: replace(test, holm_p=p) for (pair, test), p in adjusted}
        return self._tests[outcome.key]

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
