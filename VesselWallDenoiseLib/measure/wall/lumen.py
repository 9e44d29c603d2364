"""The inner contour: where each ray has risen halfway from the dark lumen to the top of the wall."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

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
_BLACK = 0.36  # the lumen's level over the wall's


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
    def is_black(self) -> bool:
        """Whether the blood's signal is well suppressed in a quarter of the sections or more."""
        return bool(np.mean(self.dark < _BLACK * self.bright) >= 0.25)

    @cached_property
    def closed(self) -> np.ndarray:
        """(n,): whether a brighter rim encloses the centre, as it does in the sections beside it."""
        # A gap may be a branch, but two that face each other are a sheet of CSF, or a view along the artery.
        facing = np.count_nonzero(self.is_open & np.roll(self.is_open, RAYS // 2, axis=1), axis=1)
        radius, seen = self.radii.mean(axis=1), self.seen.mean(axis=1)
        # A small, faint hole is a tight stenosis. But where the blood is grey, its flow makes such holes too.
        brightest, smallest_mm = (0.75, 0.2) if self.is_black else (0.65, 0.6)
        closed = (seen > 0.55) & (facing <= 4) & (self.dark < brightest * self.bright)
        closed &= (radius > smallest_mm) & (self.radii.min(axis=1) > 0.25 * radius)
        if not closed.any():
            return closed
        # A contour that has leaked through a faint wall is ragged, and too wide for its artery.
        closed &= (seen > 0.85) | (radius < 1.4 * np.median(radius[closed]))
        beside = np.median(sliding_window_view(np.pad(radius * closed, 2, "reflect"), 5), axis=1)
        return closed & (np.abs(radius - beside) < 0.1 + 0.2 * beside)


def find_lumen(profiles: np.ndarray) -> Lumen:
    """The lumen of each section, from the rays that `sample_rays` gives."""
    sharp = blurred(profiles, 0.5, 0.7)
    quiet = blurred(sharp, 0, 0, 1.2)
    steps = np.arange(profiles.shape[-1])
    dark = np.percentile(quiet[..., :6], 30, axis=(1, 2))
    bright = first_plateau(quiet, dark)
    for _ in range(2):  # the first contour tells the two levels better
        edges, tops = _first_edges(sharp, quiet, dark, bright)
        radii, seen = _contour_through(edges)
        core = (steps * STEP_MM <= np.maximum(0.55 * radii, STEP_MM)[..., None]) * (steps + 0.5)
        dark = np.sum(sharp * core, axis=(1, 2)) / core.sum(axis=(1, 2))
        bright = np.minimum(_median(tops, seen, bright), dark + 1.5 * (bright - dark))
    return Lumen(radii, seen, ~(edges < 1.3 * radii + 0.4), dark, bright)


def centred_lumen(
    scan: Scan, centres: np.ndarray, axes: np.ndarray, reach_mm: float = REACH_MM, order: int = 1
) -> tuple[np.ndarray, Lumen]:
    """The middle of the lumen in each section, and that lumen as it is seen from the old centres."""
    lumen = find_lumen(sample_rays(scan, centres, axes, reach_mm, order))
    moves = centroid(lumen.radii) * ((lumen.seen.mean(axis=1) > 0.55) & (lumen.dark < lumen.bright))[:, None]
    return centres + np.einsum("na,nax->nx", moves, axes), lumen


def first_plateau(rays: np.ndarray, dark: np.ndarray, step_mm: float = STEP_MM) -> np.ndarray:
    """The level that most rays rise to first. Brain beyond the CSF may be much brighter than the wall."""
    risen = np.percentile(np.maximum.accumulate(rays, axis=-1), 40, axis=1, method="lower") - dark[:, None]
    later = risen[:, np.minimum(np.arange(risen.shape[1]) + round(1 / step_mm), risen.shape[1] - 1)]
    # All rays share their start, so a speck of noise there would pass for a wall if it counted as a rise.
    is_level = (later <= 1.2 * risen) & (risen - np.maximum(risen[:, :1], 0) > 0.2 * risen[:, -1:])
    return dark + value_at(later, is_level.argmax(axis=1))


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
    # A ray that passes through something darker than the blood has left the artery.
    lowest = value_at(np.minimum.accumulate(quiet, axis=-1), summit)
    stays = lowest > (dark - 0.5 * (bright - dark))[:, None]
    found = risen.any(axis=-1) & stays & np.isfinite(edges)
    # So has one that meets something far brighter than the wall, and further out.
    is_brain = tops > (dark + 2.5 * (bright - dark))[:, None]
    found &= ~is_brain | (edges < _median(edges, found & ~is_brain, np.inf)[:, None] + 0.3)
    return np.where(found, edges, np.nan), tops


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
