"""How well each radiomic feature of a scan agrees with a reference scan's, across squares."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from ...errors import InputError
from ...rois import Roi, SquareRoi, Tissue, words_of
from ..geometry.registration import aligned_reference
from ..geometry.scans import REFERENCE, Alignment, Image, Images, Scan, named_scans
from ..geometry.selection import Unmeasurable
from ..geometry.slices import Rectangle, directions_of, turned_like
from ..quality.snr import as_rois
from .ccc import Concordance, concordance
from .feature_pool import features_of_all
from .features import MARGIN, require_pyradiomics
from .squares import USUAL_COUNT, propose_squares, rectangle_of, tile_region

FEWEST_SQUARES = 6
ADVISED_SQUARES = 30
PROPOSED_NOTE = "The squares were proposed from brightness and uniformity alone."

_MOST_TILT_DEGREES = 10


@dataclass(frozen=True, eq=False)
class RadiomicsResult:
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


def radiomics_concordance(
    images: Images,
    reference: Image,
    rois: Roi | Iterable[Roi] | None = None,
    *,
    count: int = USUAL_COUNT,
    reference_name: str = REFERENCE,
    progress: Callable[[float], None] | None = None,
) -> RadiomicsResult:
    """Lin's CCC of the paper's 465 features, for each image against the reference, across squares.

    `images` is one image, a list, or a dict by name. The reference is registered to the first and matched
    in gain, unless it is a Scan: `Scan(volume)` is compared as it is.

    Squares among the `rois` are used. If there is none, the regions that are not wall, lumen, CSF or air
    are tiled, with at most `count` squares. Without `rois`, `count` squares are proposed.

    `progress` gets the share done after each square, and may raise Cancelled.
    """
    version = require_pyradiomics().__version__
    scans = named_scans(images)
    first = next(iter(scans.values()))
    check_square_count(count)
    skipped: list[tuple[str, str]] = []
    notes: list[str] = []
    squares = None if rois is None else _squares_among(as_rois(rois), first, count, skipped, notes)
    if squares is not None:
        _check_enough(len(squares), skipped)  # before the wait for registration
    partner = aligned_reference(first, reference)
    everything = [*scans.items(), (reference_name, partner)]
    if squares is None:
        # Chosen on the reference where its grid allows, so that separate runs against it share them.
        alike = np.allclose(turned_like(partner, first).steps, first.steps, rtol=0.01)
        alike &= partner.slice_axis == partner.axis_facing(directions_of(first)[first.slice_axis])
        squares = propose_squares(partner if alike else first, count, within=[*scans.values(), partner])
        notes.append(PROPOSED_NOTE)

    cuts: dict[SquareRoi, list[np.ndarray]] = {}
    places = set()
    for square in squares:
        rectangle = rectangle_of(square, first)
        try:
            if (place := rectangle.corners.round(3).tobytes()) in places:
                raise Unmeasurable("It repeats another square.")
            cuts[square] = [_cut(rectangle, name, scan, notes) for name, scan in everything]
            places.add(place)
        except Unmeasurable as reason:
            skipped.append((square.name, str(reason)))
    _check_enough(len(cuts), skipped)
    if len(cuts) < ADVISED_SQUARES:
        notes.append(f"With {len(cuts)} squares each CCC is uncertain; use {ADVISED_SQUARES} or more.")

    features = features_of_all([pixels for by_scan in cuts.values() for pixels in by_scan], progress)
    values = np.reshape([list(each.values()) for each in features], (len(cuts), len(everything), -1))
    rows, columns = rectangle_of(next(iter(cuts)), first).size_mm.tolist()
    return RadiomicsResult(
        volumes={name: concordance(values[:, index], values[:, -1]) for index, name in enumerate(scans)},
        features=list(features[0]),
        squares=list(cuts),
        square_mm=(columns, rows),
        skipped=skipped,
        reference=reference_name,
        alignment=partner.alignment,
        notes=list(dict.fromkeys(notes)),
        pyradiomics_version=version,
    )


def check_square_count(count: int) -> None:
    if count < FEWEST_SQUARES:
        raise InputError(f"CCC needs at least {FEWEST_SQUARES} squares, not {count}. Ask for more.")


def _squares_among(
    rois: list[Roi], scan: Scan, count: int, skipped: list[tuple[str, str]], notes: list[str]
) -> list[SquareRoi]:
    if dropped := [roi for roi in rois if isinstance(roi, SquareRoi)]:
        if len(dropped) < len(rois):
            notes.append("The ROIs include squares, so no region was tiled.")
        return dropped
    tiles = []
    for region in rois:
        try:
            if region.tissue not in (Tissue.PARENCHYMA, Tissue.OTHER) or "air" in words_of(region.name):
                raise Unmeasurable("It is not parenchyma.")
            tiles += tile_region(scan, region)
        except Unmeasurable as reason:
            skipped.append((region.name, str(reason)))
    if len(tiles) > count:
        notes.append(f"The regions hold {len(tiles)} squares; {count} were taken at even steps.")
        return [tiles[index] for index in np.linspace(0, len(tiles) - 1, count).round().astype(int)]
    return tiles


def _cut(rectangle: Rectangle, name: str, scan: Scan, notes: list[str]) -> np.ndarray:
    moved = rectangle.on(turned_like(scan, rectangle.scan))
    try:
        pixels = moved.pixels(MARGIN)
        if not np.ptp(pixels[MARGIN:-MARGIN, MARGIN:-MARGIN]):  # PyRadiomics would give placeholders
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


def _check_enough(count: int, skipped: list[tuple[str, str]]) -> None:
    if count < FEWEST_SQUARES:
        telling = max(skipped, key=lambda each: len(each[1]), default=None)
        why = f" Left out: {len(skipped)}, such as {telling[0]!r}. {telling[1]}" if telling else ""
        raise InputError(
            f"CCC needs at least {FEWEST_SQUARES} usable squares ({ADVISED_SQUARES} are advised) and has "
            f"{count}. Add {FEWEST_SQUARES - count} or more.{why}"
        )
