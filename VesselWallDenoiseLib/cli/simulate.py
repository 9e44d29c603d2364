"""`vwdenoise simulate`"""

from pathlib import Path
from typing import Annotated

import typer

from .terminal import progress_bar, stop_cleanly_when_killed


def simulate(
    output: Annotated[
        Path, typer.Argument(metavar="OUTPUT_DIR", help="Gets the folders fast, reference, rois and paths.")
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
    """Write a practice cohort: fast scans, long scans with slight motion, ROIs and paths."""
    from ..io import list_cohort
    from ..workflows.practice_cohort import write_practice_cohort

    stop_cleanly_when_killed()
    heads = list(list_cohort(anatomy).values()) if anatomy else []
    with progress_bar("Simulating") as progress:
        count = write_practice_cohort(
            output,
            heads,
            subjects=subjects,
            compressed_sensing=compressed_sensing,
            seed=seed,
            progress=progress,
        )
    print(f"Wrote {count} simulated people to {output}.")
    if count > len(heads) > 0:
        print(f"They share {len(heads)} heads, so a split by person will not keep the anatomy apart.")
