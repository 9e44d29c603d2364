"""Voxels that hold no measurement: NaNs, infinities, and the zeros of a mask."""

import itertools

import numpy as np


def fill_bad_voxels(voxels: np.ndarray) -> np.ndarray:
    """`voxels`, or a copy in which each NaN or infinity is the mean of its good face neighbours, or 0."""
    if voxels.dtype.kind != "f" or np.isfinite([voxels.min(), voxels.max()]).all():
        return voxels
    return extend_into(voxels, ~np.isfinite(voxels), layers=1)


def find_mask(voxels: np.ndarray) -> np.ndarray | None:
    """Where a scanner or a program has blanked the scan, or None if it has done so nowhere.

    A mask is made of squares of 2 x 2 zeros, with the zeros that touch them. Any other zero is a
    measurement: noise in a dark area that was rounded or clipped to 0.
    """
    zeros = voxels == 0
    if np.count_nonzero(zeros) < 4:
        return None
    solid = None
    for first, second in itertools.combinations(range(voxels.ndim), 2):
        pairs = np.logical_and(*_neighbours(zeros, first))
        squares = np.logical_and(*_neighbours(pairs, second))
        if squares.any():
            solid = np.zeros_like(zeros) if solid is None else solid
            for side in _neighbours(solid, first):
                for corner in _neighbours(side, second):
                    corner |= squares
    return None if solid is None else _dilated(solid) & zeros


def extend_into(voxels: np.ndarray, missing: np.ndarray, layers: int) -> np.ndarray:
    """A float32 copy that continues the scan into `missing`, and fades to 0 over `layers` voxels.

    Each layer is the mean of its known face neighbours. A step at the edge of a mask would ring
    when it is resampled, and this gentle slope does not.
    """
    filled = np.array(voxels, np.float32, order="C")
    filled[missing] = 0
    known = np.ascontiguousarray(~missing)
    front = np.flatnonzero(_dilated(known) & missing)
    values, is_known = filled.reshape(-1), known.reshape(-1)
    fade = np.cos(np.pi / 2 * np.maximum(np.arange(-1, layers), 0) / layers) ** 2
    for layer in range(layers):
        total, count = np.zeros((2, len(front)), np.float32)
        beyond = []
        for at, size, stride in zip(
            np.unravel_index(front, known.shape), known.shape, known.strides, strict=True
        ):
            for neighbour in (front - stride * (at > 0), front + stride * (at < size - 1)):
                total += values[neighbour]
                count += is_known[neighbour]
                beyond.append(neighbour)
        values[front] = total / count * (fade[layer + 1] / fade[layer])
        is_known[front] = True
        front = np.unique(np.concatenate([each[~is_known[each]] for each in beyond]))
    return filled


def restore_special_voxels(result: np.ndarray, original: np.ndarray, mask: np.ndarray | None) -> None:
    """In place: the `mask`, NaNs and infinities stay, and a magnitude image gets no negative value."""
    if original.dtype.kind == "u" or not any((plane < 0).any() for plane in original):
        np.maximum(result, 0, out=result)
    if mask is not None:
        result[mask] = 0
    if original.dtype.kind == "f":
        for result_plane, plane in zip(result, original, strict=True):
            if not (is_finite := np.isfinite(plane)).all():
                np.copyto(result_plane, plane, where=~is_finite, casting="unsafe")


def _neighbours(array: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Views of each voxel and of the next one along `axis`."""
    before = (slice(None),) * axis
    return array[(*before, slice(-1))], array[(*before, slice(1, None))]


def _dilated(region: np.ndarray) -> np.ndarray:
    """`region` with its face neighbours. scipy's dilation takes seconds on a large scan."""
    grown = region.copy()
    for axis in range(region.ndim):
        for part, source in zip(_neighbours(grown, axis), _neighbours(region, axis)[::-1], strict=True):
            part |= source
    return grown
