"""A study's output folder: each person's results, so that a run can resume, and the blinded volumes."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError, OutputError
from ..inference.cards import checksum
from ..io import atomic_write, check_output, file_stamps, overlap
from .cohort import PersonFiles
from .methods import INPUT
from .person import PersonResults, StudyPlan
from .report.examples import ExampleImages
from .scoring.key import BlindingKey
from .scoring.reading_list import LIST_FILE, read_list
from .scoring.volumes import list_for_reading, stored_codes, volume_file
from .stored import read_json, write_json

_MARK_FILE = "study.json"
_FORMAT_VERSION = 2
"""Of the folder as a whole. Version 1 had no key file, and release 0.1.0 would delete its earlier arms."""
_WORK_FOLDER = "work"
_PERSON_FILES = "[0-9a-f]" * 16
_PERSON_KEYS = ("person", "codes", "trained_on", "values", "rois", "features", "facts", "notes")


def cache_key_of(person: PersonFiles, plan: StudyPlan) -> str:
    """A checksum of everything that the person's results depend on."""
    models = {name: [model.card.files, model.card.training] for name, model in plan.models.items()}
    stamps = [file_stamps(path) for path in (person.fast, person.reference, *person.rois)]
    parts = [stamps, models, plan.squares, plan.seed, plan.device, plan.versions]
    return checksum(json.dumps(parts, sort_keys=True).encode())


def _parse(stored: dict) -> tuple[str, PersonResults]:
    return stored["basis"], PersonResults(**{key: stored[key] for key in _PERSON_KEYS})


def update_reading_folder(
    plan: StudyPlan, key: BlindingKey, studied: list[PersonResults], scored: set[str]
) -> None:
    """Bring the readers' list up to date, and delete the volumes that must not stay.

    Readers get the current results, and the earlier ones that somebody has begun to score. Without
    `for_reading` they keep their list, less the people who left.
    """
    folder, stored = plan.reading_folder, stored_codes(plan.reading_folder)
    input_codes = {each.person: each.codes[INPUT] for each in studied}
    # A volume that the key does not know was left by a stopped run, unless somebody has scored it.
    unknown = stored - scored - {entry.code for entry in key.entries}
    unwanted = stored & key.codes_to_delete(scored, input_codes) | unknown
    if plan.for_reading:
        current = {code for each in studied for code in each.codes.values()}
        earlier = {entry.code for entry in key.entries if entry.person in input_codes} & scored & stored
        list_for_reading(folder, current | earlier, plan.seed)
    elif (folder / LIST_FILE).exists():
        listed = read_list(folder)
        staying = {entry.code for entry in key.entries} - unwanted
        list_for_reading(folder, staying & stored & set(listed.codes), listed.seed)
    for code in unwanted:
        volume_file(folder, code).unlink()


@dataclass(frozen=True)
class StudyFolder:
    """The folder that `--out` names."""

    path: Path

    def claim(self, inputs: list[Path]) -> BlindingKey:
        """Take over a new folder or an earlier study's, and give its key. Any other folder is refused."""
        if shared := [folder for folder in inputs if overlap(self.path, folder)]:
            raise OutputError(f"{self.path} lies in or holds the input {shared[0]}. Choose another folder.")
        check_output(self.path, folder=True, overwrite=True)
        if (self.path / _MARK_FILE).exists():
            read_json(self.path / _MARK_FILE, dict, _FORMAT_VERSION)
        elif any(self.path.glob("[!.]*")):
            raise OutputError(f"{self.path} holds files that are not a study. Choose a new or empty folder.")
        write_json(self.path / _MARK_FILE, {}, _FORMAT_VERSION)
        key = BlindingKey(self.path / _WORK_FOLDER / "key.json")
        # Release 0.1.0 kept the codes only in the people's results, which this run will replace.
        for file in sorted((self.path / _WORK_FOLDER).glob(f"{_PERSON_FILES}.json")):
            with suppress(InputError):
                _, old = read_json(file, _parse)
                key.add(old.person, old.codes, old.codes[INPUT], dict.fromkeys(old.codes, "release 0.1.0"))
        return key

    def load_if_current(self, person: str, cache_key: str, plan: StudyPlan) -> PersonResults | None:
        """The person's stored results, or None if they are missing, damaged or made from something else."""
        with suppress(InputError):
            stored_key, measured = read_json(self._file(person, ".json"), _parse)
            needed = [self._file(person, ".npz")]
            if plan.for_reading:
                needed += [volume_file(plan.reading_folder, code) for code in measured.codes.values()]
            if stored_key == cache_key and all(map(Path.exists, needed)):
                return measured
        return None

    def store(self, measured: PersonResults, examples: ExampleImages, cache_key: str) -> None:
        """Keep a person's results. Her JSON file is written last, and so vouches for the rest."""
        record = self._file(measured.person, ".json")
        record.unlink(missing_ok=True)
        with atomic_write(self._file(measured.person, ".npz"), overwrite=True) as draft:
            np.savez(draft, **examples)  # type: ignore[arg-type]
        write_json(record, {"basis": cache_key} | {key: getattr(measured, key) for key in _PERSON_KEYS})

    def examples(self, person: str) -> ExampleImages:
        """The slices that were stored for this person's pictures."""
        with np.load(self._file(person, ".npz")) as stored:
            return dict(stored)

    def forget_all_but(self, people: list[str]) -> None:
        """The images of a person who has left the cohort must not stay."""
        kept = {self._file(person, "").name for person in people}
        for file in (self.path / _WORK_FOLDER).glob(f"{_PERSON_FILES}.*"):
            if file.stem not in kept:
                file.unlink()

    def _file(self, person: str, extension: str) -> Path:
        return self.path / _WORK_FOLDER / (checksum(ascii(person).encode())[:16] + extension)
