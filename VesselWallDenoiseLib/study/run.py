"""A study from start to end: check, study each person who is not yet done, and write the report."""

from collections.abc import Callable, Iterable
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from .. import __version__
from ..errors import Cancelled, InputError, MissingPackageError, OutputError, reason_of
from ..io.formats import image_extension
from ..measure.radiomics.features import require_pyradiomics
from ..measure.radiomics.square_choice import check_square_count
from ..simulate.cohort import is_simulated
from .cohort import PersonFiles, pair_people
from .folder import StudyFolder, cache_key_of
from .methods import INPUT, load_models, method_names
from .person import StudyPlan, study_person
from .results import StudyResults
from .scoring.scores import read_scores
from .scoring.volumes import READING_FOLDER, list_for_reading

_LIBRARIES = ("onnxruntime", "numpy", "scipy", "SimpleITK")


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

    The arguments are the options of `vwdenoise study`. `say` gets a line for each person. One who cannot
    be studied is named in the report, and in `failed` of the result.
    """
    fast, reference, out = Path(fast), Path(reference), Path(out)
    report, tell = progress or (lambda done: None), say or (lambda line: None)
    if not find_spec("jinja2"):
        raise MissingPackageError('The study needs Jinja2. Run: pip install "vessel-wall-denoise[study]"')
    check_square_count(squares)
    people, unpaired = pair_people(fast, reference, Path(rois) if rois else None)
    if example and example not in (person.name for person in people):
        raise InputError(f"There is no person {example!r} to show. Give a name such as {people[0].name!r}.")
    versions = {"VesselWallDenoise": __version__, "PyRadiomics": require_pyradiomics().__version__}
    versions |= {library: version(library) for library in _LIBRARIES}
    folder, reading_folder = StudyFolder(out), out / READING_FOLDER
    plan = StudyPlan(
        load_models(models, device), squares, seed, device, versions, reading_folder if for_reading else None
    )
    folder.claim([Path(each) for each in (fast, reference, rois) if each])
    read_scores(reading_folder)  # a damaged file is named before the long work

    results = StudyResults(method_names(plan.models), unpaired=unpaired)

    def report_person(done: float) -> None:
        report((len(results.people) + len(results.failed) + done) / len(people))

    for line in unpaired:
        tell(f"Left out {line}")
    for number, person in enumerate(people, 1):
        status = _add_person(results, person, plan, folder, report_person)
        report_person(0)
        tell(f"[{number}/{len(people)}] {person.name}: {status}")
    if not results.people:
        name, reason = next(iter(results.failed.items()))
        raise InputError(f"Nobody could be studied. {name}: {reason}")

    folder.forget_all_but([person.name for person in people])
    if for_reading:
        list_for_reading(
            reading_folder, (code for measured in results.people for code in measured.codes.values()), seed
        )
    results.add_scores(read_scores(reading_folder))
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
    progress: Callable[[float], None],
) -> str:
    """Returns what became of her."""
    try:
        cache_key, status = cache_key_of(person, plan), "already done"
        if (measured := folder.load_if_current(person.name, cache_key, plan)) is None:
            measured, examples = study_person(person, plan, progress)
            folder.store(measured, examples, cache_key)
            status = "done"
        if twins := [each.person for each in results.people if each.codes[INPUT] == measured.codes[INPUT]]:
            raise InputError(f"These scans are a copy of those of {twins[0]}. Keep each person once.")
    except (Cancelled, OutputError):
        raise
    except Exception as error:  # one person must not cost the cohort its report
        results.failed[person.name] = reason_of(error)
        if not (image_extension(person.fast) and image_extension(person.reference)):
            results.failed_dicom.add(person.name)
        return f"failed: {reason_of(error)}"
    results.people.append(measured)
    if measured.trained_on:
        status += f", without {', '.join(measured.trained_on)} (trained on this person)"
    return status
