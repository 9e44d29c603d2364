"""A study from start to end: check, study each person who is not yet done, and write the report."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, fields
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from .. import __version__
from ..errors import InputError, MissingPackageError, OutputError
from ..inference.cards import checksum
from ..io import check_output, overlap, whole_file
from ..io.formats import image_extension
from ..measure import FEWEST_SQUARES
from ..measure.features import require_pyradiomics
from ..simulate.cohort import is_simulated
from . import reading
from .cohort import Person, pair_people
from .methods import load_models, method_names
from .person import Findings, Plan, study_person
from .results import Results
from .stored import read_json, write_json

_MARK_FILE = "study.json"
_WORK_FOLDER = "work"


def run_study(
    *,
    fast: str | Path,
    reference: str | Path,
    out: str | Path,
    rois: str | Path | None = None,
    models: Iterable[str | Path] = (),
    squares: int = 50,
    example: str | None = None,
    for_reading: bool = True,
    seed: int = 0,
    device: str = "auto",
    progress: Callable[[float], None] | None = None,
    say: Callable[[str], None] | None = None,
) -> Results:
    """Write the study of a cohort into the folder `out`, or go on with the one that is there.

    The arguments are the options of `vwdenoise study`. `say` gets a line for each person. One who cannot
    be studied is named in the report, and in `failed` of the result.
    """
    fast, reference, out = Path(fast), Path(reference), Path(out)
    report, tell = progress or (lambda done: None), say or (lambda line: None)
    if not find_spec("jinja2"):
        raise MissingPackageError('The study needs Jinja2. Run: pip install "vessel-wall-denoise[study]"')
    require_pyradiomics()
    if squares < FEWEST_SQUARES:
        raise InputError(f"CCC needs at least {FEWEST_SQUARES} squares, not {squares}. Ask for more.")
    people, unpaired = pair_people(fast, reference, Path(rois) if rois else None)
    if example and example not in (person.name for person in people):
        raise InputError(f"There is no person {example!r} to show. Give a name such as {people[0].name!r}.")
    plan = Plan(load_models(models, device), squares, seed, out / reading.FOLDER if for_reading else None)
    _claim_folder(out, [Path(folder) for folder in (fast, reference, rois) if folder])
    reading.read_scores(out / reading.FOLDER)  # a damaged file is named before the long work

    results = Results(method_names(plan.models), unpaired=unpaired)
    for line in unpaired:
        tell(f"Left out {line}")

    def report_person(done: float) -> None:
        report((len(results.people) + len(results.failed) + done) / len(people))

    for number, person in enumerate(people, 1):
        try:
            findings = _recall(out, person, plan)
            status = "already done" if findings else "done"
            findings = findings or _study(out, person, plan, report_person)
            results.people.append(findings)
            if findings.trained_on:
                status += f", without {', '.join(findings.trained_on)} (trained on this person)"
        except InputError as error:
            results.failed[person.name] = str(error)
            if not (image_extension(person.fast) and image_extension(person.reference)):
                results.failed_dicom.add(person.name)
            status = f"failed: {error}"
        report_person(0)
        tell(f"[{number}/{len(people)}] {person.name}: {status}")
    if not results.people:
        name, reason = next(iter(results.failed.items()))
        raise InputError(f"Nobody could be studied. {name}: {reason}")

    if plan.reading_folder:
        codes = (code for findings in results.people for code in findings.codes.values())
        reading.list_for_reading(plan.reading_folder, codes, seed)
    results.add_scores(reading.read_scores(out / reading.FOLDER))
    shown = max(results.people, key=lambda each: (each.person == example, len(each.codes), len(each.values)))
    from .report import write_report  # it imports Jinja2

    with np.load(_work_file(out, shown.person, ".npz")) as examples:
        write_report(out, results, plan, shown, dict(examples), is_simulated=is_simulated(fast))
    return results


def _claim_folder(out: Path, inputs: list[Path]) -> None:
    """Files are replaced only in a folder that a study made."""
    if shared := [folder for folder in inputs if overlap(out, folder)]:
        raise OutputError(f"{out} lies in or holds the input {shared[0]}. Choose another folder.")
    check_output(out, folder=True, overwrite=True)
    if (out / _MARK_FILE).exists():
        read_json(out / _MARK_FILE)
    elif any(out.glob("[!.]*")):
        raise OutputError(f"{out} holds files that are not a study. Choose a new or empty folder.")
    else:
        write_json(out / _MARK_FILE, {})


def _work_file(out: Path, person: str, extension: str) -> Path:
    return out / _WORK_FOLDER / (checksum(ascii(person).encode())[:16] + extension)


def _basis(person: Person, plan: Plan) -> str:
    """Of everything that the person's results depend on."""
    models = {name: [model.card.files, model.card.training] for name, model in plan.models.items()}
    return checksum(json.dumps([__version__, person.stamp(), models, plan.squares, plan.seed]).encode())


def _recall(out: Path, person: Person, plan: Plan) -> Findings | None:
    with suppress(InputError):  # what is missing or damaged is made again
        stored = read_json(
            _work_file(out, person.name, ".json"), "basis", *(f.name for f in fields(Findings))
        )
        needed = [_work_file(out, person.name, ".npz")]
        if plan.reading_folder:
            needed += [reading.volume_file(plan.reading_folder, code) for code in stored["codes"].values()]
        if stored.pop("basis") == _basis(person, plan) and all(map(Path.exists, needed)):
            return Findings(**stored)
    return None


def _study(out: Path, person: Person, plan: Plan, progress: Callable[[float], None]) -> Findings:
    basis, record = _basis(person, plan), _work_file(out, person.name, ".json")
    findings, examples = study_person(person, plan, progress)
    with suppress(InputError):
        for code in set(read_json(record, "codes")["codes"].values()) - set(findings.codes.values()):
            reading.volume_file(out / reading.FOLDER, Path(code).name).unlink(missing_ok=True)
    record.unlink(missing_ok=True)  # it is written last, and so vouches for the rest
    with whole_file(record.with_suffix(".npz"), overwrite=True) as draft:
        np.savez(draft, **examples)  # type: ignore[arg-type]
    write_json(record, {"basis": basis, **asdict(findings)})
    return findings
