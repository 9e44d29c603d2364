"""Expected failures. A message names the cause and the next step in one line, then any choices."""

import re


class VesselWallDenoiseError(Exception):
    """The base of every failure that a user can mend."""


class InputError(VesselWallDenoiseError):
    """A scan, an ROI or a setting cannot be used."""


class UnsuitableImageError(InputError):
    """A file is sound, but holds no MR magnitude volume. A batch leaves it out, and does not fail."""


class OutputError(VesselWallDenoiseError):
    """A result cannot be written."""


class ModelError(VesselWallDenoiseError):
    """A model is missing, damaged, too new, or cannot run on the chosen device."""


class MissingPackageError(VesselWallDenoiseError):
    """An optional package is needed and is not installed."""


class TrainingError(VesselWallDenoiseError):
    """Training cannot start or go on."""


class Cancelled(VesselWallDenoiseError):
    """Raised from a progress callback to stop the work."""


OUT_OF_MEMORY = (
    "There is not enough memory for this scan. Close other programs, ask for more memory, or crop the scan."
)
# ONNX Runtime, ITK, torch, threads and the loader of libraries each say it in their own way.
_MEMORY_WORDS = re.compile(
    "bad.alloc|allocate memory|out of memory|failed to map segment|start new thread|paging file", re.I
)


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether `error`, or one that led to it, came from a lack of memory."""
    if error is None:
        return False
    is_told = not isinstance(error, VesselWallDenoiseError) and _MEMORY_WORDS.search(str(error))
    return bool(is_told) or isinstance(error, MemoryError) or is_out_of_memory(error.__cause__)


def reason_of(error: Exception) -> str:
    """For one scan of a cohort. Another library's message may quote a header, so only its kind is told."""
    if is_out_of_memory(error):
        return OUT_OF_MEMORY
    if isinstance(error, VesselWallDenoiseError):
        return str(error)
    return f"Unexpected {type(error).__name__}. Run `vwdenoise denoise` on this scan to see more."
