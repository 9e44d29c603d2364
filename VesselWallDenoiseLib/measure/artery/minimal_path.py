"""The cheapest way between two points in a lumen, on a grid of half a millimetre.

CSF, air and bone can be as dark as blood. So a step is cheap only where the scan is at the lumen's level
and also shaped like a dark tube, and a wall is very dear to cross.
"""

import itertools

import numpy as np

from ...rois import bounding_box
from ..geometry.planes import Plane
from ..geometry.scans import Scan, corner_of, transformed
from ..wall.polar import FINE_MM

_VOXEL_MM = 0.5
_MOST_VOXELS = 4_000_000
_SCALES_MM = (0.5, 0.9, 1.5)
# On a scale from 0 in the lumen to 1 in the wall. The first keeps the search inside the lumen, and so quick.
_BRIGHTEST = (0.45, 0.85)
_DEAREST = 400.0
_LONGEST_JUMP_MM = 6.0
_NEIGHBOURS = np.array([each for each in itertools.product((-1, 0, 1), repeat=3) if each > (0, 0, 0)])


def minimal_path(
    scan: Scan,
    ends: np.ndarray,
    inside: float,
    outside: float,
    margin_mm: float,
    *,
    is_solid: bool = True,
    may_jump: bool = False,
) -> np.ndarray | None:
    """World points (n, 3) from one of the two `ends` to the other, or None if bright tissue parts them.

    Args:
        scan: A black-blood scan.
        ends: (2, 3), both in the lumen.
        inside: The level in the tube, before the scan's gain.
        outside: The level around it.
        margin_mm: How far from the straight line between the ends the path may go.
        is_solid: False for a tube that has a pattern inside it, which is then blurred away.
        may_jump: Cross a short bright gap, which may be a tight stenosis. The caller must check that it is.
    """
    from scipy import ndimage

    to_world, shape = _grid_around(ends, margin_mm)
    voxel_mm = float(np.linalg.norm(to_world[:3, 0]))
    level = np.nan_to_num((_resampled(scan, to_world, shape) - inside) / (outside - inside), nan=1, posinf=1)
    level = np.clip(level, -1, 1.5).astype(np.float32)  # very bright brain or fat makes no better tube
    places = np.rint(transformed(np.linalg.inv(to_world), ends)).astype(int)
    if not is_solid:
        level = ndimage.gaussian_filter(np.clip(level, 0, 1), 0.9 / voxel_mm)
        level = 1.5 * (level - level[tuple(places.T)].mean())
    quiet = ndimage.gaussian_filter(level, 0.2 / voxel_mm, truncate=2.5)
    for brightest in _BRIGHTEST:
        passable = np.pad(quiet[1:-1, 1:-1, 1:-1] < brightest, 1)
        passable[tuple(places.T)] = True
        pieces = ndimage.label(passable)[0]
        first, last = pieces[tuple(places.T)]
        if first == last or may_jump:
            joined = (pieces == first) | (pieces == last)
            box = tuple(slice(max(side.start - 6, 0), side.stop + 6) for side in bounding_box(joined) or ())
            route = _cheapest_route(
                level[box], quiet[box], joined[box], places - corner_of(box), voxel_mm, may_jump
            )
            if route is not None:
                return transformed(to_world, route + corner_of(box))
    return None


def _cheapest_route(
    level: np.ndarray,
    quiet: np.ndarray,
    passable: np.ndarray,
    ends: np.ndarray,
    voxel_mm: float,
    may_jump: bool,
) -> np.ndarray | None:
    """The indices of the voxels from one end to the other, or None if that takes a step through a wall."""
    from scipy.ndimage import label
    from scipy.sparse.csgraph import dijkstra

    cost = np.full(level.shape, np.inf, np.float32)
    tubeness = _tubeness(level, np.flatnonzero(passable), voxel_mm)
    cost[passable] = np.exp(8 * np.abs(quiet[passable]) * (1 - 0.6 * tubeness)) / (0.03 + tubeness)
    cost[tuple(ends.T)] = 1
    # A tight stenosis is as bright as a thin wall, but it is still a tube, and so is not as dear.
    pieces = label(cost < _DEAREST, np.ones((3, 3, 3)))[0]
    here, there = (pieces == piece for piece in pieces[tuple(ends.T)])
    if not (here & there).any():
        if not may_jump or (jump := _shortest_jump(here, there, _LONGEST_JUMP_MM / voxel_mm)) is None:
            return None
        here[jump], cost[jump] = True, _DEAREST
    nodes = np.flatnonzero(here | there)
    first, last = np.searchsorted(nodes, np.ravel_multi_index(tuple(ends.T), level.shape))
    graph = _graph(nodes, cost.ravel()[nodes], level.shape)
    previous = dijkstra(graph, False, first, return_predecessors=True)[1]
    route = [last]
    while route[-1] != first:
        route.append(previous[route[-1]])
    return np.transpose(np.unravel_index(nodes[route[::-1]], level.shape))


def _shortest_jump(here: np.ndarray, there: np.ndarray, longest: float) -> tuple[np.ndarray, ...] | None:
    """The voxels on the shortest straight line between two regions, unless that is too long."""
    from scipy.spatial import KDTree

    starts, stops = np.argwhere(here), np.argwhere(there)
    gaps, nearest = KDTree(stops).query(starts, distance_upper_bound=longest)
    if np.isinf(gaps.min()):
        return None
    return tuple(np.rint(np.linspace(starts[gaps.argmin()], stops[nearest[gaps.argmin()]], 30)).astype(int).T)


def _grid_around(ends: np.ndarray, margin_mm: float) -> tuple[np.ndarray, tuple[int, ...]]:
    """A box whose first axis runs from one end to the other: its index-to-world matrix, and its shape."""
    plane = Plane.facing(ends[0], ends[1] - ends[0] + 1e-9)
    axes = np.array([plane.normal, *plane.axes])
    size_mm = np.array([np.linalg.norm(ends[1] - ends[0]), 0, 0]) + 2 * margin_mm
    voxel_mm = max(_VOXEL_MM, float(size_mm.prod() / _MOST_VOXELS) ** (1 / 3))
    to_world = np.eye(4)
    to_world[:3] = np.c_[
        voxel_mm * axes.T, ends[0] - round(margin_mm / voxel_mm) * voxel_mm * axes.sum(axis=0)
    ]
    return to_world, tuple((size_mm / voxel_mm + 2).astype(int).tolist())


def _resampled(scan: Scan, to_world: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The stored values on the grid, and NaN outside the scan."""
    from scipy.ndimage import affine_transform

    to_scan = scan.to_index @ to_world
    corners = transformed(to_scan, np.array(list(itertools.product(*((0, size) for size in shape)))))
    box = scan.box_around(corners) or ()
    to_scan[:3, 3] -= [side.start for side in box]
    order = 0 if scan.steps.max() <= FINE_MM else 1
    block = scan.stored(box)
    block = block.astype(np.float32) if block.dtype == np.float16 else block  # which scipy cannot read
    return affine_transform(block, to_scan, 0, shape, np.float32, order=order, cval=np.nan)


def _tubeness(level: np.ndarray, nodes: np.ndarray, voxel_mm: float) -> np.ndarray:
    """How far the scan rises on all sides of a line through each node: the Hessian's middle eigenvalue."""
    from scipy.ndimage import gaussian_filter

    strides = _strides(level.shape)
    is_dark = level.ravel()[nodes] < 0.4  # a wall is inside the lumen's tube at the larger scales
    best, done = np.zeros(len(nodes), np.float32), 0.0
    for scale in np.divide(_SCALES_MM, voxel_mm):
        level, done = gaussian_filter(level, np.sqrt(scale**2 - done**2), truncate=2.5), scale
        flat = level.ravel()
        middle = flat[nodes]
        xx, yy, zz = (flat[nodes + a] + flat[nodes - a] - 2 * middle for a in strides)
        xy, xz, yz = (
            (flat[nodes + a + b] + flat[nodes - a - b] - flat[nodes + a - b] - flat[nodes - a + b]) / 4
            for a, b in itertools.combinations(strides, 2)
        )
        # The closed form for a symmetric 3 x 3 matrix is many times quicker than numpy's eigvalsh.
        mean = (xx + yy + zz) / 3
        xx, yy, zz = xx - mean, yy - mean, zz - mean
        spread = np.sqrt((xx**2 + yy**2 + zz**2 + 2 * (xy**2 + xz**2 + yz**2)) / 6) + 1e-9
        determinant = xx * yy * zz + 2 * xy * xz * yz - xx * yz**2 - yy * xz**2 - zz * xy**2
        angle = np.arccos(np.clip(determinant / (2 * spread**3), -1, 1)) / 3
        largest, second = (mean + 2 * spread * np.cos(angle - turn) for turn in (0, 2 * np.pi / 3))
        second = np.maximum(second, 0)
        tubeness = scale**2 * second * np.sqrt(second / np.maximum(largest, 1e-9))
        best = np.maximum(best, tubeness * (is_dark | (scale * voxel_mm < _SCALES_MM[1] - 0.1)))
    return np.minimum(best / 0.2, 1)


def _strides(shape: tuple[int, ...]) -> np.ndarray:
    return np.array([shape[1] * shape[2], shape[2], 1])


def _graph(nodes: np.ndarray, cost: np.ndarray, shape: tuple[int, ...]) -> object:
    """The cost of each step between neighbouring nodes, as a sparse matrix."""
    from scipy.sparse import csr_matrix

    number = np.full(np.prod(shape), -1, np.int32)
    number[nodes] = np.arange(len(nodes))
    others = number[nodes[:, None] + _NEIGHBOURS @ _strides(shape)]
    weights = (cost[:, None] + cost[others]) * np.linalg.norm(_NEIGHBOURS, axis=1)
    linked = others >= 0
    starts = np.r_[0, np.cumsum(linked.sum(axis=1))]
    return csr_matrix((weights[linked], others[linked], starts), shape=(len(nodes),) * 2)
