"""Lines from a lumen through its wall. They come from the ROIs alone, so every volume gets the same."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary, ref

import numpy as np

from ...rois import CurveRoi, MaskRoi, Roi
from ..geometry.planes import Plane, inside_polygon
from ..geometry.scans import Scan, corner_of, transformed
from ..geometry.selection import Unmeasurable

REACH_MM = 8.0
"""How far from its lumen a wall is looked for."""

_MOST_RAYS = 64
_MOST_POINTS = 4000
_CURVE_STEP_MM = 0.1
_SURFACE_BLUR_MM = 0.6  # evens out a mask's staircase
_MARCH_MM = np.arange(-REACH_MM, REACH_MM, 0.05)


@dataclass(frozen=True, eq=False)
class Rays:
    """Half-lines from a lumen ROI's edge through its wall ROI, in world mm."""

    origins: np.ndarray
    """(n, 3), where each ray leaves the lumen ROI."""
    directions: np.ndarray
    """(n, 3), unit vectors that point away from the lumen."""
    wall_start: np.ndarray
    """(n,), mm from the origin to where the ray enters the wall ROI."""
    wall_end: np.ndarray


_remembered: WeakKeyDictionary[Roi, tuple[ref, Rays]] = WeakKeyDictionary()


def rays_through(wall: Roi, lumen: Roi) -> Rays:
    """Rays at right angles to the lumen ROI's edge, wherever the wall ROI lies beyond it."""
    if wall not in _remembered or _remembered[wall][0]() is not lumen:
        _remembered[wall] = ref(lumen), _cast(wall, lumen)
    return _remembered[wall][1]


def distance_from(lumen: Roi, points: np.ndarray) -> np.ndarray:
    """How far each world point (n, 3) lies from a lumen mask's voxels, or from a lumen curve in its plane."""
    from scipy.spatial import KDTree

    if isinstance(lumen, CurveRoi):
        plane = Plane.fitted_to(lumen.outline)
        return KDTree(plane.flatten(_off_curve(lumen)[0])).query(plane.flatten(points))[0]
    assert isinstance(lumen, MaskRoi)
    return KDTree(transformed(Scan(lumen.mask).to_world, np.argwhere(lumen.mask.voxels))).query(points)[0]


def _cast(wall: Roi, lumen: Roi) -> Rays:
    if not (isinstance(wall, CurveRoi | MaskRoi) and isinstance(lumen, CurveRoi | MaskRoi)):
        raise Unmeasurable("A wall and its lumen must each be a closed curve or a mask.")
    origins, directions = _off_curve(lumen) if isinstance(lumen, CurveRoi) else _off_mask(lumen, wall)
    ahead = _MARCH_MM[_MARCH_MM > 0]
    points = origins[:, None] + ahead[:, None] * directions[:, None]
    in_wall = _contains(wall, points)
    entered = np.logical_or.accumulate(in_wall, axis=1)
    first_stretch = entered & ~np.logical_or.accumulate(entered & ~in_wall, axis=1)
    start = ahead[in_wall.argmax(axis=1)]
    end = start + first_stretch.sum(axis=1) * (ahead[1] - ahead[0])
    hits = np.flatnonzero(in_wall.any(axis=1) & (end < ahead[-1]))
    if not hits.size:
        raise Unmeasurable(
            f"No thickness: the wall ROI must lie beside its lumen, in its plane and within {REACH_MM:g} mm."
        )
    hits = _spread(hits, _MOST_RAYS)
    return Rays(origins[hits], directions[hits], start[hits], end[hits])


def _off_curve(lumen: CurveRoi) -> tuple[np.ndarray, np.ndarray]:
    from scipy.ndimage import gaussian_filter1d

    plane = Plane.fitted_to(lumen.outline)
    closed = plane.flatten(np.vstack([lumen.outline, lumen.outline[:1]]))
    travelled = np.r_[0, np.cumsum(np.linalg.norm(np.diff(closed, axis=0), axis=1))]
    count = int(np.clip(travelled[-1] / _CURVE_STEP_MM, _MOST_RAYS, 4 * _MOST_RAYS))
    even = np.linspace(0, travelled[-1], count, endpoint=False)
    x, y = (np.interp(even, travelled, coordinate) for coordinate in closed.T)
    # A hand-drawn curve wobbles where the artery does not.
    blur = min(_SURFACE_BLUR_MM / even[1], count / 12)
    dx, dy = gaussian_filter1d([x, y], blur, order=1, mode="wrap")
    outward = np.c_[dy, -dx] * np.sign(np.sum(x * dy - y * dx) or 1)
    return plane.lift(np.c_[x, y]), _unit(outward @ plane.axes)


def _off_mask(lumen: MaskRoi, wall: CurveRoi | MaskRoi) -> tuple[np.ndarray, np.ndarray]:
    """Aim at points of the wall along the gradient of the blurred lumen, which is its surface normal."""
    from scipy import ndimage
    from scipy.spatial import KDTree

    grid = Scan(lumen.mask)
    pieces = ndimage.label(lumen.mask.voxels, np.ones((3, 3, 3)))[0]
    boxes = ndimage.find_objects(pieces)
    indices = np.argwhere(pieces)
    points = transformed(grid.to_world, indices)
    tree = KDTree(points)
    targets = _points_of(wall)
    gaps, nearest = tree.query(targets, distance_upper_bound=REACH_MM)
    usable = np.flatnonzero(np.isfinite(gaps) & ~_contains(lumen, targets))
    labels = pieces[tuple(indices[nearest[usable]].T)]
    target_indices = transformed(grid.to_index, targets)

    # Where the painting stops, the lumen has a flat end that is no surface of the artery. Look equally
    # far to both sides along that axis, and prefer points that are far from the ends.
    cut_axis, room = np.zeros(len(targets), dtype=int), np.full(len(targets), -1.0)
    for label in np.unique(labels):
        box, mine = boxes[label - 1], usable[labels == label]
        axis = cut_axis[mine] = _cut_axis(pieces[box] == label)
        along = np.rint(target_indices[mine, axis]) - corner_of(box)[axis]
        to_end = np.minimum(along, box[axis].stop - box[axis].start - 1 - along)
        enough = min(to_end.max(), 2 * _SURFACE_BLUR_MM / grid.steps[axis])
        room[mine] = np.where(to_end >= enough, to_end, -1)

    blur = max(_SURFACE_BLUR_MM, np.sort(grid.steps)[1])
    aims, directions = [], []
    for target in _spread(np.flatnonzero(room >= 0), _MOST_RAYS):
        near = np.array(tree.query_ball_point(targets[target], np.hypot(gaps[target], 3 * blur)))
        axis = int(cut_axis[target])
        near = near[np.abs(indices[near, axis] - np.rint(target_indices[target, axis])) <= room[target]]
        offsets = targets[target] - points[near]
        gradient = np.exp((gaps[target] ** 2 - np.sum(offsets**2, axis=1)) / (2 * blur**2)) @ offsets
        if gradient.any():
            aims.append(targets[target])
            directions.append(gradient)
    aim, direction = np.reshape(aims, (-1, 3)), _unit(np.reshape(directions, (-1, 3)))
    behind = _MARCH_MM[_MARCH_MM <= 0][::-1]
    in_lumen = _contains(lumen, aim[:, None] + behind[:, None] * direction[:, None])
    origins = aim + behind[in_lumen.argmax(axis=1), None] * direction
    return origins[in_lumen.any(axis=1)], direction[in_lumen.any(axis=1)]


def _cut_axis(piece: np.ndarray) -> int:
    """The axis along which a piece of lumen ends most bluntly."""
    areas = [piece.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))]
    return int(np.argmax([(area[0] + area[-1]) / area.max() + 1e-3 / len(area) for area in areas]))


def _points_of(roi: CurveRoi | MaskRoi) -> np.ndarray:
    if isinstance(roi, CurveRoi):
        return roi.outline
    grid = Scan(roi.mask)
    points = transformed(grid.to_world, np.argwhere(roi.mask.voxels))
    # Ordered in the world, so that the same rays are chosen however the mask is stored.
    return _spread(points[np.lexsort(np.round(points + 1e-4, 2).T)], _MOST_POINTS)


def _contains(roi: CurveRoi | MaskRoi, points: np.ndarray) -> np.ndarray:
    flat = points.reshape(-1, 3)
    if isinstance(roi, CurveRoi):
        plane = Plane.fitted_to(roi.outline)
        inside = inside_polygon(plane.flatten(flat), plane.flatten(roi.outline))
        inside &= np.abs((flat - plane.origin) @ plane.normal) < _SURFACE_BLUR_MM
    else:
        grid = Scan(roi.mask)
        indices = np.rint(transformed(grid.to_index, flat)).astype(int)
        inside = grid.holds(indices)
        inside[inside] = roi.mask.voxels[tuple(indices[inside].T)] != 0
    return inside.reshape(points.shape[:-1])


def _spread(items: np.ndarray, most: int) -> np.ndarray:
    """At most so many items, from all over. Golden-ratio steps cannot fall in with a mask's rows."""
    if len(items) <= most:
        return items
    return items[np.unique((np.arange(most) * 0.6180339887 % 1 * len(items)).astype(int))]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)
