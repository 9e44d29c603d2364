"""One reader's way through a study's blinded volumes."""

import re
from pathlib import Path

from ...errors import InputError
from ...io import name_key
from ...io.files.itk import itk_name
from ...volume import Volume
from .questions import Question
from .reading_list import AGAIN, LIST_FILE, digest, read_list
from .scores import SCORES_FOLDER, Answers, read_answers, write_answers
from .volumes import READING_FOLDER, volume_file


class ScoringSession:
    """Asks a reader each question for each volume, in her own order, from the first that is unanswered.

    Args:
        folder: A study's folder, or the folder `reading` from it.
        reader: Her name or initials, in any letter case.

    Example:
        >>> session = ScoringSession("study", "AB")  # doctest: +SKIP
        >>> session.score(2)  # for session.question of session.volume()  # doctest: +SKIP
    """

    def __init__(self, folder: str | Path, reader: str) -> None:
        folder = Path(folder)
        self._folder = folder if (folder / LIST_FILE).is_file() else folder / READING_FOLDER
        if not (self._folder / LIST_FILE).is_file():
            raise InputError(f"{folder} holds no volumes to score. Choose the --out folder of a study.")
        self._reader, key = reader.strip(), name_key(reader)
        if not key:
            raise InputError("The scores need a reader. Type your name or initials.")
        self._list = read_list(self._folder)
        if not self._list.codes:
            raise InputError(f"{folder} holds no volumes to score. Run the study without --no-reading.")
        self.codes = self._list.order_for(key)
        stem = re.sub(r"[^a-z0-9]+", "-", key)[:32].strip("-") or "reader"
        self._file = self._folder / SCORES_FOLDER / f"{stem}-{digest(key)[:8]}.json"
        self._questions = [(code, each.name) for code in self.codes for each in self._list.asked]
        self._answers = self._saved_answers()
        self._place = self._first_unanswered()

    @property
    def is_finished(self) -> bool:
        return self._place == len(self._questions)

    @property
    def is_at_start(self) -> bool:
        return self._place == 0

    @property
    def number(self) -> int:
        """Of the volume that is being scored, from 1."""
        return self._place // len(self._list.asked) + 1

    @property
    def question(self) -> Question:
        return self._list.questions[self.criterion]

    @property
    def criterion(self) -> str:
        """The name of the present question."""
        return self._questions[self._place][1]

    def given(self, criterion: str) -> int | None:
        """Her score for the present volume."""
        return self._answers.get((self._questions[self._place][0], criterion))

    def volume(self, number: int | None = None) -> Volume:
        """Read the volume with this number, from 1, or else the one that is being scored."""
        import SimpleITK as sitk  # Slicer has it, and lacks the package that read_volume uses for NRRD

        file = volume_file(self._folder, self.codes[(number or self.number) - 1].removesuffix(AGAIN))
        try:
            with itk_name(file) as name:
                return Volume.from_sitk(sitk.ReadImage(name))
        except (RuntimeError, OSError) as error:
            raise InputError(f"{file} does not exist, or is damaged. Copy the folder again.") from error

    def score(self, value: int) -> None:
        """Answer the present question, save, and go on."""
        if self.is_finished or value not in self.question.scores:
            raise InputError(
                "A score is one of the question's answers, and needs a volume that is being read."
            )
        answers = self._saved_answers() | {self._questions[self._place]: int(value)}
        write_answers(self._file, self._reader, answers)
        self._answers = answers
        is_last = self.question == self._list.asked[-1]
        self._place = self._first_unanswered() if is_last else self._place + 1

    def go_back(self) -> None:
        """To the question before, whose score stays until she gives another."""
        self._place = max(0, self._place - 1)

    def _saved_answers(self) -> Answers:
        return read_answers(self._file, self._list.questions)[1] if self._file.exists() else {}

    def _first_unanswered(self) -> int:
        open_places = (place for place, each in enumerate(self._questions) if each not in self._answers)
        return next(open_places, len(self._questions))
