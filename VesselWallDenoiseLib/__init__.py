"""Denoise vessel-wall MRI, and measure the result."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from .check.finding import check_finding as check_finding
    from .check.scan import check_scan as check_scan
    from .errors import VesselWallDenoiseError as VesselWallDenoiseError
    from .inference.denoiser import Denoiser as Denoiser
    from .inference.denoiser import denoise as denoise
    from .io import read_masks as read_masks
    from .io import read_path as read_path
    from .io import read_rois as read_rois
    from .io import read_volume as read_volume
    from .io import write_volume as write_volume
    from .measure import measure_rois as measure_rois
    from .measure import radiomics_concordance as radiomics_concordance
    from .measure import radiomics_features as radiomics_features
    from .measure.artery import measure_artery as measure_artery
    from .study.run import run_study as run_study
    from .volume import Volume as Volume
    from .workflows.cohort_radiomics import cohort_radiomics as cohort_radiomics

# Loaded on first use, so that neither Slicer's start nor `vwdenoise --help` waits for them.
_HOMES = {
    "Denoiser": ".inference.denoiser",
    "VesselWallDenoiseError": ".errors",
    "Volume": ".volume",
    "check_finding": ".check.finding",
    "check_scan": ".check.scan",
    "cohort_radiomics": ".workflows.cohort_radiomics",
    "denoise": ".inference.denoiser",
    "measure_artery": ".measure.artery",
    "measure_rois": ".measure",
    "radiomics_concordance": ".measure",
    "radiomics_features": ".measure",
    "read_masks": ".io",
    "read_path": ".io",
    "read_rois": ".io",
    "read_volume": ".io",
    "run_study": ".study.run",
    "write_volume": ".io",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
