"""Run every method on one person, and measure the results with the functions that the panel uses."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from .. import measure
from ..errors import InputError
from ..io import read_masks, read_rois
from ..measure.geometry.scans import REFERENCE, Scan
from ..measure.radiomics.ccc import ALL_FEATURES
from ..measure.radiomics.people import mean_of_squares, on_common_scale
from ..measure.radiomics.square_choice import PROPOSED_NOTE
from ..measure.radiomics.tables import values_record
from ..rois import Roi, SquareRoi, Tissue
from .cohort import PersonFiles
from .measures import outcomes
from .measures.arteries import measure_along, read_paths
from .measures.fidelity import measure_fidelity
from .measures.parenchyma import propose_parenchyma
from .measures.reference_detail import detail_correlations
from .methods import ComparedMethods
from .person_results import PersonResults
from .person_scans import read_scans
from .plan import BLUR, INPUT, MATCHED, SELF_SUPERVISED, StudyPlan
from .report.examples import ExampleImages, cut_examples
from .scoring.volumes import code_of, volume_file, write_blinded

_OTHER_NOISE_VOXELS = 2  # acquired voxels this far apart have independent noise


def study_person(
    person: PersonFiles, plan: StudyPlan, studied: Mapping[str, str], progress: Callable[[float], None]
) -> tuple[PersonResults, ExampleImages]:
    """Her results, and the slices for the report's pictures.

    `studied` gives the other people by their fingerprints. `progress` gets the share that is done.
    """
    measured = PersonResults(person.name)
    drawn = [roi for path in person.rois for roi in read_rois(path)]
    masks = [roi for path in person.masks for roi in read_masks(path, named=False)]
    paths = read_paths(person.paths)
    scans, fingerprints = read_scans(measured, person, studied)
    fast, long = scans[INPUT], scans.get(REFERENCE)
    seen = {
        name
        for name, model in plan.models.items()
        if not set(fingerprints.values()).isdisjoint(model.card.training.get("scan_fingerprints", ()))
    }
    measured.trained_on = [method for method, model in plan.model_of.items() if model in seen]
    methods = ComparedMethods(plan, fast.volume, long.volume if long else None, measured.trained_on)
    level, voxel_mm = methods.acquired.level, float(np.median(methods.acquired.voxel_mm))
    measured.facts |= {"tissue_level": level, "blur_mm": methods.blur_mm}
    results = methods.on_whole_scan(lambda done: progress(0.1 + 0.5 * done))
    scans |= {name: Scan(volume, original=fast.volume) for name, volume in results.items()}
    scans = {name: scans[name] for name in plan.methods if name in scans}

    regions: list[Roi] = [roi for roi in drawn if not isinstance(roi, SquareRoi)]
    parenchyma = [roi for roi in regions if roi.tissue == Tissue.PARENCHYMA]
    if any(row.snr for row in measure.measure_rois(fast, parenchyma, normality=False)):
        measured.facts["parenchyma"] = "drawn"
    else:
        with measured.trying("parenchyma ROIs"):
            gap_mm = 0 if methods.acquired.has_thick_slices else _OTHER_NOISE_VOXELS * voxel_mm
            acquired = [scan for name, scan in scans.items() if name not in results]
            regions += propose_parenchyma(acquired, scans.get(SELF_SUPERVISED, scans[BLUR]), gap_mm)
            measured.facts["parenchyma"] = "proposed"
    _measure_rois(measured, scans, regions, level)
    for number, (name, points) in enumerate(paths):
        with measured.trying(f"figures along {name}"):
            for row in measure_along(scans, points):
                measured.arteries.append({"artery": name} | row)
                for outcome in outcomes.ARTERY:
                    measured.add(outcome, row["volume"], row[outcome.column], part=str(number))
    with measured.trying("BRISQUE"):
        _measure_brisque(measured, scans)
    with measured.trying("lesion test"):
        _measure_fidelity(measured, methods, plan.seed)
    progress(0.7)
    comparable = on_common_scale(scans, level)
    if long:
        with measured.trying("measure of the removed noise"):
            versions = {name: scan for name, scan in scans.items() if scan.original}
            for name, value in detail_correlations(fast, long, versions, level, voxel_mm).items():
                measured.add(outcomes.REMOVED_ANATOMY, name, value)
        with measured.trying("radiomics"):
            _measure_squares(
                measured, comparable, drawn, plan.squares, lambda done: progress(0.7 + 0.2 * done)
            )
    if masks:
        settings = plan.radiomics_settings
        rows = measure.radiomics_features(scans if settings else comparable, masks, settings=settings)
        measured.feature_values += map(values_record, rows)
        measured.notes += dict.fromkeys(f"Radiomics of {row.roi}: {row.note}" for row in rows if row.note)

    measured.codes = _blind(scans, fingerprints, level, plan)
    return measured, cut_examples(list(scans.values()), regions, level)


def _blind(
    scans: dict[str, Scan], fingerprints: dict[str, str], level: float, plan: StudyPlan
) -> dict[str, str]:
    """Give each method's volume its code, and write those that the readers do not have yet."""
    # A code does not depend on names, so that scores outlive a person's or a model's new name.
    made_by = {method: plan.models[model].card.checksum for method, model in plan.model_of.items()}
    made_by |= {name: f"{made_by[name]} at {strength}" for name, (_, strength) in plan.blends.items()}
    made_by |= {name: fingerprints[name] for name in plan.compared if name in scans}
    made_by[MATCHED] = MATCHED + made_by[SELF_SUPERVISED]
    # Readers may have scored her volumes before she had a long scan.
    sources = [[fingerprints[name] for name in (INPUT, REFERENCE) if name in scans], [fingerprints[INPUT]]]
    codes, missing = {}, {}
    for name, scan in scans.items():
        recipes = dict.fromkeys(f"{each} {made_by.get(name, name)}" for each in sources)
        found = [code_of(scan, recipe, plan.reading_folder) for recipe in recipes]
        codes[name], is_stored = max(found, key=lambda each: each[1])
        if name in plan.read_arms and not is_stored:
            missing[codes[name]] = scan
    for code in sorted(missing):  # in this order, so that no file's age tells its method
        write_blinded(missing[code], level, volume_file(plan.reading_folder, code))
    return codes


def _measure_fidelity(measured: PersonResults, methods: ComparedMethods, seed: int) -> None:
    kept = measure_fidelity(methods, seed)
    measured.facts |= {"lesions": kept.spots, "lesion_mm": kept.diameter_mm}
    for name, removed in kept.removed.items():
        measured.add(outcomes.LESIONS, name, 100 * kept.lesion_shares[name])
        measured.add(outcomes.REMOVED_SD, name, 100 * removed.sd)
        measured.add(outcomes.REMOVED_MEAN, name, 100 * removed.mean)
        measured.add(outcomes.REMOVED_FADING, name, 100 * removed.fading)


def _measure_rois(measured: PersonResults, scans: dict[str, Scan], regions: list[Roi], level: float) -> None:
    rows = measure.measure_rois(scans, regions)
    measured.rois = measure.measurement_table(rows).records
    unmeasured: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        if row.snr is None:
            unmeasured.setdefault((row.roi, row.note), []).append(row.volume)
    measured.notes += [f"{roi} in {', '.join(names)}: {note}" for (roi, note), names in unmeasured.items()]
    for index, row in enumerate(rows):
        for outcome in outcomes.OF_ROIS:
            if outcome.tissue == row.tissue and (value := getattr(row, outcome.column)) is not None:
                # Scanners give each person other units, which a mean over people must not mix.
                scale = 100 / level if outcome in outcomes.NOISES else 1
                measured.add(outcome, row.volume, scale * value, part=str(index // len(scans)))


def _measure_brisque(measured: PersonResults, scans: dict[str, Scan]) -> None:
    result = measure.brisque(scans)
    measured.notes += result.notes
    for name, score in result.scores.items():
        measured.add(outcomes.BRISQUE, name, score)


def _measure_squares(
    measured: PersonResults,
    scans: dict[str, Scan],
    drawn: list[Roi],
    count: int,
    progress: Callable[[float], None],
) -> None:
    images = {name: scan for name, scan in scans.items() if name != REFERENCE}

    def on(rois: list[Roi] | None) -> measure.RadiomicsResult:
        return measure.radiomics_concordance(images, scans[REFERENCE], rois, count=count, progress=progress)

    try:
        result, source = on(drawn), "drawn"
    except InputError:  # ROIs for SNR are seldom large enough for six squares
        if any(isinstance(roi, SquareRoi) for roi in drawn):
            raise
        result, source = on(None), "proposed"
    measured.facts |= {"squares": len(result.squares), "squares_from": source}
    measured.notes += [note for note in result.notes if note != PROPOSED_NOTE]
    measured.features = measure.feature_table(result).records
    measured.feature_values += map(values_record, mean_of_squares(result.values))
    for record in measure.group_table(result).records:
        if record["group"] == ALL_FEATURES:
            measured.add(outcomes.REPRODUCIBLE, record["volume"], record["reproducible"])
        else:
            measured.add(outcomes.MEAN_CCC[record["group"]], record["volume"], record["mean_ccc"])
