"""`reading/reading.json`: which volumes readers are shown, which of them twice, and what is asked."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from ...inference.cards import checksum
from ..stored import read_json, write_json
from .questions import MOST_ANSWERS, PAPER_QUESTIONS, Question

LIST_FILE = "reading.json"
CODE = re.compile(r"[0-9a-f]{16}")
AGAIN = " again"
"""After a volume's code, this stands for its second showing."""
_WITH_OWN_QUESTIONS = 2
"""The format version that release 0.1.0 refuses, since it would leave those questions out."""


def digest(*parts: object) -> str:
    return checksum(" ".join(map(str, parts)).encode(errors="replace"))


@dataclass(frozen=True)
class ReadingList:
    """What readers get. It tells no volume's method or person."""

    seed: int = 0
    codes: Collection[str] = ()
    repeats: Collection[str] = ()
    """The codes of the volumes that come twice."""
    own_questions: tuple[Question, ...] = ()
    earlier_questions: tuple[Question, ...] = ()
    """No longer asked. They stay, so that their scores keep their meaning."""

    @property
    def asked(self) -> tuple[Question, ...]:
        return (*PAPER_QUESTIONS, *self.own_questions)

    @property
    def questions(self) -> dict[str, Question]:
        """Every question that may have scores, by name."""
        return {each.name: each for each in (*self.asked, *self.earlier_questions)}

    def order_for(self, reader: str) -> list[str]:
        """The showings in one reader's order. A volume's two lie about half the list apart."""
        # Sorting by a hash, unlike a shuffle, keeps the order when people are added to the study.
        places = {code: int(digest(self.seed, reader, code), 16) / 2**256 for code in self.codes}
        for code in self.repeats:
            places[code] /= 2
            places[code + AGAIN] = places[code] + 0.5
        return sorted(places, key=places.__getitem__)

    def write(self, folder: Path) -> None:
        questions = [
            {"name": each.name, "meanings": each.meanings, "is_asked": each in self.own_questions}
            for each in (*self.own_questions, *self.earlier_questions)
        ]
        content = {"seed": self.seed, "volumes": sorted(set(self.codes)), "repeats": sorted(self.repeats)}
        version = _WITH_OWN_QUESTIONS if questions else 1
        write_json(folder / LIST_FILE, content | {"questions": questions}, version)


def read_list(folder: Path) -> ReadingList:
    """The list in a folder `reading`; an empty one if there is none."""
    file = folder / LIST_FILE
    return read_json(file, _parse, _WITH_OWN_QUESTIONS) if file.exists() else ReadingList()


def _parse(stored: dict) -> ReadingList:
    codes = [code for code in stored["volumes"] if CODE.fullmatch(code)]
    asked: list[Question] = []
    earlier: list[Question] = []
    for each in stored.get("questions", ()):
        name, *meanings = (
            unicodedata.normalize("NFC", text).strip() for text in (each["name"], *each["meanings"])
        )
        if not 2 <= len(meanings) <= MOST_ANSWERS:
            raise ValueError
        (asked if each["is_asked"] else earlier).append(Question(name, name, tuple(meanings)))
    repeats = set(stored.get("repeats", ())).intersection(codes)
    return ReadingList(int(stored["seed"]), codes, repeats, tuple(asked), tuple(earlier))


def choose_repeats(codes: Collection[str], share: float, seed: int, scored: Collection[str]) -> set[str]:
    """At random, `share` of the codes, rounded up. Those whose second showing has a score come first."""
    ranked = sorted(codes, key=lambda code: (code + AGAIN not in scored, digest(seed, AGAIN, code)))
    return set(ranked[: math.ceil(round(share * len(ranked), 6))])


def check_same_answers(questions: Iterable[Question], listed: ReadingList, scored: Collection[str]) -> None:
    """Raise InputError if a question whose name is in `scored` would get other answers."""
    for question in questions:
        if question.name in scored and (before := listed.questions[question.name]) != question:
            raise InputError(
                f"Readers have scored {question.name!r} with the answers {';'.join(before.meanings)!r}. "
                "Keep those, or word the question differently."
            )
