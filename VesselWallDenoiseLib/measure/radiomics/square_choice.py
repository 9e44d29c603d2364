"""Which squares a CCC runs across. The panel, the command line and the study all ask here."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ...errors import InputError
from ...rois import Roi, SquareRoi, Tissue, as_rois, words_of
from ..geometry.registration import aligned_reference
from ..geometry.scans import Image, Images, Scan, named_scans
from ..geometry.selection import Unmeasurable
from ..geometry.slices import directions_of, turned_like
from .squares import USUAL_COUNT, propose_squares, tile_region

FEWEST_SQUARES = 6
ADVISED_SQUARES = 30
PROPOSED_NOTE = "The squares were proposed from brightness and uniformity alone."


@dataclass(frozen=True)
class SquareChoice:
    """The squares that `choose_squares` took, and what the user should know about them."""

    squares: list[SquareRoi]
    notes: list[str] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    """The name of each region that gave no square, and why."""


def choose_squares(
    images: Images,
    reference: Image | None = None,
    rois: Roi | Iterable[Roi] | None = None,
    *,
    count: int = USUAL_COUNT,
) -> SquareChoice:
    """The squares that `radiomics_concordance` uses for the same arguments.

    Squares among the `rois` come first. If there is none, the regions that are not wall, lumen, CSF or air
    are tiled. Without `rois`, squares are proposed inside every image. They are proposed on the reference
    if it has the scan's voxel size and slice plane, so that separate runs against it share their squares.

    Args:
        images: A scan and its denoised versions: one image, a list, or a dict by name.
        reference: A long scan of the same head. It is registered first, unless it is a Scan.
        rois: What the user drew, if anything.
        count: The most squares to tile or to propose.

    Example:
        >>> squares = choose_squares(fast, long_scan, count=30).squares  # doctest: +SKIP
    """
    check_square_count(count)
    scans = list(named_scans(images).values())
    first = source = scans[0]
    if rois is not None:
        choice = _drawn_squares(as_rois(rois), first, count)
        check_enough_squares(len(choice.squares), choice.skipped)
        return choice
    if reference is not None:
        scans.append(partner := aligned_reference(first, reference))
        same_voxels = np.allclose(turned_like(partner, first).steps, first.steps, rtol=0.01)
        if same_voxels and partner.slice_axis == partner.axis_facing(directions_of(first)[first.slice_axis]):
            source = partner
    return SquareChoice(propose_squares(source, count, within=scans), [PROPOSED_NOTE])


def check_square_count(count: int) -> None:
    """Raise InputError if a user asks for too few squares."""
    if count < FEWEST_SQUARES:
        raise InputError(f"CCC needs at least {FEWEST_SQUARES} squares, not {count}. Ask for more.")


def check_enough_squares(count: int, skipped: list[tuple[str, str]]) -> None:
    """Raise InputError if `count` usable squares are too few, and quote a reason from `skipped`."""
    if count < FEWEST_SQUARES:
        telling = max(skipped, key=lambda each: len(each[1]), default=None)
        why = f" Left out: {len(skipped)}, such as {telling[0]!r}. {telling[1]}" if telling else ""
        raise InputError(
            f"CCC needs at least {FEWEST_SQUARES} usable squares ({ADVISED_SQUARES} are advised) and has "
            f"{count}. Add {FEWEST_SQUARES - count} or more.{why}"
        )


def _drawn_squares(rois: list[Roi], scan: Scan, count: int) -> SquareChoice:
    if squares := [roi for roi in rois if isinstance(roi, SquareRoi)]:
        notes = ["The ROIs include squares, so no region was tiled."] if len(squares) < len(rois) else []
        return SquareChoice(squares, notes)
    skipped = []
    for region in rois:
        try:
            if region.tissue not in (Tissue.PARENCHYMA, Tissue.OTHER) or "air" in words_of(region.name):
                raise Unmeasurable("It is not parenchyma.")
            squares += tile_region(scan, region)
        except Unmeasurable as reason:
            skipped.append((region.name, str(reason)))
    if len(squares) <= count:
        return SquareChoice(squares, [], skipped)
    taken = [squares[index] for index in np.linspace(0, len(squares) - 1, count).round().astype(int)]
    note = f"The regions hold {len(squares)} squares; {count} were taken at even steps."
    return SquareChoice(taken, [note], skipped)
