"""What a worker can be asked to do. Each task imports what it needs, so that naming one costs nothing."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..volume import Volume

if TYPE_CHECKING:
    from ..measure import Alignment, BrisqueResult, RadiomicsResult, Scan
    from ..rois import SquareRoi

Progress = Callable[[float], None]


def denoise(scan: Volume, model: str, match: Volume | None, progress: Progress) -> Volume:
    from ..inference.denoiser import Denoiser

    return Denoiser(model)(scan, match=match, progress=progress)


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
