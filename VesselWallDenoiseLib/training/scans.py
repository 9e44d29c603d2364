"""The scans of a training run: scaled, their noise measured, and held in a bounded amount of memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..errors import InputError, TrainingError
from ..inference.cards import fingerprint
from ..inference.denoiser import Denoiser
from ..inference.working_grid import WorkingScan, to_working_grid
from ..io import read_volume
from ..numerics.levels import flat_tissue_noise
from ..simulate.anatomy import Anatomy
from ..volume import Volume
from .scan_noise import ScanNoise, measure_noise
from .split import Split

_SMALLEST_SIDE = 16


class ScanStore:
    """As many scans as fit in `most_bytes`. The others take their turn, read again from their files.

    With `model`, each scan is held together with what that model makes of it. With `meter`, the noise of
    each is measured.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        grid: str,
        most_bytes: float,
        model: Path | None = None,
        meter: Denoiser | None = None,
    ) -> None:
        self._grid, self._most_bytes, self._model = grid, most_bytes / (2 if model else 1), model
        self.paths = paths
        self._waiting: list[Path] = []
        self._held: list[Path] = []
        self._drops_noise = False
        self.scans: list[Anatomy] = []
        """Slices lie across the first axis, and the tissue is near 1."""
        self.fingerprints: list[str] = []
        self.noises: list[ScanNoise] = []
        self.slice_count = 0
        self.has_thick_slices = False
        for path in paths:  # every scan is read now, so that a bad one stops the run at once
            volume = _read(path)
            self.fingerprints.append(fingerprint(volume))
            scan = self._hold(path, volume)
            self.slice_count += len(scan.voxels)
            if meter:
                acquired = scan if grid == "acquired" else to_working_grid(volume)
                self.noises.append(measure_noise(acquired, meter))

    def load_next(self) -> None:
        if self._waiting:
            path = self._waiting.pop(0)
            self._hold(path, _read(path))

    def drop_noise(self) -> None:
        """From now on hold only what `model` makes of each scan, whose noise is too strong to learn from."""
        self._drops_noise = True
        self.scans = [_without_noise(scan) for scan in self.scans]

    def _hold(self, path: Path, volume: Volume) -> WorkingScan:
        scan = to_working_grid(volume, self._grid)
        voxels = scan.voxels
        if voxels.min() == voxels.max() or min(voxels.shape[1:]) < _SMALLEST_SIDE:
            raise TrainingError(f"{path} is blank or too small to learn from. Take it out of the folder.")
        self.has_thick_slices |= scan.has_thick_slices
        # A new Denoiser each time: its threads would not survive the fork of a worker.
        denoised = Denoiser(self._model, "cpu").on_working_grid(voxels, scan) if self._model else None
        anatomy = Anatomy(voxels, flat_tissue_noise(voxels, thick=scan.has_thick_slices), denoised)
        self.scans.append(_without_noise(anatomy) if self._drops_noise else anatomy)
        self._held.append(path)
        while len(self.scans) > 1 and sum(scan.voxels.nbytes for scan in self.scans) > self._most_bytes:
            del self.scans[0]
            self._waiting.append(self._held.pop(0))
        return scan


def _without_noise(scan: Anatomy) -> Anatomy:
    assert scan.denoised is not None
    return Anatomy(np.where(scan.voxels == 0, 0, scan.denoised))


def _read(path: Path) -> Volume:
    try:
        return read_volume(path)
    except InputError as error:
        raise TrainingError(str(error) if path.name in str(error) else f"{path}: {error}") from error


@dataclass(frozen=True)
class TrainingCohort:
    """One kind of scan, long or fast, of the people who are trained and validated on."""

    training: ScanStore
    validation: ScanStore

    @classmethod
    def load(
        cls,
        paths: Mapping[str, Path],
        split: Split,
        grid: str,
        most_bytes: float,
        model: Path | None,
        meter: Denoiser,
    ) -> "TrainingCohort":
        return cls(
            *(
                ScanStore(
                    [paths[name] for name in people if name in paths], grid, share * most_bytes, model, meter
                )
                for people, share in ((split.training, 0.8), (split.validation, 0.2))
            )
        )

    @property
    def fingerprints(self) -> list[str]:
        return self.training.fingerprints + self.validation.fingerprints

    @property
    def noise_sd(self) -> float:
        """The median over the scans, as a share of the tissue's level."""
        return float(np.median([noise.sd for noise in self.training.noises + self.validation.noises]))

    def drop_noise(self) -> None:
        self.training.drop_noise()
        self.validation.drop_noise()
