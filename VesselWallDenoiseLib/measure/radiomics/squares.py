"""The paper's 40 x 40 squares for radiomics: dropped by a click, tiled over a region, or proposed."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...errors import InputError
from ...rois import CurveRoi, MaskRoi, Roi, SquareRoi
from ..geometry.coarse import coarse_copy, depth_in_head, tissue_threshold
from ..geometry.planes import Plane
from ..geometry.scans import Image, Scan, as_scan, corner_of, transformed
from ..geometry.selection import Unmeasurable, select
from ..geometry.slices import Rectangle, directions_of, turned_like, upright
from .features import MARGIN

SIDE = 40
USUAL_COUNT = 100

_BLOCK = 5  # uniformity is judged on means of 5 x 5 voxels, which hold little noise
_SLICE_GAP_MM = 1.0  # nearer slices of a zero-filled scan repeat each other
_SCALP_MM = 15.0
_MOST_VARIATION = 0.25
_ALWAYS_UNIFORM = 0.05


def rectangle_of(square: SquareRoi, scan: Scan) -> Rectangle:
    """The 40 x 40 voxels that a square takes from a scan."""
    return Rectangle.around(upright(scan, square.normal), square.centre, SIDE, SIDE)


def square_corners(image: Image, square: SquareRoi) -> np.ndarray:
    """The outline of the voxels that a square takes from an image, for drawing it.

    Args:
        image: The scan.
        square: Its centre is moved to the nearest place where it holds whole voxels.

    Returns:
        Four world points (4, 3) in mm, in order around the square.

    Example:
        >>> square_corners(scan, SquareRoi("a", (10, -4, 22))).shape  # doctest: +SKIP
        (4, 3)
    """
    return rectangle_of(square, as_scan(image)).corners


def tile_region(image: Image, region: Roi) -> list[SquareRoi]:
    """Squares of 40 x 40 voxels that lie wholly inside a region, none overlapping another.

    Args:
        image: The scan whose voxels the squares hold.
        region: A curve or a mask. InputError is raised if no square fits in it.

    Example:
        >>> squares = tile_region(scan, MaskRoi("parenchyma", mask))  # doctest: +SKIP
    """
    scan = as_scan(image)
    select(region, scan)
    view = upright(scan, flat_normal(region))
    selection = select(region, view)
    starts = [(k, *start) for k, layer in enumerate(selection.inside) for start in _tile(layer)]
    if not starts:
        rows, columns = SIDE * view.steps[1:]
        raise Unmeasurable(
            f"No square of {SIDE} x {SIDE} voxels ({columns:.1f} x {rows:.1f} mm) fits in the region. "
            "Draw it larger, and in a view that is parallel to the scan's own slices, rows or columns."
        )
    return _squares(region.name, view, np.array(starts) + corner_of(selection.box))


def propose_squares(
    image: Image, count: int = USUAL_COUNT, *, within: Iterable[Image] = ()
) -> list[SquareRoi]:
    """Squares of 40 x 40 voxels in uniform tissue, spread over the slices, none overlapping another.

    Tissue is told by brightness and uniformity alone, so look at the squares. The same scan always gives
    the same ones. For a CCC, `choose_squares` also decides which scan to propose them on.

    Args:
        image: The scan.
        count: The most squares to give.
        within: Other images, in the same world coordinates, that must hold each square too.

    Example:
        >>> squares = propose_squares(scan, 30)  # doctest: +SKIP
    """
    if count < 1:
        raise InputError(f"The number of squares is {count}. Ask for at least one.")
    view = upright(as_scan(image))
    if min(view.shape[1:]) < SIDE:
        raise InputError(
            f"The slices are smaller than a square of {SIDE} x {SIDE} voxels. Give a larger scan."
        )
    others = [turned_like(as_scan(other), view) for other in within]
    gap = int(np.clip(round(_SLICE_GAP_MM / view.steps[0]), 1, max(1, view.shape[0] // 8)))
    factors = np.array([gap, _BLOCK, _BLOCK])
    blocks = Scan(coarse_copy(view, factors * view.steps))
    variation = _variation(blocks.volume.voxels)

    free = np.isfinite(variation)
    candidates = np.argwhere(free)
    if not len(candidates):
        raise InputError("No uniform tissue is large enough for a square. Place the squares yourself.")
    # CCC needs squares that differ, so the more uniform half is drawn from evenly, not best first.
    rank = np.maximum(variation[free], max(np.median(variation[free]), _ALWAYS_UNIFORM))
    middles = transformed(blocks.to_world, candidates + np.array([0, 1, 1]) * (SIDE / _BLOCK - 1) / 2)
    rank += _near_air(blocks, middles)  # scalp can be as uniform as brain, so it comes last
    shuffle = np.random.RandomState(0).random_sample(len(rank))  # this stream is fixed across releases
    starts, reach = [], SIDE // _BLOCK
    for k, j, i in candidates[np.lexsort([shuffle, rank])].tolist():
        if not free[k, j, i]:
            continue
        rectangle = Rectangle(view, factors * (k, j, i) + (gap // 2, 0, 0), np.array([1, SIDE, SIDE]))
        if all(map(_is_readable, [rectangle, *map(rectangle.on, others)])):
            free[k, max(0, j - reach + 1) : j + reach, max(0, i - reach + 1) : i + reach] = False
            starts.append(rectangle.start.tolist())
            if len(starts) == count:
                break
    return _squares("square", view, np.array(sorted(starts)))


def _is_readable(rectangle: Rectangle) -> bool:
    try:
        rectangle.pixels(MARGIN)
    except Unmeasurable:
        return False
    return True


def _variation(blocks: np.ndarray) -> np.ndarray:
    """SD / mean of the blocks in the square that starts at each block; infinite outside parenchyma."""

    def over_squares(values: np.ndarray, combine: np.ufunc) -> np.ndarray:
        for axis in (1, 2):
            values = combine.reduce(sliding_window_view(values, SIDE // _BLOCK, axis=axis), axis=-1)
        return values

    blocks = blocks.astype(float)
    count = (SIDE // _BLOCK) ** 2
    mean = over_squares(blocks, np.add) / count
    spread = np.sqrt(np.maximum(over_squares(blocks**2, np.add) / count - mean**2, 0))
    tissue = (mean > max(tissue_threshold(blocks), 0)) & (spread < _MOST_VARIATION * mean)
    tissue &= over_squares(blocks, np.minimum) > 0.5 * mean  # no air, bone, artery or ventricle
    tissue &= over_squares(blocks, np.maximum) < 1.6 * mean  # no fat
    if tissue.any():  # brain is the commonest uniform tissue; eyes and muscle differ from it
        tissue &= np.abs(mean / np.median(mean[tissue]) - 1) < 0.35
    return np.divide(spread, mean, out=np.full(mean.shape, np.inf), where=tissue)


def _near_air(scan: Scan, points: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    coarse = Scan(coarse_copy(scan, _SCALP_MM / 5))
    depth = np.minimum(depth_in_head(coarse.volume), 10 * _SCALP_MM)
    indices = transformed(coarse.to_index, points).T
    return ndimage.map_coordinates(depth, indices, order=1, mode="nearest") < _SCALP_MM


def flat_normal(region: Roi) -> np.ndarray | None:
    """The normal of a curve or of a thin mask; None for a region that fills a volume."""
    if isinstance(region, CurveRoi):
        return Plane.fitted_to(region.outline).normal
    if isinstance(region, MaskRoi):
        grid = Scan(region.mask)
        thinnest = int(np.argmin(grid.shape))
        if grid.shape[thinnest] < SIDE:
            return directions_of(grid)[thinnest]
    return None


def _tile(region: np.ndarray) -> list[tuple[int, int]]:
    if min(region.shape) < SIDE or np.count_nonzero(region) < SIDE**2:
        return []
    sums = np.pad(region.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    fits = sums[SIDE:, SIDE:] - sums[SIDE:, :-SIDE] - sums[:-SIDE, SIDE:] + sums[:-SIDE, :-SIDE] == SIDE**2
    starts = []
    for row in np.flatnonzero(fits.any(axis=1)).tolist():
        while fits[row, column := int(fits[row].argmax())]:
            starts.append((row, column))
            fits[row : row + SIDE, max(0, column - SIDE + 1) : column + SIDE] = False
    return starts


def _squares(name: str, view: Scan, starts: np.ndarray) -> list[SquareRoi]:
    shape, normal = np.array([1, SIDE, SIDE]), directions_of(view)[0]
    return [
        SquareRoi(f"{name} {number}", Rectangle(view, start, shape).centre, normal)
        for number, start in enumerate(starts, 1)
    ]
