"""`vwdenoise study`"""

from pathlib import Path
from typing import Annotated

import typer

from .denoise_options import Device, DeviceOption
from .terminal import printable, progress_bar, stop_cleanly_when_killed


def study(
    fast: Annotated[Path, typer.Option(metavar="DIR", help="Fast scans, one a person.")],
    reference: Annotated[Path, typer.Option(metavar="DIR", help="Long scans, with the same names.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets the report. A stopped study there goes on.")],
    rois: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="An ROI file or folder a person, drawn on the fast scan."),
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="FOLDER", help="Also compare this model. May be repeated.")
    ] = None,
    squares: Annotated[int, typer.Option(metavar="N", help="The most radiomics squares a person.")] = 50,
    example: Annotated[str | None, typer.Option(metavar="NAME", help="The person in the pictures.")] = None,
    reading: Annotated[bool, typer.Option(help="Write the volumes for blinded scoring.")] = True,
    seed: Annotated[int, typer.Option(min=0, help="For the inserted lesions and the reading order.")] = 0,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Repeat the paper's study on a cohort, and write a report."""
    from ..study.run import run_study

    stop_cleanly_when_killed()
    with progress_bar("Studying") as progress:
        results = run_study(
            fast=fast,
            reference=reference,
            out=out,
            rois=rois,
            models=model or (),
            squares=squares,
            example=example,
            for_reading=reading,
            seed=seed,
            device=device.value,
            progress=progress,
            say=lambda line: print(printable(line), flush=True),
        )
    print(f"Wrote {out / 'report.html'}: {len(results.people)} studied, {len(results.failed)} failed.")
    if results.failed:
        raise typer.Exit(1)
