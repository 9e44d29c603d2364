"""The readers' scores: one JSON file a reader, in `reading/scores`."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from ...io import name_key
from ..stored import read_json, write_json
from .questions import Question
from .reading_list import LIST_FILE, read_list

SCORES_FOLDER = "scores"

Answers = dict[tuple[str, str], int]
"""One reader's scores, by a volume's code and a criterion."""


@dataclass(frozen=True)
class Score:
    """What one reader gave one volume for one question, whose name is `criterion`."""

    reader: str
    code: str
    criterion: str
    value: int


def read_scores(folder: Path) -> list[Score]:
    """Every score of every reader in a study's folder `reading`."""
    files: dict[str, Path] = {}
    scores, questions = [], read_list(folder).questions
    for file in sorted((folder / SCORES_FOLDER).glob("[!.]*.[jJ][sS][oO][nN]")):
        reader, answers = read_answers(file, questions)
        if (other := files.setdefault(name_key(reader), file)) != file:
            raise InputError(f"{other} and {file} hold the same reader's scores. Keep one of them.")
        scores += [Score(reader, *question, value) for question, value in answers.items()]
    return scores


def read_answers(file: Path, questions: Mapping[str, Question]) -> tuple[str, Answers]:
    """The reader's name and her scores. A file that cannot be read is refused, never passed over."""
    reader, answers = read_json(file, _parse)
    for (code, criterion), value in answers.items():
        if criterion not in questions:
            raise InputError(
                f"{file} answers {criterion!r}, which {LIST_FILE} does not ask. "
                "Restore that from a copy, or move these scores away."
            )
        if value not in (scale := questions[criterion].scores) or isinstance(value, bool):
            raise InputError(
                f"{file} holds something other than scores from 0 to {scale[-1]}: {value!r} for {code}. "
                "Restore it from a copy."
            )
    return reader, {question: int(value) for question, value in answers.items()}


def _parse(stored: dict) -> tuple[str, Answers]:
    by_volume = stored["scores"].items()
    answers = {
        (code, unicodedata.normalize("NFC", criterion)): value
        for code, given in by_volume
        for criterion, value in given.items()
    }
    return unicodedata.normalize("NFC", stored["reader"]).strip(), answers


def write_answers(file: Path, reader: str, answers: Answers) -> None:
    """Replace a reader's file, in one step."""
    by_volume: dict[str, dict[str, int]] = {}
    for (code, criterion), answer in answers.items():
        by_volume.setdefault(code, {})[criterion] = answer
    write_json(file, {"reader": reader, "scores": by_volume})
