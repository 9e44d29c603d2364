"""`vwdenoise simulate`"""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .terminal import progress_bar, stop_cleanly_when_killed


def simulate(
    output: Annotated[
        Path, typer.Argument(metavar="OUTPUT_DIR", help="Gets the folders fast, reference and rois.")
    ],
    anatomy: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Real heads, one a person, instead of generated ones.")
    ] = None,
    subjects: Annotated[
        int | None, typer.Option(min=1, help="How many people: 6, or one a real head.")
    ] = None,
    compressed_sensing: Annotated[
        bool, typer.Option("--compressed-sensing", help="Undersample and reconstruct the fast scans. Slower.")
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same cohort.")] = 0,
) -> None:
    """Write a practice cohort: fast scans, long scans with slight motion, and ROIs."""
    import numpy as np

    from ..inference.band import on_working_grid
    from ..io import atomic_write_folder, list_cohort, read_volume, write_volume
    from ..simulate.cohort import MARK_FILE, simulate_person

    stop_cleanly_when_killed()
    heads = list(list_cohort(anatomy).values()) if anatomy else []
    count = subjects or len(heads) or 6
    with atomic_write_folder(output, inputs=heads) as draft, progress_bar("Simulating") as progress:
        (draft / MARK_FILE).write_text("These scans were made by vwdenoise simulate.\n", encoding="utf-8")
        for index in range(count):
            head = None
            if heads:
                head, _ = on_working_grid(read_volume(heads[index % len(heads)]))
                if not head.any():
                    raise InputError(f"{heads[index % len(heads)]} is blank. Take it out of the folder.")
            person = simulate_person(np.random.default_rng([seed, index]), head, compressed_sensing)
            for folder, volume in (
                ("fast", person.fast),
                ("reference", person.reference),
                ("rois", person.labels),
            ):
                write_volume(volume, draft / folder / f"person{index + 1:02}.nii.gz")
            if progress:
                progress((index + 1) / count)
    print(f"Wrote {count} simulated people to {output}.")
    if count > len(heads) > 0:
        print(f"They share {len(heads)} heads, so a split by person will not keep the anatomy apart.")
