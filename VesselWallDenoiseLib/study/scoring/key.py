"""The key from each blinded volume's code to its person and its arm of the study.

Scores cannot be made again, so the key never forgets a code. When new weights or a new release change a
result, the volume that readers saw becomes an arm of its own, such as "self-supervised (release 0.1.0)".
"""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ..stored import read_json, write_json

_ENTRY_KEYS = ("code", "method", "made_with", "person", "input_code")


@dataclass
class KeyEntry:
    """What one blinded volume shows."""

    code: str
    method: str
    made_with: str
    """The weights or the release that made it."""
    person: str | None
    """None once she has left the cohort."""
    input_code: str
    """The code of the scan that it was made from, by which she is known again under another name."""


class BlindingKey:
    """The key in `file`, which must stay away from the readers. Each change is saved at once."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.entries: list[KeyEntry] = []
        if file.exists():
            self.entries = read_json(file, lambda stored: [_entry(each) for each in stored["volumes"]])

    def add(self, person: str, codes: dict[str, str], input_code: str, made_with: dict[str, str]) -> None:
        """Enter a person's volumes. `codes` and `made_with` are by method. A known volume keeps its entry."""
        known = {(entry.code, entry.method) for entry in self.entries}
        if new := [(method, code) for method, code in codes.items() if (code, method) not in known]:
            self.entries += [
                KeyEntry(code, method, made_with[method], person, input_code) for method, code in new
            ]
            self._save()

    def follow_cohort(self, cohort: Collection[str], people_by_input_code: dict[str, str]) -> None:
        """Take over the new names of people who were renamed, and forget the names of those who left."""
        for entry in self.entries:
            staying = entry.person if entry.person in cohort else None
            entry.person = people_by_input_code.get(entry.input_code, staying)
        self._save()

    def earlier_arms(self, current_codes: Collection[str]) -> dict[str, tuple[str, str]]:
        """By code, the person and the arm of each volume that is no longer one of her results."""
        arms: dict[str, tuple[str, str]] = {}
        for entry in self.entries:
            if entry.person is not None and entry.code not in current_codes and entry.code not in arms:
                arm, number = f"{entry.method} ({entry.made_with})", 1
                while (entry.person, arm) in arms.values():  # her scans were replaced more than once
                    number += 1
                    arm = f"{entry.method} ({entry.made_with}, no. {number})"
                arms[entry.code] = entry.person, arm
        return arms

    def codes_to_delete(self, scored: Collection[str], input_codes: dict[str, str]) -> set[str]:
        """The volumes of people who left, and those of replaced scans that nobody has scored.

        Any other volume stays, because a reader may be scoring a copy of it. `input_codes` is by person.
        """
        return {
            entry.code
            for entry in self.entries
            if entry.person is None
            or (
                entry.code not in scored
                and input_codes.get(entry.person, entry.input_code) != entry.input_code
            )
        }

    def _save(self) -> None:
        volumes = [{key: getattr(entry, key) for key in _ENTRY_KEYS} for entry in self.entries]
        write_json(self._file, {"volumes": volumes})


def _entry(stored: dict) -> KeyEntry:
    return KeyEntry(*(stored[key] for key in _ENTRY_KEYS))
