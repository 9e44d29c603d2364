"""How an export's values are stored and shown.

The classic MR image has no rescale in the standard, so a viewer may ignore one. An export therefore keeps
its source's integers, and stretches only values that those cannot hold.
"""

from dataclasses import dataclass

import numpy as np
from pydicom.dataset import Dataset

from .derived_header import decimal
from .frames import Frame

NO_RESCALE = (1.0, 0.0)
# Whole numbers are too coarse for fractions whose greatest would be stored as less than this.
FEWEST_LEVELS, FEWEST_SOURCE_LEVELS = 100, 16
WINDOW_SAMPLES = 200_000
_MOST_WHITE = 0.25

Window = tuple[list[float], list[float], str]
"""Centres, widths, and the name of the window function if it is not the default."""


@dataclass(frozen=True)
class Scaling:
    """Value = stored integer x slope + intercept. The lists have an entry for each slice."""

    rescales: list[tuple[float, float]]
    is_signed: bool
    bits: int
    windows: list[Window | None]

    def store(self, plane: np.ndarray, k: int, header: Dataset) -> None:
        """Put slice `k` into `header`, with its rescale and its window."""
        slope, intercept = self.rescales[k]
        stored = np.rint((plane.astype(np.float64) - intercept) / slope)
        header.BitsAllocated, header.BitsStored, header.HighBit = 16, self.bits, self.bits - 1
        header.PixelRepresentation = int(self.is_signed)
        header.add_new("PixelData", "OW", stored.astype("<i2" if self.is_signed else "<u2").tobytes())
        if set(self.rescales) != {NO_RESCALE}:
            header.RescaleSlope, header.RescaleIntercept = decimal(slope), decimal(intercept)
            header.RescaleType = "US"
        for keyword in ("WindowCenter", "WindowWidth", "VOILUTFunction"):
            header.pop(keyword, None)
        if window := self.windows[k]:
            header.WindowCenter, header.WindowWidth = ([*map(decimal, part)] for part in window[:2])
            if window[2]:
                header.VOILUTFunction = window[2]


def choose_scaling(voxels: np.ndarray, sources: list[Frame], *, is_removed_noise: bool) -> Scaling:
    """The first scale that holds the voxels in 16 bits: the source's, none, or one stretched to fit.

    Args:
        voxels: Finite values in the scan's units, indexed (k, j, i).
        sources: The source of each slice, or none if the scan did not come from DICOM.
        is_removed_noise: The source's window does not suit these values.
    """
    own, none = [frame.rescale for frame in sources], [NO_RESCALE] * len(voxels)
    # Every viewer applies an enhanced file's rescale, so its export holds the rescaled values if it can.
    is_enhanced = bool(sources and sources[0].groups)
    scales = [none, own] if is_enhanced and min(own)[0] >= 1 else [own, none] if own else [none]
    extremes = np.array([(plane.min(), plane.max()) for plane in voxels], float)
    fewest = FEWEST_SOURCE_LEVELS if sources else FEWEST_LEVELS
    is_source_signed = bool(sources and sources[0].number("PixelRepresentation", 0))
    for rescales in scales:
        slopes, intercepts = np.array(rescales).T[..., None]
        stored = np.rint((extremes - intercepts) / slopes)
        low, high = stored.min(), stored.max()
        is_signed = bool(low < 0 or (is_source_signed and high < 2**15))
        bits = int(max(high, -low - 1)).bit_length() + is_signed
        if bits <= 16 and (max(high, -low) >= fewest or _are_whole(voxels, rescales)):
            break
    else:  # there is no intercept, so zero stays zero, and no window, which could not suit every viewer
        is_signed = bool(extremes.min() < 0)
        slope = float(f"{np.abs(extremes).max() / (2 ** (16 - is_signed) - 1) * 1.00001:.6g}")
        return Scaling([(slope or 1.0, 0.0)] * len(voxels), is_signed, 16, [None] * len(voxels))

    source_bits = int(sources[0].number("BitsStored", 16)) if sources else 16
    windows = [None if is_removed_noise else _window_of(frame) for frame in sources] or [None] * len(voxels)
    # A classic source with no window leaves the choice to the viewer, which should choose alike for both.
    is_like_source = rescales == own and not is_enhanced and not is_removed_noise
    if rescales == none and not is_like_source:
        signal = _signal_of(voxels)
        tissue, middle = signal[signal >= signal.mean()], windows[len(windows) // 2]
        # Some enhanced files give the window in stored values, in which the rescaled ones are all white.
        is_white = own != none and middle and np.mean(tissue > middle[0][0] + middle[1][0] / 2) > _MOST_WHITE
        fitted = _fitted_window(signal)
        windows = [fitted if is_white or not window else window for window in windows]
    elif is_enhanced:
        windows = [None] * len(voxels)
    return Scaling(rescales, is_signed, source_bits if max(bits, 12) <= source_bits <= 16 else 16, windows)


def _are_whole(voxels: np.ndarray, rescales: list[tuple[float, float]]) -> bool:
    planes = ((plane - np.float64(b)) / m for plane, (m, b) in zip(voxels, rescales, strict=True))
    return all(np.allclose(plane, np.rint(plane), rtol=1e-6, atol=0) for plane in planes)


def _window_of(frame: Frame) -> Window | None:
    centres, widths = frame.numbers("WindowCenter").tolist(), frame.numbers("WindowWidth").tolist()
    if (
        not centres
        or len(centres) != len(widths)
        or not np.isfinite(centres + widths).all()
        or min(widths) <= 0
    ):
        return None
    return centres, widths, frame.text("VOILUTFunction")


def _signal_of(voxels: np.ndarray) -> np.ndarray:
    """A sample of the values, without the zeros of which a masked scan mostly consists."""
    stride = max(1, round((voxels.size / WINDOW_SAMPLES) ** 0.5))
    sample = voxels[:, ::stride, ::stride].astype(np.float64)
    return sample[sample != 0] if sample.any() else np.zeros(1)


def _fitted_window(signal: np.ndarray) -> Window:
    """From zero, or the low end of negative values, to the 99.5th percentile."""
    low, high = np.rint(np.percentile(signal, [0.5, 99.5]))
    low = min(low, 0)
    return [(low + high) / 2], [max(high - low, 2)], ""
