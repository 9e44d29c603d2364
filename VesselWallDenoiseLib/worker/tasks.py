"""What a worker can be asked to do. Each task imports what it needs, so that naming one costs nothing."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..volume import Volume

if TYPE_CHECKING:
    import numpy as np

    from ..check.finding import FindingCheck
    from ..check.scan import ScanCheck
    from ..measure import Alignment, BrisqueResult, RadiomicsResult, Scan
    from ..measure.artery import ArteryResult, CentreLine
    from ..rois import SquareRoi
    from ..study.scoring.session import ScoringSession

Progress = Callable[[float], None]


def denoise(
    scan: Volume, model: str, match: Volume | None, progress: Progress, file: Path | None = None
) -> Volume:
    """Denoise at full strength. `file` is one of the files that the application loaded the scan from."""
    from ..inference.denoiser import Denoiser
    from ..io.magnitude import check_magnitude

    scan = _with_provenance_of(file, scan)
    check_magnitude(scan)
    return Denoiser(model)(scan, match=match, progress=progress)


def check_scan(scan: Volume, model: str, file: Path | None, progress: Progress) -> ScanCheck:
    from ..check.scan import check_scan

    return check_scan(_with_provenance_of(file, scan), model=model, progress=progress)


def check_finding(
    scan: Volume, point: list[float], model: str, file: Path | None, progress: Progress
) -> FindingCheck:
    """The noise of a scan that was denoised before is no longer what made its spots, so that is told."""
    from ..check.finding import check_finding

    if warning := _with_provenance_of(file, scan).provenance.earlier_denoising:
        logging.getLogger(__name__).warning(warning)
    return check_finding(scan, point, model=model)


def _with_provenance_of(file: Path | None, scan: Volume) -> Volume:
    """The application keeps only the voxels, so the header is read again to learn of earlier denoising."""
    from ..io import read_provenance

    with suppress(InputError):  # the file has moved, or is in a format that only the application reads
        if file and not scan.provenance.model:
            return replace(scan, provenance=read_provenance(file))
    return scan


def sample(progress: Progress) -> tuple[Volume, Volume, Volume]:
    """A simulated fast scan, its long reference, and a fast scan after contrast."""
    from ..simulate.sample_head import sample_head

    simulated = sample_head()
    return simulated.fast, simulated.reference, simulated.post


def export(volume: Volume, folder: Path, progress: Progress) -> None:
    from ..io import write_volume

    write_volume(volume, folder)


def align(scan: Volume, reference: Volume, progress: Progress) -> Alignment | InputError:
    """A refusal is returned and not raised, since it is an answer that the application stores."""
    from .. import measure

    try:
        return measure.align(scan, reference)
    except InputError as refusal:
        return refusal


def align_post(scan: Volume, post: Volume, progress: Progress) -> Alignment | InputError:
    from ..measure.artery import register_post

    try:
        return register_post(scan, post)
    except InputError as refusal:
        return refusal


def subtract(scan: Volume, post: Scan, progress: Progress) -> Volume:
    from ..measure.artery import subtraction

    return subtraction(scan, post)


def centre_line(scan: Volume, points: np.ndarray, progress: Progress) -> CentreLine:
    from ..measure.artery import centre_line

    return centre_line(scan, points)


def artery_report(result: ArteryResult, progress: Progress) -> str:
    from ..measure.artery.report import report_page

    return report_page(result)


def choose_squares(images: dict[str, Scan], reference: Scan, progress: Progress) -> list[SquareRoi]:
    from .. import measure

    return measure.choose_squares(images, reference).squares


def concordance(**arguments: Any) -> RadiomicsResult:
    from .. import measure

    return measure.radiomics_concordance(**arguments)


def features(**arguments: Any) -> list[Any]:
    from .. import measure

    return measure.radiomics_features(**arguments)


def blinded_volume(session: ScoringSession, number: int, progress: Progress) -> Volume:
    return session.volume(number)


def brisque(scans: dict[str, Scan], progress: Progress) -> BrisqueResult:
    from .. import measure

    return measure.brisque(scans)
