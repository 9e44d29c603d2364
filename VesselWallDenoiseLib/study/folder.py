"""A study's output folder: each person's results, so that a run can resume, and the blinded volumes."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import InputError, OutputError
from ..inference.cards import checksum
from ..io import atomic_write, check_output, file_stamps, overlap
from ..measure.geometry.scans import REFERENCE
from .cohort import PersonFiles
from .person_results import PersonResults
from .plan import INPUT, StudyPlan
from .report.examples import ExampleImages
from .scoring.key import BlindingKey
from .scoring.questions import Question
from .scoring.reading_list import AGAIN, LIST_FILE, ReadingList, choose_repeats, read_list
from .scoring.volumes import stored_codes, volume_file
from .stored import read_json, write_json

_MARK_FILE = "study.json"
_FORMAT_VERSION = 2
"""Of the folder as a whole. Version 1 had no key file, and release 0.1.0 would delete its earlier arms."""
_WORK_FOLDER = "work"
_PERSON_FILES = "[0-9a-f]" * 16
_PERSON_KEYS = (
    *("person", "fingerprint", "codes", "trained_on", "refused", "values", "rois", "arteries", "features"),
    *("feature_values", "acquisitions", "facts", "notes"),
)


def cache_key_of(person: PersonFiles, plan: StudyPlan) -> str:
    """A checksum of everything that the person's results depend on."""
    models = {name: [model.card.files, model.card.training] for name, model in plan.models.items()}
    inputs = (person.scans, person.rois, person.paths, person.masks)
    stamps = [[file_stamps(path) for path in paths] for paths in inputs]
    settings = plan.radiomics_settings if person.masks else None
    parts = [stamps, list(person.compared), models, plan.blends, plan.squares, settings, plan.seed]
    return checksum(json.dumps([*parts, plan.device, plan.versions], sort_keys=True).encode())


def _parse(stored: dict) -> tuple[str, PersonResults]:
    return stored["basis"], PersonResults(**{key: stored[key] for key in _PERSON_KEYS})


def _codes_to_read(measured: PersonResults, plan: StudyPlan) -> list[str]:
    return [code for method, code in measured.codes.items() if method in plan.read_arms]


def update_reading_folder(
    plan: StudyPlan,
    key: BlindingKey,
    studied: list[PersonResults],
    scored: set[str],
    questions: list[Question],
    repeats: float,
) -> ReadingList:
    """Bring the readers' list up to date, and delete the volumes that must not stay.

    Readers get the chosen arms, and any other volume that somebody has begun to score. If no arm is to be
    read, they keep their list, less the people who left. `scored` holds the showings that have a score.
    """
    folder, stored, listed = (
        plan.reading_folder,
        stored_codes(plan.reading_folder),
        read_list(plan.reading_folder),
    )
    input_codes, seen = (
        {each.person: each.codes[INPUT] for each in studied},
        {each.removesuffix(AGAIN) for each in scored},
    )
    # A volume that the key does not know was left by a stopped run, unless somebody has scored it.
    unknown = stored - seen - {entry.code for entry in key.entries}
    unwanted = stored & key.codes_to_delete(seen, input_codes) | unknown
    if plan.read_arms:
        codes = {code for each in studied for code in _codes_to_read(each, plan)}
        codes |= {entry.code for entry in key.entries if entry.person in input_codes} & seen & stored
        names = [each.name for each in questions]
        earlier = (
            each for each in (*listed.own_questions, *listed.earlier_questions) if each.name not in names
        )
        twice = choose_repeats(codes, repeats, plan.seed, scored)
        listed = ReadingList(plan.seed, codes, twice, tuple(questions), tuple(earlier))
        listed.write(folder)
    elif (folder / LIST_FILE).exists():
        codes = ({entry.code for entry in key.entries} - unwanted) & stored & set(listed.codes)
        listed = replace(listed, codes=codes, repeats=codes.intersection(listed.repeats))
        listed.write(folder)
    for code in unwanted:
        volume_file(folder, code).unlink()
    return listed


@dataclass(frozen=True)
class StudyFolder:
    """The folder that `--out` names."""

    path: Path

    def claim(self, inputs: list[Path], plan: StudyPlan) -> BlindingKey:
        """Take over a new folder or an earlier study's, and give its key. Any other folder is refused."""
        if shared := [folder for folder in inputs if overlap(self.path, folder)]:
            raise OutputError(f"{self.path} lies in or holds the input {shared[0]}. Choose another folder.")
        check_output(self.path, folder=True, overwrite=True)
        key_file = self.path / _WORK_FOLDER / "key.json"
        if (self.path / _MARK_FILE).exists():
            read_json(self.path / _MARK_FILE, dict, _FORMAT_VERSION)
        elif any(self.path.glob("[!.]*")) and not key_file.exists():
            raise OutputError(f"{self.path} holds files that are not a study. Choose a new or empty folder.")
        key = BlindingKey(key_file)
        # Release 0.1.0 kept the codes only in the people's results, which this run will replace.
        found = []
        for file in sorted((self.path / _WORK_FOLDER).glob(f"{_PERSON_FILES}.json")):
            with suppress(InputError):
                found.append(read_json(file, lambda old: (old["person"], old["codes"], old["codes"][INPUT])))
        had_reference = any(REFERENCE in codes for _, codes, _ in found)
        if had_reference and not plan.has_reference:
            raise InputError(f"The study in {self.path} has long scans. Give --reference, or another --out.")
        write_json(self.path / _MARK_FILE, plan.made_with.record(), _FORMAT_VERSION)
        for person, codes, input_code in found:
            key.add(person, codes, input_code, dict.fromkeys(codes, "release 0.1.0"))
        return key

    def load_if_current(self, person: str, cache_key: str, plan: StudyPlan) -> PersonResults | None:
        """The person's stored results, or None if they are missing, damaged or made from something else."""
        with suppress(InputError):
            stored_key, measured = read_json(self._file(person, ".json"), _parse)
            needed = [self._file(person, ".npz")]
            needed += [volume_file(plan.reading_folder, code) for code in _codes_to_read(measured, plan)]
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
