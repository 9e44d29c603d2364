"""A study from start to end: check, study each person who is not yet done, and write the report."""

import logging
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from .. import __version__, io
from ..errors import Cancelled, InputError, OutputError, VesselWallDenoiseError
from ..io.formats import image_extension
from ..measure.radiomics.features import require_pyradiomics
from ..measure.radiomics.settings import Settings, read_settings
from ..measure.radiomics.square_choice import check_square_count
from ..simulate.cohort import is_simulated
from .cohort import CohortFolders, PersonFiles, pair_people
from .folder import StudyFolder, cache_key_of, update_reading_folder
from .measures.outcomes import check_margins
from .person import study_person
from .person_results import PersonResults
from .person_scans import refuse_copy
from .plan import INPUT, StudyPlan, choose_arms, load_models
from .results import StudyResults
from .scoring.key import BlindingKey
from .scoring.questions import parse_questions
from .scoring.reading_list import check_same_answers, read_list
from .scoring.scores import read_scores
from .scoring.volumes import READING_FOLDER

_LIBRARIES = ("onnxruntime", "numpy", "scipy", "SimpleITK")

logger = logging.getLogger(__name__)


def run_study(
    *,
    fast: str | Path,
    out: str | Path,
    reference: str | Path | None = None,
    rois: str | Path | None = None,
    paths: str | Path | None = None,
    masks: str | Path | None = None,
    settings: Settings | None = None,
    models: Iterable[str | Path] = (),
    compare: Mapping[str, str | Path] | None = None,
    margins: Mapping[str, float] | None = None,
    squares: int = 50,
    example: str | None = None,
    for_reading: bool = True,
    read: Iterable[str] = (),
    questions: Iterable[str] = (),
    repeats: float = 0.2,
    seed: int = 0,
    device: str = "auto",
    progress: Callable[[float], None] | None = None,
    say: Callable[[str], None] | None = None,
) -> StudyResults:
    """Write the study of a cohort into the folder `out`, or go on with the one that is there.

    Args:
        fast, reference: Folders with one scan a person, paired by name. Without long scans, the report has
            everything that needs none.
        out: A new or empty folder, or an earlier study's. Readers' scores in it are always kept.
        rois: A folder with an ROI file or folder for each person, drawn on her fast scan.
        paths: Likewise, points along an artery, as `read_path` takes them. Each artery has its own file.
        masks: Likewise, masks for radiomics, as `read_masks` takes them.
        settings: A PyRadiomics parameter file for the masks.
        models: The folders of trained models, to compare beside the shipped ones.
        compare: By any name, folders of images that were made elsewhere. Each becomes an arm.
        margins: By outcome, such as "wall_thickness_mm", the largest difference that would not matter.
        squares: The most radiomics squares a person.
        example: The person in the report's pictures.
        for_reading: Whether to write the volumes for blinded scoring.
        read: The readers' arms, such as "input", or "self-supervised:0.5" for a strength. All by default.
        questions: Your own, after the paper's two, such as "Is there a plaque?=no;unsure;yes".
        repeats: The share of the volumes that each reader gets twice, from 0 to 1.
        seed: Sets the inserted lesions, the order of reading and the repeated volumes.
        device: "auto", "cpu", "cuda" or "mps".
        progress: Gets the share that is done, from 0 to 1, and may raise Cancelled.
        say: Gets a line of text for each person.

    Returns:
        The results. Their `failed` gives the cause for each person who could not be studied.

    Example:
        >>> run_study(fast="people/fast", reference="people/long", out="study").failed  # doctest: +SKIP
        {}
    """
    out, report, tell = Path(out), progress or (lambda done: None), say or (lambda line: None)
    compared = {name.strip(): Path(folder) for name, folder in (compare or {}).items()}
    long, drawn, followed, masked = (Path(each) if each else None for each in (reference, rois, paths, masks))
    folders, own_questions = (
        CohortFolders(Path(fast), long, drawn, followed, masked, compared),
        parse_questions(questions),
    )
    check_square_count(squares)
    check_margins(margins or {})
    if not 0 <= repeats <= 1:
        raise InputError(f"The share of repeated volumes is {repeats}. Give a number from 0 to 1.")
    if settings is not None and not masks:
        raise InputError("Radiomics settings are for masks: the squares keep the paper's. Give --masks too.")
    people, unpaired = pair_people(folders)
    if example and example not in (person.name for person in people):
        raise InputError(f"There is no person {example!r} to show. Give a name such as {people[0].name!r}.")
    versions = {"VesselWallDenoise": __version__}
    versions |= {"PyRadiomics": require_pyradiomics().__version__} if reference or masks else {}
    loaded = load_models(models, device)
    blends, read_arms = choose_arms(read, loaded, list(compared), bool(reference))
    plan = StudyPlan(
        models=loaded,
        blends=blends,
        compared=tuple(compared),
        has_reference=bool(reference),
        squares=squares,
        radiomics_settings=None if settings is None else read_settings(settings),
        seed=seed,
        device=device,
        versions=versions | {library: version(library) for library in _LIBRARIES},
        reading_folder=out / READING_FOLDER,
        read_arms=read_arms if for_reading else (),
    )
    folder = StudyFolder(out)
    key = folder.claim(folders.all, plan)
    # A damaged file, or a changed scale, is named before the long work.
    answered = {score.criterion for score in read_scores(plan.reading_folder)}
    check_same_answers(own_questions, read_list(plan.reading_folder), answered)

    results = StudyResults(plan.methods, unpaired=unpaired, margins=dict(margins or {}))
    for line in unpaired:
        tell(f"Left out {line}")
    _study_people(results, people, plan, folder, key, report, tell)
    if not results.people:
        name, reason = next(iter(results.failed.items()))
        raise InputError(f"Nobody could be studied. {name}: {reason}")

    cohort, scores = [person.name for person in people], read_scores(plan.reading_folder)
    key.follow_cohort(cohort, {each.codes[INPUT]: each.person for each in results.people})
    scored = {score.code for score in scores}
    results.reading = update_reading_folder(plan, key, results.people, scored, own_questions, repeats)
    folder.forget_all_but(cohort)
    results.add_scores(scores, key)
    shown = max(results.people, key=lambda each: (each.person == example, len(each.codes), len(each.values)))
    if example in results.failed:
        tell(f"The pictures show {shown.person}, since {example} failed.")
    from .report.write import write_report  # it imports Jinja2

    examples = folder.examples(shown.person)
    write_report(out, results, plan, shown, examples, is_simulated=is_simulated(folders.fast))
    return results


def _study_people(
    results: StudyResults,
    people: list[PersonFiles],
    plan: StudyPlan,
    folder: StudyFolder,
    key: BlindingKey,
    progress: Callable[[float], None],
    tell: Callable[[str], None],
) -> None:
    """Add each person to the results or to their `failed`, and study only those who are not yet done."""
    done: dict[str, PersonResults] = {}
    for person in people:
        with suppress(OSError, VesselWallDenoiseError):  # studying her will give the cause
            if stored := folder.load_if_current(person.name, cache_key_of(person, plan), plan):
                done[person.name] = stored
    # Those who are done are known from the start, so that a copy is refused before any work on it.
    studied = {each.fingerprint: each.person for each in reversed(done.values())}

    def report_person(share: float) -> None:
        progress((len(results.people) + len(results.failed) + share) / len(people))

    for number, person in enumerate(people, 1):
        try:
            measured, status = done.get(person.name), "already done"
            if measured is None:
                cache_key, status = cache_key_of(person, plan), "done"
                measured, examples = study_person(person, plan, studied, report_person)
                made_with = dict.fromkeys(measured.codes, f"release {__version__}")
                made_with |= {name: f"weights {made.weights}" for name, made in plan.made_with.images.items()}
                key.add(person.name, measured.codes, measured.codes[INPUT], made_with)
                folder.store(measured, examples, cache_key)
            refuse_copy(measured, studied)
        except (Cancelled, OutputError):
            raise
        except Exception as error:  # one person must not cost the cohort its report
            results.failed[person.name] = _explain(error, person.name)
            if not all(map(image_extension, person.scans)):
                results.failed_dicom.add(person.name)
            status = f"failed: {results.failed[person.name]}"
        else:
            results.people.append(measured)
            studied[measured.fingerprint] = person.name
            if measured.trained_on:
                status += f", without {', '.join(measured.trained_on)} (trained on this person)"
            status += "".join(f"; {sentence}" for sentence in measured.refused)
        report_person(0)
        tell(f"[{number}/{len(people)}] {person.name}: {status}")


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
