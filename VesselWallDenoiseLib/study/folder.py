"""A study's output folder, and the results that it keeps of each person so that a run can resume."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np

from ..errors import InputError, OutputError
from ..inference.cards import checksum
from ..io import check_output, overlap, whole_file
from . import reading
from .cohort import Person
from .examples import Examples
from .person import Findings, Plan
from .stored import read_json, write_json

_MARK_FILE = "study.json"
_WORK_FOLDER = "work"


def basis_of(person: Person, plan: Plan) -> str:
    """A checksum of everything that the person's results depend on."""
    models = {name: [model.card.files, model.card.training] for name, model in plan.models.items()}
    parts = [person.stamp(), models, plan.squares, plan.seed, plan.device, plan.versions]
    return checksum(json.dumps(parts, sort_keys=True).encode())


@dataclass(frozen=True)
class StudyFolder:
    path: Path

    def claim(self, inputs: list[Path]) -> None:
        """Files are replaced only in a folder that a study made."""
        if shared := [folder for folder in inputs if overlap(self.path, folder)]:
            raise OutputError(f"{self.path} lies in or holds the input {shared[0]}. Choose another folder.")
        check_output(self.path, folder=True, overwrite=True)
        if (self.path / _MARK_FILE).exists():
            read_json(self.path / _MARK_FILE)
        elif any(self.path.glob("[!.]*")):
            raise OutputError(f"{self.path} holds files that are not a study. Choose a new or empty folder.")
        else:
            write_json(self.path / _MARK_FILE, {})

    def recall(self, person: str, basis: str, plan: Plan) -> Findings | None:
        with suppress(InputError):  # what is missing or damaged is made again
            stored = read_json(
                self._file(person, ".json"), "basis", *(each.name for each in fields(Findings))
            )
            needed = [self._file(person, ".npz")]
            if plan.reading_folder:
                needed += [
                    reading.volume_file(plan.reading_folder, code) for code in stored["codes"].values()
                ]
            if stored.pop("basis") == basis and all(map(Path.exists, needed)):
                return Findings(**stored)
        return None

    def keep(self, findings: Findings, examples: Examples, basis: str) -> None:
        record = self._file(findings.person, ".json")
        record.unlink(missing_ok=True)  # it is written last, and so vouches for the rest
        with whole_file(self._file(findings.person, ".npz"), overwrite=True) as draft:
            np.savez(draft, **examples)  # type: ignore[arg-type]
        write_json(record, {"basis": basis, **asdict(findings)})

    def examples(self, person: str) -> Examples:
        with np.load(self._file(person, ".npz")) as stored:
            return dict(stored)

    def forget_all_but(self, people: list[str]) -> None:
        """The images of a person who has left the cohort must not stay."""
        kept = {self._file(person, "").name for person in people}
        for file in (self.path / _WORK_FOLDER).glob("[0-9a-f]" * 16 + ".*"):
            if file.stem not in kept:
                file.unlink()

    def _file(self, person: str, extension: str) -> Path:
        return self.path / _WORK_FOLDER / (checksum(ascii(person).encode())[:16] + extension)
