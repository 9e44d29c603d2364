"""What readers are asked: the two questions of the paper's Table 2, and the user's own."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from ...errors import InputError
from ...io import name_key

QUALITY, DELINEATION = "image quality", "vessel delineation"
MOST_ANSWERS = 5
_USUAL_MEANINGS = ("Poor", "Moderate", "Good", "Excellent")


@dataclass(frozen=True)
class Question:
    """One thing that a reader scores in every volume."""

    name: str
    """What score files and tables call it."""
    title: str
    meanings: tuple[str, ...]
    """Of the scores 0, 1, 2 and so on."""

    @property
    def scores(self) -> range:
        return range(len(self.meanings))


PAPER_QUESTIONS = (
    Question(
        QUALITY,
        "Image quality and artefacts",
        (
            "Poor, with a large artefact",
            "Moderate, with a moderate artefact",
            "Good, with a slight artefact",
            "Excellent, with no artefact",
        ),
    ),
    Question(
        DELINEATION,
        "Delineation of the vessel and its branches",
        (
            "Less than half of the vessel is visible",
            "More than half of the vessel is visible",
            "Adequate signal and contrast to lumen and CSF",
            "Excellent signal, sharp against lumen and CSF",
        ),
    ),
)


def parse_questions(texts: Iterable[str]) -> list[Question]:
    """The user's own questions, each typed as "TEXT" or as "TEXT=ANSWER;ANSWER;...", from score 0 up.

    Example:
        >>> parse_questions(["Is there a plaque?=no;unsure;yes"])[0].meanings
        ('no', 'unsure', 'yes')
    """
    questions: list[Question] = []
    for text in texts:
        name, has_answers, answers = (
            part.strip() for part in unicodedata.normalize("NFC", text).partition("=")
        )
        meanings = tuple(each.strip() for each in answers.split(";")) if has_answers else _USUAL_MEANINGS
        if not name or not all(meanings) or not 2 <= len(meanings) <= MOST_ANSWERS:
            raise InputError(
                f"The question {text!r} needs a text and 2 to {MOST_ANSWERS} answers. "
                'Write it as "Is there a plaque?=no;unsure;yes".'
            )
        if name_key(name) in (name_key(each.name) for each in (*PAPER_QUESTIONS, *questions)):
            raise InputError(f"Readers are already asked {name!r}. Give each question once.")
        questions.append(Question(name, name, meanings))
    return questions
