"""The scans of a training run: split by person, scaled, and held in a bounded amount of memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from ..errors import InputError, TrainingError
from ..inference.cards import fingerprint
from ..inference.denoiser import Denoiser
from ..inference.working_grid import to_working_grid
from ..io import read_volume
from ..numerics.levels import flat_tissue_noise
from ..simulate.anatomy import Anatomy
from ..volume import Volume
from .settings import TrainingSettings

FEWEST_PEOPLE = 3
_SMALLEST_SIDE = 16


@dataclass(frozen=True)
class Split:
    training: tuple[str, ...]
    validation: tuple[str, ...]
    test: tuple[str, ...]


def split_people(folders: Sequence[Mapping[str, Path]], settings: TrainingSettings) -> Split:
    """A seventh each for validation and test, as in the paper's 10 / 2 / 2, unless the settings name them.

    A name is one person in every folder. Folders may also hold different people.
    """
    parts = dict.fromkeys(settings.validation or (), "validation")
    for name in (*parts, *(settings.test or ())):
        if not any(name in people for people in folders):
            raise TrainingError(f"The settings name {name!r}, and no scan has that name. Correct them.")
    parts |= dict.fromkeys(settings.test or (), "test")
    rng = np.random.default_rng(settings.seed)
    for people in folders:
        folder = next(iter(people.values())).parent
        if len(people) < FEWEST_PEOPLE:
            raise TrainingError(f"{folder} has scans of {len(people)} people. Give at least {FEWEST_PEOPLE}.")
        share = round(len(people) / 7)
        wanted = {
            "validation": 1 if settings.validation else max(1, share),
            "test": share * (settings.test is None),
        }
        for name in rng.permutation(sorted(people.keys() - parts.keys())).tolist():
            taken = [parts.get(other) for other in people]
            parts[name] = next(
                (part for part, count in wanted.items() if taken.count(part) < count), "training"
            )
        if not {"training", "validation"} <= {parts[name] for name in people}:
            raise TrainingError(f"Nobody in {folder} is left to train or to validate on. Change the split.")
    return Split(
        *(tuple(sorted(name for name in parts if parts[name] == part.name)) for part in fields(Split))
    )


class ScanStore:
    """As many scans as fit in `most_bytes`. The others take their turn, read again from their files.

    With `model`, each scan is held together with what that model makes of it.
    """

    def __init__(
        self, paths: Sequence[Path], grid: str, most_bytes: float, model: Path | None = None
    ) -> None:
        self._grid, self._most_bytes, self._model = grid, most_bytes / (2 if model else 1), model
        self._waiting: list[Path] = []
        self._held: list[Path] = []
        self.scans: list[Anatomy] = []
        """Slices lie across the first axis, and the tissue is near 1."""
        self.fingerprints: list[str] = []
        self.slice_count = 0
        self.has_thick_slices = False
        for path in paths:  # every scan is read now, so that a bad one stops the run at once
            volume = _read(path)
            self.fingerprints.append(fingerprint(volume))
            self._hold(path, volume)
            self.slice_count += len(self.scans[-1].voxels)

    def load_next(self) -> None:
        if self._waiting:
            path = self._waiting.pop(0)
            self._hold(path, _read(path))

    def _hold(self, path: Path, volume: Volume) -> None:
        scan = to_working_grid(volume, self._grid)
        voxels = scan.voxels
        if voxels.min() == voxels.max() or min(voxels.shape[1:]) < _SMALLEST_SIDE:
            raise TrainingError(f"{path} is blank or too small to learn from. Take it out of the folder.")
        self.has_thick_slices |= scan.has_thick_slices
        # A new Denoiser each time: its threads would not survive the fork of a worker.
        denoised = Denoiser(self._model, "cpu").on_working_grid(voxels, scan) if self._model else None
        self.scans.append(Anatomy(voxels, flat_tissue_noise(voxels), denoised))
        self._held.append(path)
        while len(self.scans) > 1 and sum(scan.voxels.nbytes for scan in self.scans) > self._most_bytes:
            del self.scans[0]
            self._waiting.append(self._held.pop(0))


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
        cls, paths: Mapping[str, Path], split: Split, grid: str, most_bytes: float, model: Path | None
    ) -> "TrainingCohort":
        return cls(
            *(
                ScanStore([paths[name] for name in people if name in paths], grid, share * most_bytes, model)
                for people, share in ((split.training, 0.8), (split.validation, 0.2))
            )
        )
