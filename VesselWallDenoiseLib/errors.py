"""Expected failures. Each message is one line that names the cause and the next step."""


class VesselWallDenoiseError(Exception):
    """The base of every failure that a user can mend."""


class InputError(VesselWallDenoiseError):
    """A scan, an ROI or a setting cannot be used."""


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


def reason_of(error: Exception) -> str:
    """For one scan of a cohort. Another library's message may quote a header, so only its kind is told."""
    if isinstance(error, VesselWallDenoiseError):
        return str(error)
    return f"Unexpected {type(error).__name__}. Run `vwdenoise denoise` on this scan to see more."
