"""One robust intensity scale a volume, and the noise in its flattest tissue."""

import numpy as np


def sparse_view(voxels: np.ndarray, count: int = 200_000) -> np.ndarray:
    """About `count` evenly spread voxels."""
    step = max(1, round((voxels.size / count) ** (1 / 3)))
    return voxels[::step, ::step, ::step]


def tissue_level(voxels: np.ndarray) -> float:
    """The mean of the tissue, whatever the share of air or of exact zeros; 0 for an empty volume."""
    values = np.abs(sparse_view(voxels), dtype=np.float64)
    values = values[np.isfinite(values) & (values > 0)]
    if not values.size:
        return 0.0
    values = np.minimum(values, np.percentile(values, 99.5))
    level = values.mean()
    for _ in range(4):
        level = values[values >= level / 2].mean()
    return float(level)


def flat_tissue_noise(voxels: np.ndarray, *, thick: bool = False) -> float:
    """The SD about a linear trend, in the flattest cubes of tissue. Right for coloured noise too.

    With `thick` slices across the first axis, whose anatomy differs from one to the next, it takes squares.
    """
    sides = np.minimum((1, 7, 7) if thick else 4, voxels.shape).tolist()
    counts = [size // side for size, side in zip(voxels.shape, sides, strict=True)]
    cubes = voxels[tuple(slice(count * side) for count, side in zip(counts, sides, strict=True))]
    cubes = cubes.reshape(counts[0], sides[0], counts[1], sides[1], counts[2], sides[2])
    cubes = cubes.transpose(0, 2, 4, 1, 3, 5).reshape(-1, np.prod(sides))
    cubes = cubes[(cubes.mean(axis=1) > 0.6 * tissue_level(voxels)) & cubes.all(axis=1)]
    trend = np.column_stack([np.ones(cubes.shape[1]), *np.indices(sides).reshape(3, -1)])
    if not len(cubes) or cubes.shape[1] <= trend.shape[1]:
        return 0.0
    residuals = cubes - cubes @ (trend @ np.linalg.pinv(trend)).astype(np.float32)
    freedom = cubes.shape[1] - np.linalg.matrix_rank(trend)
    # The 2nd percentile of the variances of pure noise (Wilson and Hilferty 1931).
    expected = (1 - 2 / (9 * freedom) - 2.054 * np.sqrt(2 / (9 * freedom))) ** 3
    return float(np.sqrt(np.percentile(np.sum(residuals**2, axis=1), 2) / freedom / expected))
