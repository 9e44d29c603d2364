"""`vwdenoise batch`"""

import re
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .denoise_options import (
    Device,
    DeviceOption,
    ModelOption,
    OverwriteOption,
    SeriesOption,
    StrengthOption,
    chosen_strength,
)
from .terminal import printable, progress_bar, stop_cleanly_when_killed, warnings_about


def batch(
    input_dir: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT_DIR", help="A tree of image files and DICOM series, or a BIDS data set."
        ),
    ],
    output_dir: Annotated[
        Path,
        typer.Argument(metavar="OUTPUT_DIR", help="Gets the same tree, denoised, and a table of the scans."),
    ],
    shard: Annotated[str, typer.Option(metavar="I/N", help="Do part I of N, counted from 1.")] = "1/1",
    include: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help='Do only paths that match, as in "*T1w*". May be repeated.'),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Also check each scan, and write a page with the worst first.")
    ] = False,
    model: ModelOption = "self-supervised",
    strength: StrengthOption = None,
    match: Annotated[
        Path | None,
        typer.Option(
            metavar="REFERENCE",
            help="Give results the sharpness and the noise of this file, or of each person's in this folder.",
        ),
    ] = None,
    removed_noise: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write what was removed, as another tree.")
    ] = None,
    series: SeriesOption = None,
    device: DeviceOption = Device.AUTO,
    overwrite: OverwriteOption = False,
) -> None:
    """Denoise every scan in a folder and its subfolders. Run it again to do what is left."""
    from ..inference.denoiser import Denoiser
    from ..workflows.batch import Batch, current_scan
    from ..workflows.batch_record import Status
    from ..workflows.batch_summary import PAGE, TABLE

    stop_cleanly_when_killed()
    if not (numbers := re.fullmatch(r"(\d+)/(\d+)", shard)):
        raise InputError(f"The shard is {shard!r}. Give I/N, as in 3/8.")
    job = Batch(
        input_dir,
        output_dir,
        strength=chosen_strength(strength, is_matched=match is not None),
        match=match,
        removed_noise_dir=removed_noise,
        series=series,
        include=tuple(include or ()),
        check=check,
        shard=(int(numbers[1]), int(numbers[2])),
        overwrite=overwrite,
    )
    denoiser = Denoiser(model=model, device=device.value)
    scans = job.scans()
    reports = []
    with progress_bar("Denoising") as progress, warnings_about(current_scan.get):
        for report in job.run(scans, denoiser, progress):
            reports.append(report)
            line = f"[{len(reports)}/{len(scans)}] {report.name}: {report.status.value}"
            has_failed = report.status is Status.FAILED
            print(
                printable(f"{line}. {report.reason}" if report.reason and not has_failed else line),
                flush=True,
            )
            for caution in report.cautions:
                print(printable(f"  Caution: {caution}"), flush=True)
            if has_failed:
                print(printable(f"Error: {report.name}: {report.reason}"), file=sys.stderr)

    if written := [name for name in (TABLE, PAGE)[: 1 + check] if (output_dir / name).exists()]:
        print(printable(f"Wrote {' and '.join(written)} in {output_dir}."))
    totals = Counter(report.status for report in reports)
    shown = [status for status in Status if totals[status] or status is not Status.LEFT_OUT]
    print(", ".join(f"{totals[status]} {status.value}" for status in shown) + ".")
    if totals[Status.FAILED]:
        print("Failed:", *(printable(str(r.name)) for r in reports if r.status is Status.FAILED), sep="\n  ")
        raise typer.Exit(1)
    if job.shard[1] == 1 and totals[Status.LEFT_OUT] == len(reports):
        wanted = " and ".join(map(repr, filter(None, [series, *job.include])))
        wanted = wanted and f" that matches {wanted}"
        raise InputError(f"{input_dir} holds no scan{wanted}. Give a folder of MR magnitude images.")
