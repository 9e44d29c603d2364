"""Tell what is no MR magnitude image: by its header, its name, or its voxels.

Each `kind_by` function gives what the image is instead, such as "a phase image", or None.
"""

import logging
import re
from collections.abc import Iterable, Sequence

import numpy as np

from ..errors import UnsuitableImageError
from ..volume import Volume

logger = logging.getLogger(__name__)

# Values of DICOM's image type, as the standard and the vendors spell them.
_KIND_OF_TYPE = {
    "a phase image": r"P|PHASE.*|VELOCITY.*",
    "a real or imaginary image": r"R|I|REAL|IMAGINARY",
    "a parameter map": r"E?ADC|EXP|FA|TENSOR.*|R?CB[FV]|RELCB[FV]|MTT|TTP|(.*[ _]|T[12]|B[01]|FIELD)?MAP",
    "a subtraction": r"SUB|.*SUBTRACT(ION)?",
    "a projection": r"PROJECTION.IMAGE|PJN|(MIN_?|MAX_?|M)IP(_[A-Z]+)?",
}
_MAP_WORDS = r"(?<![a-z])e?adc(?![a-z])|apparent diffusion|(t[12](star)?|r2star|b[01]|field)_?map"
_KIND_OF_NAME = {
    "a phase image": r"part-phase|[-_ ]pha?$|(?<![a-z])phase(map|diff)?\d*$",
    "a parameter map": rf"{_MAP_WORDS}|_fa$",
}
_CONTRAST_PHASE = re.compile(r"(arterial|venous|delayed|late|early|in|out|of|opp|opposed)[-_ ]phase")
_FEWEST_GREY_LEVELS = 17
_SAMPLE_SLICES = 10
_SMALLEST_DIFFUSION_VOXEL_MM3 = 1.5
_ENDS = (slice(None, 6), slice(-6, None))


def check_magnitude(scan: Volume, *, is_deliberate: bool = False) -> None:
    """For one scan that a user chose: refuse it if its DICOM header says that it is no MR magnitude image.

    Values can mislead, so they give only a warning. So does the header, if the choice `is_deliberate`.

    Example:
        check_magnitude(read_volume("export"))
    """
    if (kind := scan.provenance.not_magnitude) and not is_deliberate:
        raise UnsuitableImageError(
            f"This is {kind}, by its DICOM header. The models know only MR magnitude images, so choose one."
        )
    if kind := kind or kind_by_voxels(scan.voxels, scan.spacing):
        logger.warning("This seems to be %s, and no MR magnitude image.", kind)


def kind_by_header(modality: str, image_type: Iterable[str], description: str) -> str | None:
    """From DICOM's Modality, ImageType and SeriesDescription.

    Example:
        >>> kind_by_header("MR", ["ORIGINAL", "PRIMARY", "P", "ND"], "swi")
        'a phase image'
    """
    if (modality := modality.strip().upper()) not in ("MR", "OT", ""):
        return f"a {modality[:16]} series"
    for value in image_type:
        for kind, pattern in _KIND_OF_TYPE.items():
            if re.fullmatch(pattern, str(value).strip().upper()):
                return kind
    is_map = re.search(_MAP_WORDS, description.lower())
    return "a parameter map" if is_map and "DERIVED" in image_type else None


def kind_by_name(name: str) -> str | None:
    """From a file's name without its extension, as dcm2niix, BIDS and people write it.

    Example:
        >>> kind_by_name("dwi_ADC")
        'a parameter map'
    """
    name = _CONTRAST_PHASE.sub("", name.lower())
    return next((kind for kind, pattern in _KIND_OF_NAME.items() if re.search(pattern, name)), None)


def kind_by_voxels(voxels: np.ndarray, spacing: Sequence[float] | None = None) -> str | None:
    """From the values, indexed (k, j, i): a scan has noise, few negative values, and no phase wraps.

    An ADC map is told only if `spacing`, in mm, is given.

    Example:
        >>> kind_by_voxels(np.ones((4, 4, 4)))
        'a label map or a mask'
    """
    filled = np.flatnonzero([plane.any() for plane in voxels])
    if not filled.size:
        return "blank"
    chosen = filled[np.unique(np.linspace(0, filled.size - 1, _SAMPLE_SLICES).round().astype(int))]
    sample = np.nan_to_num(voxels[chosen].astype(np.float32), posinf=0, neginf=0)
    levels, counts = np.unique(sample, return_counts=True)
    inside = sample != levels[counts.argmax()]  # the commonest value is the background
    steps = [np.abs(np.diff(sample, axis=axis))[np.delete(inside, 0, axis)] for axis in (1, 2)]
    if len(levels) < _FEWEST_GREY_LEVELS or min(np.mean(s == 0) if s.size else 0 for s in steps) > 0.6:
        return "a label map or a mask"
    low, high = np.percentile(sample[inside], [1, 99])
    if low < -0.4 * high:
        return "an image with large negative values (phase, real, CT or a difference)"
    if spacing and np.prod(spacing) >= _SMALLEST_DIFFUSION_VOXEL_MM3 and _holds_diffusivities(sample):
        return "an ADC map"
    return "a phase image" if _is_wrapped(sample, np.concatenate(steps)) else None


def _holds_diffusivities(sample: np.ndarray) -> bool:
    """A scan's units are arbitrary. In an ADC map brain is near 0.8 µm²/ms, CSF near 3, and air 0 or less."""
    positive = sample[sample > 0]
    if not 0 < positive.size < 0.95 * sample.size:
        return False
    brightest = float(np.percentile(positive, 99.5))
    for unit in (1e3, 1, 1e-3):  # for values in 10⁻⁶ mm²/s, 10⁻³ mm²/s and mm²/s
        if 1.9 < brightest / unit < 4.2:
            counts = np.histogram(positive, 36, (0.4 * unit, 4 * unit))[0]
            brain, below = counts[2:6].max(), counts[0]  # from 0.6 to 1, and under 0.5
            return bool(brain == counts.max() and brain > 2 * below and brain > 0.08 * positive.size)
    return False


def _is_wrapped(sample: np.ndarray, steps: np.ndarray) -> bool:
    """Phase fills its range in air, is smooth in tissue, and there jumps from one end to the other."""
    low, span = sample.min(), np.ptp(sample)
    if np.mean(steps > 0.85 * span) > 0.002 + 2 * np.mean((steps > 0.3 * span) & (steps < 0.7 * span)):
        return True
    corners = np.concatenate([sample[:, rows, columns] for rows in _ENDS for columns in _ENDS], axis=None)
    shares = np.histogram(corners, 4, (low, low + span))[0] / corners.size
    return bool(shares.min() > 0.18 and np.mean(steps < 0.05 * span) > 0.22)
