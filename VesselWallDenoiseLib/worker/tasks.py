"""What a worker can be asked to do. Each task imports what it needs, so that naming one costs nothing."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..volume import Volume

if TYPE_CHECKING:
    from ..measure import Alignment, BrisqueResult, RadiomicsResult, Scan
    from ..rois import SquareRoi

Progress = Callable[[float], None]

_HEADER_SECONDS = 2


def denoise(
    scan: Volume, model: str, match: Volume | None, progress: Progress, file: Path | None = None
) -> Volume:
    """`file` is one that the scan came from. Its headers are read meanwhile, and never hold up the result."""
    from ..inference.denoiser import Denoiser

    headers = threading.Thread(target=_warn_if_denoised_before, args=(file,), daemon=True)
    headers.start()
    denoised = Denoiser(model)(scan, match=match, progress=progress)
    headers.join(_HEADER_SECONDS)
    return denoised


def _warn_if_denoised_before(file: Path | None) -> None:
    from ..io import read_provenance

    with suppress(InputError):  # it has moved, or is in a format that only the application reads
        if file and (warning := read_provenance(file).earlier_denoising):
            logging.getLogger(__name__).warning(warning)


def sample(progress: Progress) -> tuple[Volume, Volume]:
    from ..simulate.sample import sample_scan

    simulated = sample_scan()
    return simulated.fast, simulated.reference


def export(volume: Volume, folder: Path, progress: Progress) -> None:
    from ..io import write_volume

    write_volume(volume, folder)


def align(scan: Volume, reference: Volume, progress: Progress) -> Alignment:
    from .. import measure

    return measure.align(scan, reference)


def propose_squares(scans: list[Scan], progress: Progress) -> list[SquareRoi]:
    from .. import measure

    return measure.propose_squares(scans[0], within=scans)


def concordance(**arguments: Any) -> RadiomicsResult:
    from .. import measure

    return measure.radiomics_concordance(**arguments)


def noise_maps(volumes: list[Volume], progress: Progress) -> list[Volume]:
    from .. import measure

    maps: list[Volume] = []
    for volume in volumes:
        maps.append(measure.noise_map(volume, lambda done: progress((len(maps) + done) / len(volumes))))
    return maps


def brisque(scans: dict[str, Scan], progress: Progress) -> BrisqueResult:
    from .. import measure

    return measure.brisque(scans)
