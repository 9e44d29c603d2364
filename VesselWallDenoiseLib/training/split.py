"""Who is trained on, who chooses between checkpoints, and who is left for a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from ..errors import TrainingError
from ..io.cohort import find_person
from .settings import TrainingSettings

FEWEST_PEOPLE = 3
_FEWEST_TEST_PEOPLE, _ENOUGH_TEST_PEOPLE = 3, 6
"""A study's t tests need the first, and a rank test needs the second before p can fall under 0.05."""


@dataclass(frozen=True)
class Split:
    training: tuple[str, ...]
    validation: tuple[str, ...]
    test: tuple[str, ...]


def split_people(
    folders: Sequence[Mapping[str, Path]], settings: TrainingSettings, preset: str = "default"
) -> Split:
    """A seventh for validation and enough test people for a study, unless the settings name them.

    A name is one person in every folder. Folders may also hold different people.
    """
    parts, everyone = {}, [name for people in folders for name in people]
    for part, names in (("validation", settings.validation), ("test", settings.test)):
        for name in names or ():
            if not (person := find_person(everyone, name)):
                raise TrainingError(f"The settings name {name!r}, and no scan has that name. Correct them.")
            parts[person] = part
    rng = np.random.default_rng(settings.seed)
    for people in folders:
        folder = next(iter(people.values())).parent
        if len(people) < FEWEST_PEOPLE:
            raise TrainingError(f"{folder} has scans of {len(people)} people. Give at least {FEWEST_PEOPLE}.")
        wanted = {
            "validation": 1 if settings.validation else max(1, round(len(people) / 7)),
            "test": _test_count(len(people), preset) if settings.test is None else 0,
        }
        for name in rng.permutation(sorted(people.keys() - parts.keys())).tolist():
            taken = [parts.get(other) for other in people]
            parts[name] = next(
                (part for part, count in wanted.items() if taken.count(part) < count), "training"
            )
        if not {"training", "validation"} <= {parts[name] for name in people}:
            raise TrainingError(f"Nobody in {folder} is left to train or to validate on. Change the split.")
    return Split(
        *(tuple(sorted(name for name in parts if parts[name] == part.name)) for part in fields(Split))
    )


def _test_count(people: int, preset: str) -> int:
    seventh = round(people / 7)
    if preset == "paper":  # 10 / 2 / 2
        return seventh
    count = max(seventh, min(_ENOUGH_TEST_PEOPLE, people // 2))
    return count if count >= _FEWEST_TEST_PEOPLE else 0
