"""How well each radiomic feature of a scan agrees with a reference scan's, across squares."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from ...errors import InputError
from ...rois import Roi, SquareRoi
from ..geometry.registration import aligned_reference
from ..geometry.scans import REFERENCE, Alignment, Image, Images, Scan, named_scans
from ..geometry.selection import Unmeasurable
from ..geometry.slices import Rectangle, directions_of, turned_like
from .ccc import Concordance, concordance
from .feature_pool import features_of_all
from .features import MARGIN, require_pyradiomics
from .mask_features import FeatureValues, name_apart, radiomics_features
from .settings import Settings, read_settings
from .square_choice import ADVISED_SQUARES, check_enough_squares, choose_squares
from .squares import USUAL_COUNT, rectangle_of

_MOST_TILT_DEGREES = 10
_INNER = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]


@dataclass(frozen=True, eq=False)
class RadiomicsResult:
    """What `radiomics_concordance` found, and the squares and the alignment that it rests on."""

    volumes: dict[str, Concordance] = field(repr=False)
    """For each image, one CCC a feature. `result.volumes[name].reproducible` is the count above 0.8."""
    features: list[str] = field(repr=False)
    squares: list[SquareRoi] = field(repr=False)
    """Those that were used."""
    square_mm: tuple[float, float]
    skipped: list[tuple[str, str]]
    """The name of each ROI that was left out of every image, and why."""
    reference: str
    alignment: Alignment
    notes: list[str]
    pyradiomics_version: str
    values: list[FeatureValues] = field(default_factory=list, repr=False)
    """The features themselves, square by square, in each image and then in the reference."""


def radiomics_concordance(
    images: Images,
    reference: Image,
    rois: Roi | Iterable[Roi] | None = None,
    *,
    count: int = USUAL_COUNT,
    reference_name: str = REFERENCE,
    progress: Callable[[float], None] | None = None,
    settings: Settings | None = None,
) -> RadiomicsResult:
    """Lin's CCC of the paper's 465 features, for each image against the reference, across squares.

    Each feature gets one CCC, across the squares: see `concordance` for the formula.

    Args:
        images: A scan and its denoised versions: one image, a list, or a dict by name.
        reference: A long scan of the same head. It is registered to the first image and matched in gain,
            unless it is a Scan: `Scan(volume)` is compared as it is.
        rois: Squares, or regions to tile with squares. Without them, squares are proposed.
        count: The most squares to tile or to propose. See `choose_squares`.
        reference_name: What tables and notes call the reference.
        progress: Gets the share that is done, from 0 to 1, and may raise Cancelled.
        settings: A PyRadiomics parameter file, for other features than the paper's. See `radiomics_features`.

    Example:
        >>> result = radiomics_concordance({"denoised": denoised}, long_scan)  # doctest: +SKIP
        >>> result.volumes["denoised"].reproducible  # doctest: +SKIP
    """
    version = require_pyradiomics().__version__
    settings = None if settings is None else read_settings(settings)
    scans = named_scans(images)
    first = next(iter(scans.values()))
    # Too few drawn squares are refused before the wait for registration.
    drawn = None if rois is None else choose_squares(scans, rois=rois, count=count)
    partner = aligned_reference(first, reference)
    choice = drawn or choose_squares(scans, partner, count=count)
    everything = [*scans.items(), (name_apart(reference_name, scans), partner)]
    skipped, notes = list(choice.skipped), list(choice.notes)

    cuts: dict[SquareRoi, list[np.ndarray]] = {}
    places = set()
    for square in choice.squares:
        rectangle = rectangle_of(square, first)
        try:
            if (place := rectangle.corners.round(3).tobytes()) in places:
                raise Unmeasurable("It repeats another square.")
            cuts[square] = [_cut(rectangle, name, scan, notes) for name, scan in everything]
            places.add(place)
        except Unmeasurable as reason:
            skipped.append((square.name, str(reason)))
    check_enough_squares(len(cuts), skipped)
    if len(cuts) < ADVISED_SQUARES:
        notes.append(f"With {len(cuts)} squares each CCC is uncertain; use {ADVISED_SQUARES} or more.")

    if settings is None:
        cut = [(square, *each) for square in cuts for each in zip(everything, cuts[square], strict=True)]
        of_each = features_of_all([pixels for *_, pixels in cut], progress)
        found = [
            FeatureValues(name, square.name, pixels[_INNER].size, scan.alignment.gain, own)
            for (square, (name, scan), pixels), own in zip(cut, of_each, strict=True)
        ]
    else:
        found = radiomics_features(dict(everything), list(cuts), settings=settings, progress=progress)
        if failed := [row for row in found if not row.features]:
            raise InputError(f"{failed[0].roi} in {failed[0].volume}: {failed[0].note}")
        notes += [row.note for row in found if row.note]
    features = [name for name in found[0].features if all(name in row.features for row in found)]
    values = np.reshape(
        [[row.features[name] for name in features] for row in found], (len(cuts), len(everything), -1)
    )
    rows, columns = rectangle_of(next(iter(cuts)), first).size_mm.tolist()
    return RadiomicsResult(
        volumes={name: concordance(values[:, index], values[:, -1]) for index, name in enumerate(scans)},
        features=features,
        squares=list(cuts),
        square_mm=(columns, rows),
        skipped=skipped,
        reference=reference_name,
        alignment=partner.alignment,
        notes=list(dict.fromkeys(notes)),
        pyradiomics_version=version,
        values=found,
    )


def _cut(rectangle: Rectangle, name: str, scan: Scan, notes: list[str]) -> np.ndarray:
    moved = rectangle.on(turned_like(scan, rectangle.scan))
    try:
        pixels = moved.pixels(MARGIN)
        if not np.ptp(pixels[_INNER]):  # PyRadiomics would give placeholders
            raise Unmeasurable("Every voxel in the ROI has the same value.")
    except Unmeasurable as reason:
        raise Unmeasurable(f"In {name}: {reason}") from None
    if (moved.shape != rectangle.shape).any():
        notes.append(
            f"In {name}, a square holds {moved.shape[2]} x {moved.shape[1]} voxels of another size. "
            "That alone changes many features."
        )
    agreement = np.sum(directions_of(moved.scan) * directions_of(rectangle.scan), axis=1).min()
    if (tilt := np.degrees(np.arccos(min(agreement, 1)))) > _MOST_TILT_DEGREES:
        notes.append(
            f"In {name}, the squares are turned by {tilt:.0f} degrees, and hold partly other tissue."
        )
    return pixels
