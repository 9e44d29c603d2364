"""Run every method on one person, and measure the results with the functions that the panel uses."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from .. import measure
from ..errors import InputError
from ..inference.cards import fingerprint
from ..inference.denoiser import Denoiser
from ..io import read_rois, read_volume
from ..measure.geometry.scans import REFERENCE, Scan
from ..measure.radiomics.ccc import ALL_FEATURES
from ..measure.radiomics.square_choice import PROPOSED_NOTE
from ..measure.tables import Record
from ..numerics.band import acquired_voxel_mm
from ..numerics.levels import tissue_level
from ..provenance import Provenance
from ..rois import Roi, SquareRoi, Tissue
from .cohort import PersonFiles
from .measures import outcomes
from .measures.fidelity import measure_fidelity
from .measures.parenchyma import propose_parenchyma
from .measures.reference_detail import detail_correlations
from .methods import BLUR_VOXELS, INPUT, MATCHED, SELF_SUPERVISED, ComparedMethods
from .report.examples import ExampleImages, cut_examples
from .scoring.volumes import code_of, volume_file, write_blinded


@dataclass(frozen=True)
class StudyPlan:
    """What is done to every person."""

    models: dict[str, Denoiser]
    squares: int
    seed: int
    device: str
    versions: dict[str, str]
    reading_folder: Path
    for_reading: bool
    """Whether blinded volumes are written into `reading_folder`."""

    @property
    def weights(self) -> dict[str, str]:
        """By method, the checksum of the weights that it uses. Methods without a network are absent."""
        weights = {name: model.card.checksum for name, model in self.models.items()}
        return weights | {MATCHED: weights[SELF_SUPERVISED]}


@dataclass
class PersonResults:
    """One person's results, as plain data."""

    person: str
    codes: dict[str, str] = field(default_factory=dict)
    """By method, the name of its volume in the blinded reading. The order is that of the examples."""
    trained_on: list[str] = field(default_factory=list)
    """The methods that were left out, because their model had seen this person."""
    values: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    """By outcome, by method, and by part: an ROI or a reader."""
    rois: list[Record] = field(default_factory=list)
    features: list[Record] = field(default_factory=list)
    facts: Record = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, outcome: outcomes.OutcomeMeasure, method: str, value: float | None, part: str = "") -> None:
        """Keep one value of one ROI or reader, which `part` names. A missing value is passed over."""
        if value is not None and np.isfinite(value):
            self.values.setdefault(outcome.key, {}).setdefault(method, {})[part] = float(value)

    @contextmanager
    def trying(self, what: str) -> Iterator[None]:
        """A measure that fails does not cost the person the others."""
        try:
            yield
        except InputError as reason:
            self.notes.append(f"No {what}. {reason}")


def study_person(
    person: PersonFiles, plan: StudyPlan, progress: Callable[[float], None]
) -> tuple[PersonResults, ExampleImages]:
    """Her results, and the slices for the report's pictures. `progress` gets the share that is done."""
    measured = PersonResults(person.name)
    drawn = [roi for path in person.rois for roi in read_rois(path)]
    fast, long = read_volume(person.fast), read_volume(person.reference)
    fingerprints = [fingerprint(fast), fingerprint(long)]
    if len(set(fingerprints)) == 1:
        raise InputError("The fast scan and the reference hold the same voxels. Give two separate scans.")
    alignment = measure.align(fast, long)
    for name, volume in ((INPUT, fast), (REFERENCE, long)):
        if warning := volume.provenance.earlier_denoising:
            measured.notes.append(f"The {name}: {warning}")
    # The note above says it once. The denoiser would say it again for every model and piece.
    fast, long = (replace(volume, provenance=Provenance()) for volume in (fast, long))
    unseen = {
        name: model
        for name, model in plan.models.items()
        if set(fingerprints).isdisjoint(model.card.training.get("scan_fingerprints", ()))
    }
    measured.trained_on = [name for name in plan.models if name not in unseen]
    measured.trained_on += [MATCHED] * (SELF_SUPERVISED not in unseen)
    level, steps = tissue_level(fast.voxels), acquired_voxel_mm(fast)
    methods = ComparedMethods(
        unseen, long, plan.models[SELF_SUPERVISED](long), BLUR_VOXELS * float(steps.min())
    )
    measured.facts = {
        "shift_mm": alignment.shift_mm,
        "rotation_degrees": alignment.rotation_degrees,
        "gain": alignment.gain,
        "anatomy_correlation": alignment.anatomy_correlation,
        "tissue_level": level,
        "blur_mm": methods.blur_mm,
    }
    progress(0.2)
    results = {name: Scan(volume) for name, volume in methods.apply(fast).items()}
    scans = {INPUT: Scan(fast), REFERENCE: Scan(long, alignment), **results}
    progress(0.6)

    regions: list[Roi] = [roi for roi in drawn if not isinstance(roi, SquareRoi)]
    parenchyma = [roi for roi in regions if roi.tissue == Tissue.PARENCHYMA]
    if any(row.snr for row in measure.measure_rois(fast, parenchyma, normality=False)):
        measured.facts["parenchyma"] = "drawn"
    else:
        with measured.trying("parenchyma ROIs"):
            regions += propose_parenchyma(scans[INPUT], Scan(methods.clean_reference, alignment))
            measured.facts["parenchyma"] = "proposed"
    _measure_rois(measured, scans, regions, level)
    with measured.trying("BRISQUE"):
        _measure_brisque(measured, scans)
    with measured.trying("lesion test"):
        kept = measure_fidelity(fast, steps, level, methods, plan.seed)
        measured.facts |= {"lesions": kept.spots, "lesion_mm": kept.diameter_mm}
        for name, removed in kept.removed.items():
            measured.add(outcomes.LESIONS, name, 100 * kept.lesion_shares[name])
            measured.add(outcomes.REMOVED_SD, name, 100 * removed.sd)
            measured.add(outcomes.REMOVED_MEAN, name, 100 * removed.mean)
            measured.add(outcomes.REMOVED_FADING, name, 100 * removed.fading)
    with measured.trying("measure of the removed noise"):
        voxel_mm = float(np.median(steps))
        for name, value in detail_correlations(
            scans[INPUT], scans[REFERENCE], results, level, voxel_mm
        ).items():
            measured.add(outcomes.REMOVED_ANATOMY, name, value)
    with measured.trying("radiomics"):
        _measure_radiomics(measured, scans, drawn, plan.squares, lambda done: progress(0.7 + 0.2 * done))

    measured.codes = _blind(scans, fingerprints, level, plan)
    return measured, cut_examples(list(scans.values()), regions, level)


def _blind(scans: dict[str, Scan], fingerprints: list[str], level: float, plan: StudyPlan) -> dict[str, str]:
    """Give each method's volume its code, and write those that the readers do not have yet."""
    # A code does not depend on names, so that scores outlive a person's or a model's new name.
    made_by = plan.weights | {MATCHED: MATCHED + plan.weights[MATCHED]}
    codes, missing = {}, {}
    for name, scan in scans.items():
        codes[name], is_stored = code_of(
            scan, f"{fingerprints} {made_by.get(name, name)}", plan.reading_folder
        )
        if plan.for_reading and not is_stored:
            missing[codes[name]] = scan
    for code in sorted(missing):  # in this order, so that no file's age tells its method
        write_blinded(missing[code], level, volume_file(plan.reading_folder, code))
    return codes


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


def _measure_radiomics(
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
    for record in measure.group_table(result).records:
        if record["group"] == ALL_FEATURES:
            measured.add(outcomes.REPRODUCIBLE, record["volume"], record["reproducible"])
        else:
            measured.add(outcomes.MEAN_CCC[record["group"]], record["volume"], record["mean_ccc"])
