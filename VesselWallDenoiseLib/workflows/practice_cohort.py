"""Write a simulated cohort, on which training and the study can be tried."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..inference.working_grid import to_working_grid
from ..io import atomic_write_folder, read_volume, write_volume
from ..io.rois.markups import markups_text
from ..simulate.cohort import MARK_FILE, simulate_person

DEFAULT_SUBJECTS = 6


def write_practice_cohort(
    folder: Path,
    heads: Sequence[Path] = (),
    *,
    subjects: int | None = None,
    compressed_sensing: bool = False,
    seed: int = 0,
    progress: Callable[[float], None] | None = None,
) -> int:
    """Write each person's fast scan, long scan, ROIs and path, and give the number of people.

    Args:
        folder: Gets the folders fast, reference, rois and paths.
        heads: Real scans that supply the anatomy, in turn. Without them it is generated.
        subjects: How many people; by default one a head, or else 6.
        compressed_sensing: Undersample and reconstruct the fast scans.
        seed: The same seed gives the same cohort.
        progress: Called with the share that is done, from 0 to 1.

    Example:
        write_practice_cohort(Path("cohort"), subjects=3)
    """
    count = subjects or len(heads) or DEFAULT_SUBJECTS
    with atomic_write_folder(folder, inputs=heads) as draft:
        (draft / MARK_FILE).write_text("These scans were made by vwdenoise simulate.\n", encoding="utf-8")
        for index in range(count):
            anatomy = _read_anatomy(heads[index % len(heads)]) if heads else None
            person = simulate_person(np.random.default_rng([seed, index]), anatomy, compressed_sensing)
            for kind, volume in {
                "fast": person.fast,
                "reference": person.reference,
                "rois": person.labels,
            }.items():
                write_volume(volume, draft / kind / f"person{index + 1:02}.nii.gz")
            (draft / "paths").mkdir(exist_ok=True)
            (draft / "paths" / f"person{index + 1:02}.mrk.json").write_text(markups_text(person.path))
            if progress:
                progress((index + 1) / count)
    return count


def _read_anatomy(head: Path) -> np.ndarray:
    voxels = to_working_grid(read_volume(head)).voxels
    if not voxels.any():
        raise InputError(f"{head} is blank. Take it out of the folder.")
    return voxels
