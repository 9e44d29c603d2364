"""The inner contour: where each ray has risen halfway from the dark lumen to the top of the wall."""

from dataclasses import dataclass

import numpy as np

from ..geometry.scans import Scan
from .polar import (
    RAYS,
    STEP_MM,
    blurred,
    centroid,
    crossing_mm,
    sample_rays,
    smooth_contour,
    value_at,
)

REACH_MM = 6.5
"""How far from a section's centre the wall is looked for."""
ON_CONTOUR_MM = 0.25

_FIRST_RISE = 0.35  # of the usual rise: more than the lumen's noise, and less than a faint wall
_SUMMIT_STEPS = 10
_LEAST_RADIUS_MM = 0.2
_BRIGHTEST_LUMEN = 0.8  # of the wall


@dataclass(frozen=True, eq=False)
class Lumen:
    """The lumen in each of n sections."""

    radii: np.ndarray
    """(n, RAYS), in mm. They mean nothing in a section that is not `closed`."""
    seen: np.ndarray
    """(n, RAYS): the ray meets the wall on the contour. Elsewhere the contour is bridged."""
    is_open: np.ndarray
    """(n, RAYS): the ray stays dark well past the contour, as in the mouth of a branch."""
    dark: np.ndarray
    """(n,): the lumen's level."""
    bright: np.ndarray
    """(n,): the usual top of the wall."""

    @property
    def closed(self) -> np.ndarray:
        """(n,): whether a brighter rim encloses the section's centre."""
        # A gap may be a branch, but two that face each other are a sheet of CSF, or a view along the artery.
        facing = np.count_nonzero(self.is_open & np.roll(self.is_open, RAYS // 2, axis=1), axis=1)
        return (
            (self.seen.mean(axis=1) > 0.55)
            & (facing <= 4)
            & (self.radii.min(axis=1) > _LEAST_RADIUS_MM / 2)
            & (self.radii.mean(axis=1) > _LEAST_RADIUS_MM)
            & (self.dark < _BRIGHTEST_LUMEN * self.bright)
        )


def find_lumen(profiles: np.ndarray) -> Lumen:
    """The lumen of each section, from the rays that `sample_rays` gives."""
    sharp = blurred(profiles, 0.7, 0.7)
    quiet = blurred(sharp, 0, 0, 1.2)
    steps = np.arange(profiles.shape[-1])
    dark = np.percentile(quiet[..., :6], 30, axis=(1, 2))
    bright = np.percentile(quiet.max(axis=-1), 30, axis=1)
    for _ in range(2):  # the first contour tells the two levels better
        edges, tops = _first_edges(sharp, quiet, dark, bright)
        radii, seen = _contour_through(edges)
        core = (steps * STEP_MM <= np.maximum(0.55 * radii, STEP_MM)[..., None]) * (steps + 0.5)
        dark = np.sum(sharp * core, axis=(1, 2)) / core.sum(axis=(1, 2))
        bright = _median(tops, seen, bright)
    return Lumen(radii, seen, ~(edges < 1.3 * radii + 0.4), dark, bright)


def centred_lumen(
    scan: Scan, centres: np.ndarray, axes: np.ndarray, reach_mm: float = REACH_MM
) -> tuple[np.ndarray, Lumen]:
    """The middle of the lumen in each section, and that lumen as it is seen from the old centres."""
    lumen = find_lumen(sample_rays(scan, centres, axes, reach_mm, order=1))
    moves = centroid(lumen.radii) * (lumen.seen.mean(axis=1, keepdims=True) > 0.4)
    return centres + np.einsum("na,nax->nx", moves, axes), lumen


def _first_edges(
    sharp: np.ndarray, quiet: np.ndarray, dark: np.ndarray, bright: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """On each ray, the half-height radius and the top of the first bright band; NaN without one."""
    steps = np.arange(quiet.shape[-1])
    is_high = quiet > (dark + _FIRST_RISE * (bright - dark))[:, None, None]
    risen = is_high & np.logical_or.accumulate(~is_high, axis=-1)
    ahead = steps - risen.argmax(axis=-1)[..., None]
    has_peaked = (np.diff(quiet, append=-np.inf) <= 0) | (ahead >= _SUMMIT_STEPS)
    summit = (has_peaked & (ahead >= 0)).argmax(axis=-1)
    tops = np.maximum(value_at(sharp, summit), value_at(sharp, summit - 1))
    edges = crossing_mm(sharp, (dark[:, None] + tops) / 2, summit)
    return np.where(risen.any(axis=-1), edges, np.nan), tops


def _contour_through(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A smooth contour that rays which leak through a gap do not move, and the rays that lie on it."""
    found = np.isfinite(edges)
    radii = np.repeat(_median(edges, found, 0.0)[:, None], RAYS, axis=1)
    for stiffness in (30, 30, 3, 0.3, 0.05, 0.02):
        miss = np.where(found, edges - radii, 1e3)
        usual = np.clip(2.5 * _median(np.abs(miss), found, 1.0), 0.12, 0.6)[:, None]
        radii = smooth_contour(edges, found / (1 + (miss / usual) ** 2) ** 2, stiffness)
    return np.maximum(radii, 0), np.abs(edges - radii) < ON_CONTOUR_MM + 0.03 * radii


def _median(values: np.ndarray, chosen: np.ndarray, otherwise: np.ndarray | float) -> np.ndarray:
    """The median of each section's chosen rays."""
    ordered = np.sort(np.where(chosen, values, np.inf), axis=1)
    return np.where(chosen.any(axis=1), value_at(ordered, chosen.sum(axis=1) // 2), otherwise)
