"""Black-blood arteries, plaques and small lesions, drawn into a volume. Lengths are in voxels."""

from dataclasses import dataclass

import numpy as np

from .fields import coverage, log_uniform, smooth_field


@dataclass(frozen=True)
class Artery:
    """A tube that runs along the first axis. `path` holds its centre in each slice, shape (slices, 2)."""

    path: np.ndarray
    lumen_radius: float
    wall_thickness: float
    wall_value: float
    lumen_value: float = 0.05
    cistern_width: float = 0.0
    """The width of the sleeve of CSF around the wall."""
    cistern_value: float = 0.4
    plaque_height: float = 0.0
    """How far a one-sided plaque thickens the wall; it grows into the lumen and outwards alike."""
    plaque_slice: float = 0.0
    plaque_length: float = 6.0
    plaque_angle: float = 0.0
    plaque_value: float = 1.0
    gap_angle: float = 0.0
    """The wall is missing over this angle, opposite the plaque. More than 2 pi leaves a bare lumen."""
    edge: float = 1.0
    """The width over which a boundary fades."""

    def polar(self, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each voxel's distance from the centre line, and its offsets from it within the slice."""
        path = self.path.astype(np.float32)
        slope = np.gradient(path, axis=0) if len(path) > 1 else np.zeros_like(path)
        slope_j, slope_i = slope.T[..., None, None]
        offset_j = np.arange(shape[1], dtype=np.float32)[:, None] - path[:, 0, None, None]
        offset_i = np.arange(shape[2], dtype=np.float32) - path[:, 1, None, None]
        along = (offset_j * slope_j + offset_i * slope_i) ** 2 / (1 + slope_j**2 + slope_i**2)
        return np.sqrt(np.maximum(offset_j**2 + offset_i**2 - along, 0)), offset_j, offset_i


def draw_artery(voxels: np.ndarray, artery: Artery) -> np.ndarray:
    """Draw into `voxels`, and return the mask of the wall with a voxel to each side."""
    distance, offset_j, offset_i = artery.polar(voxels.shape)
    outer = artery.lumen_radius + artery.wall_thickness
    near = distance < outer + artery.plaque_height + artery.cistern_width + 2
    radius = distance[near]
    angle = np.arctan2(*(np.broadcast_to(offset, near.shape)[near] for offset in (offset_j, offset_i)))
    along = (np.nonzero(near)[0] - artery.plaque_slice) / artery.plaque_length
    plaque = np.exp(2 * (np.cos(angle - artery.plaque_angle) - 1) - along**2) * (artery.plaque_height > 0)
    growth = artery.plaque_height * plaque / 2
    from_gap = np.abs((angle - artery.plaque_angle) % (2 * np.pi) - np.pi) - artery.gap_angle / 2
    present = coverage(from_gap * outer, artery.edge) if artery.gap_angle else 1
    layers = [
        (outer + growth + artery.cistern_width, artery.cistern_value, artery.cistern_width > 0),
        (outer + growth, artery.wall_value + (artery.plaque_value - artery.wall_value) * plaque, present),
        (artery.lumen_radius - growth, artery.lumen_value, 1),
    ]
    values = voxels[near]
    for layer_radius, value, share in layers:
        values += share * coverage(layer_radius - radius, artery.edge) * (value - values)
    voxels[near] = values
    near[near] = (radius > artery.lumen_radius - growth - 1) & (radius < outer + growth + 1)
    return near


def random_artery(shape: tuple[int, ...], rng: np.random.Generator) -> Artery:
    """Anything from a perforator to a carotid, in a volume whose tissue is near 1."""
    slices = np.arange(shape[0]) - shape[0] / 2
    path = np.stack(
        [
            rng.uniform(0, size)
            + rng.normal(0, 0.5) * slices
            + rng.uniform(0, 4) * smooth_field(shape[:1], 24, rng)
            for size in shape[1:]
        ],
        axis=1,
    )
    lumen_radius = log_uniform(rng, 1.2, 7)
    return Artery(
        path,
        lumen_radius,
        wall_thickness=log_uniform(rng, 0.6, 4),
        wall_value=rng.uniform(0.55, 1.7),
        lumen_value=log_uniform(rng, 0.02, 0.35),
        cistern_width=rng.uniform(1, 6) * (rng.random() < 0.6),
        cistern_value=rng.uniform(0.05, 0.75) if rng.random() < 0.85 else rng.uniform(1.2, 2),
        plaque_height=rng.uniform(0.4, 1.5) * lumen_radius * (rng.random() < 0.4),
        plaque_slice=rng.uniform(0, shape[0]),
        plaque_length=rng.uniform(3, 12),
        plaque_angle=rng.uniform(0, 2 * np.pi),
        plaque_value=rng.uniform(0.6, 2),
        gap_angle=rng.choice([0, rng.uniform(0.3, 3), 3 * np.pi], p=[0.65, 0.2, 0.15]),
        edge=rng.uniform(0.7, 1.4),
    )


def draw_lesion(
    voxels: np.ndarray,
    centre: np.ndarray,
    radii: np.ndarray,
    contrast: float,
    rotation: np.ndarray | None = None,
    edge: float = 1.0,
) -> tuple[tuple[slice, ...], np.ndarray]:
    """Add an ellipsoid of `contrast` to `voxels`. Returns its bounding box and its coverage there."""
    reach = radii.max() + edge + 1
    box = tuple(
        slice(max(0, int(middle - reach)), min(size, int(middle + reach) + 1))
        for middle, size in zip(centre, voxels.shape, strict=True)
    )
    offsets = np.moveaxis(np.mgrid[box], 0, -1) - centre + 1e-6
    scaled = (offsets if rotation is None else offsets @ rotation) / radii
    level = np.linalg.norm(scaled, axis=-1)
    depth = (1 - level) * level / np.linalg.norm(scaled / radii, axis=-1)
    filled = coverage(depth, edge)
    voxels[box] = np.maximum(voxels[box] + contrast * filled, np.minimum(voxels[box], 0))
    return box, filled
