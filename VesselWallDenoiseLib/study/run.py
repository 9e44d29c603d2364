"""A study from start to end: check, study each person who is not yet done, and write the report."""

import logging
import traceback
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path

from .. import __version__, io
from ..errors import Cancelled, InputError, OutputError, VesselWallDenoiseError
from ..io.formats import image_extension
from ..measure.radiomics.features import require_pyradiomics
from ..measure.radiomics.square_choice import check_square_count
from ..simulate.cohort import is_simulated
from .cohort import PersonFiles, pair_people
from .folder import StudyFolder, cache_key_of, update_reading_folder
from .methods import INPUT, load_models, method_names
from .person import StudyPlan, study_person
from .results import StudyResults
from .scoring.key import BlindingKey
from .scoring.scores import read_scores
from .scoring.volumes import READING_FOLDER

_LIBRARIES = ("onnxruntime", "numpy", "scipy", "SimpleITK")

logger = logging.getLogger(__name__)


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
) -> StudyResults:
    """Write the study of a cohort into the folder `out`, or go on with the one that is there.

    Args:
        fast, reference: Folders with one scan a person, paired by name.
        out: A new or empty folder, or an earlier study's. Readers' scores in it are always kept.
        rois: A folder with an ROI file or folder for each person, drawn on her fast scan.
        models: The folders of trained models, to compare beside the shipped ones.
        squares: The most radiomics squares a person.
        example: The person in the report's pictures.
        for_reading: Whether to write the volumes for blinded scoring.
        seed: Sets the inserted lesions and the order of reading.
        device: "auto", "cpu", "cuda" or "mps".
        progress: Gets the share that is done, from 0 to 1, and may raise Cancelled.
        say: Gets a line of text for each person.

    Returns:
        The results. Their `failed` gives the cause for each person who could not be studied.

    Example:
        >>> run_study(fast="people/fast", reference="people/long", out="study").failed  # doctest: +SKIP
        {}
    """
    fast, reference, out = Path(fast), Path(reference), Path(out)
    report, tell = progress or (lambda done: None), say or (lambda line: None)
    check_square_count(squares)
    people, unpaired = pair_people(fast, reference, Path(rois) if rois else None)
    if example and example not in (person.name for person in people):
        raise InputError(f"There is no person {example!r} to show. Give a name such as {people[0].name!r}.")
    versions = {"VesselWallDenoise": __version__, "PyRadiomics": require_pyradiomics().__version__}
    versions |= {library: version(library) for library in _LIBRARIES}
    folder, reading_folder = StudyFolder(out), out / READING_FOLDER
    plan = StudyPlan(
        load_models(models, device), squares, seed, device, versions, reading_folder, for_reading
    )
    key = folder.claim([Path(each) for each in (fast, reference, rois) if each])
    read_scores(reading_folder)  # a damaged file is named before the long work

    results = StudyResults(method_names(plan.models), unpaired=unpaired)

    def report_person(done: float) -> None:
        report((len(results.people) + len(results.failed) + done) / len(people))

    for line in unpaired:
        tell(f"Left out {line}")
    for number, person in enumerate(people, 1):
        status = _add_person(results, person, plan, folder, key, report_person)
        report_person(0)
        tell(f"[{number}/{len(people)}] {person.name}: {status}")
    if not results.people:
        name, reason = next(iter(results.failed.items()))
        raise InputError(f"Nobody could be studied. {name}: {reason}")

    cohort, scores = [person.name for person in people], read_scores(reading_folder)
    key.follow_cohort(cohort, {each.codes[INPUT]: each.person for each in results.people})
    update_reading_folder(plan, key, results.people, {score.code for score in scores})
    folder.forget_all_but(cohort)
    results.add_scores(scores, key)
    shown = max(results.people, key=lambda each: (each.person == example, len(each.codes), len(each.values)))
    if example in results.failed:
        tell(f"The pictures show {shown.person}, since {example} failed.")
    from .report.write import write_report  # it imports Jinja2

    write_report(out, results, plan, shown, folder.examples(shown.person), is_simulated=is_simulated(fast))
    return results


def _add_person(
    results: StudyResults,
    person: PersonFiles,
    plan: StudyPlan,
    folder: StudyFolder,
    key: BlindingKey,
    progress: Callable[[float], None],
) -> str:
    """Study one person, or load her stored results. Returns a few words on what became of her."""
    try:
        cache_key, status = cache_key_of(person, plan), "already done"
        if (measured := folder.load_if_current(person.name, cache_key, plan)) is None:
            measured, examples = study_person(person, plan, progress)
            made_with = dict.fromkeys(measured.codes, f"release {__version__}")
            made_with |= {name: f"weights {weights[:8]}" for name, weights in plan.weights.items()}
            key.add(person.name, measured.codes, measured.codes[INPUT], made_with)
            folder.store(measured, examples, cache_key)
            status = "done"
        if twins := [each.person for each in results.people if each.codes[INPUT] == measured.codes[INPUT]]:
            raise InputError(f"These scans are a copy of those of {twins[0]}. Keep each person once.")
    except (Cancelled, OutputError):
        raise
    except Exception as error:  # one person must not cost the cohort its report
        results.failed[person.name] = reason = _explain(error, person.name)
        if not (image_extension(person.fast) and image_extension(person.reference)):
            results.failed_dicom.add(person.name)
        return f"failed: {reason}"
    results.people.append(measured)
    if measured.trained_on:
        status += f", without {', '.join(measured.trained_on)} (trained on this person)"
    return status


def _explain(error: Exception, person: str) -> str:
    """The reason for the report. An unexpected error's traceback goes to the log."""
    if isinstance(error, VesselWallDenoiseError):
        return str(error)
    lines, frames = traceback.format_exception(error), traceback.extract_tb(error.__traceback__)
    if any(Path(frame.filename).is_relative_to(Path(io.__file__).parent) for frame in frames):
        # A message from reading a file may quote its header, and so name the patient.
        lines = ["Traceback (most recent call last):\n", *frames.format(), type(error).__name__]
    logger.error("%s could not be studied.\n%s", person, "".join(lines))
    return f"Unexpected {type(error).__name__}. The command's output has its traceback."
