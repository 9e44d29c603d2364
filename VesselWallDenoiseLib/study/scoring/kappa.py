"""Cohen's weighted kappa, between two readers and between one reader's two showings of a volume."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...measure.tables import Record
from .questions import MOST_ANSWERS
from .reading_list import AGAIN
from .scores import Score

_FEWEST_PEOPLE = 5  # for an interval
_DRAWS = 2000
_DISTANCES = np.abs(np.subtract.outer(*[np.arange(MOST_ANSWERS)] * 2))


@dataclass(frozen=True)
class Kappa:
    volumes: int
    people: int
    same_percent: float
    """How many of the volumes got the same score."""
    kappa: float | None = None
    """With quadratic weights. None if every score is the same."""
    low: float | None = None
    high: float | None = None
    linear_kappa: float | None = None


def weighted_kappa(pairs: Sequence[tuple[str, int, int]]) -> Kappa:
    """Kappa of two sets of scores, given as (person, one score, the other) for each volume.

        kappa = 1 - mean(w) / mean(w expected by chance), with w = (one score - the other)^2

    One person's volumes are not independent, so the 95% interval is a bootstrap over the people.

    Example:
        >>> weighted_kappa([("a", 0, 0), ("b", 3, 3)]).kappa
        1.0
    """
    names, first, second = zip(*pairs, strict=True)
    people, person = np.unique(names, return_inverse=True)
    tables = np.zeros((len(people), MOST_ANSWERS, MOST_ANSWERS))
    np.add.at(tables, (person, first, second), 1)
    whole = tables.sum(0)
    counts = (len(pairs), len(people), float(100 * np.trace(whole) / len(pairs)))
    if np.isnan(kappa := float(_kappa(whole, 2))):
        return Kappa(*counts)
    low = high = None
    if len(people) >= _FEWEST_PEOPLE:
        draws = np.random.default_rng(0).multinomial(len(people), [1 / len(people)] * len(people), _DRAWS)
        low, high = np.nanpercentile(_kappa(np.tensordot(draws, tables, 1), 2), [2.5, 97.5]).tolist()
    return Kappa(*counts, kappa, low, high, float(_kappa(whole, 1)))


def _kappa(tables: np.ndarray, power: int) -> np.ndarray:
    by_chance = (
        tables.sum(-1, keepdims=True) * tables.sum(-2, keepdims=True) / tables.sum((-2, -1), keepdims=True)
    )
    found, expected = ((_DISTANCES**power * each).sum((-2, -1)) for each in (tables, by_chance))
    return 1 - found / np.where(expected > 0, expected, np.nan)


def reader_agreement(scores: Sequence[Score], person_of: dict[str, str]) -> Iterator[Record]:
    """For each question, a row for each two readers and one for each reader. `person_of` is by code."""
    given: dict[str, dict[str, dict[str, int]]] = {}
    for score in scores:
        given.setdefault(score.criterion, {}).setdefault(score.reader, {})[score.code] = score.value
    for criterion, readers in given.items():
        for one, other in (*combinations(readers, 2), *((reader, reader) for reader in readers)):
            showing = AGAIN if one == other else ""
            pairs = [
                (person_of[code], value, readers[other][code + showing])
                for code, value in readers[one].items()
                if code in person_of and code + showing in readers[other]
            ]
            if pairs:
                found = weighted_kappa(pairs)
                about = {"criterion": criterion, "kind": "within" if showing else "between"}
                keys = ("volumes", "people", "same_percent", "kappa", "low", "high", "linear_kappa")
                yield (
                    about
                    | {"reader": one, "other_reader": other}
                    | {key: getattr(found, key) for key in keys}
                )
