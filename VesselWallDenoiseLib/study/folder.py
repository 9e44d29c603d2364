"""A study's output folder, and the results that it keeps of each person so that a run can resume."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError, OutputError
from ..inference.cards import checksum
from ..io import atomic_write, check_output, file_stamps, overlap
from .cohort import PersonFiles
from .person import PersonResults, StudyPlan
from .report.examples import ExampleImages
from .scoring.volumes import volume_file
from .stored import read_json, write_json

_MARK_FILE = "study.json"
_WORK_FOLDER = "work"
_PERSON_KEYS = ("person", "codes", "trained_on", "values", "rois", "features", "facts", "notes")


def cache_key_of(person: PersonFiles, plan: StudyPlan) -> str:
    """A checksum of everything that the person's results depend on."""
    models = {name: [model.card.files, model.card.training] for name, model in plan.models.items()}
    stamps = [file_stamps(path) for path in (person.fast, person.reference, *person.rois)]
    parts = [stamps, models, plan.squares, plan.seed, plan.device, plan.versions]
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

    def load_if_current(self, person: str, cache_key: str, plan: StudyPlan) -> PersonResults | None:
        """The person's stored results, or None if they are missing, damaged or made from something else."""
        with suppress(InputError):
            stored = read_json(self._file(person, ".json"), "basis", *_PERSON_KEYS)
            needed = [self._file(person, ".npz")]
            if plan.reading_folder:
                needed += [volume_file(plan.reading_folder, code) for code in stored["codes"].values()]
            if stored["basis"] == cache_key and all(map(Path.exists, needed)):
                return PersonResults(*(stored[key] for key in _PERSON_KEYS))
        return None

    def store(self, measured: PersonResults, examples: ExampleImages, cache_key: str) -> None:
        """Keep a person's results. Her JSON file is written last, and so vouches for the rest."""
        record = self._file(measured.person, ".json")
        record.unlink(missing_ok=True)
        with atomic_write(self._file(measured.person, ".npz"), overwrite=True) as draft:
            np.savez(draft, **examples)  # type: ignore[arg-type]
        content = {
            "basis": cache_key,
            "person": measured.person,
            "codes": measured.codes,
            "trained_on": measured.trained_on,
            "values": measured.values,
            "rois": measured.rois,
            "features": measured.features,
            "facts": measured.facts,
            "notes": measured.notes,
        }
        write_json(record, content)

    def examples(self, person: str) -> ExampleImages:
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
