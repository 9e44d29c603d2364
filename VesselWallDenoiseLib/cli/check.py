"""`vwdenoise check`"""

from pathlib import Path
from typing import Annotated

import typer

from .denoise_options import Device, DeviceOption, ModelOption, OverwriteOption, SeriesOption
from .terminal import print_json, printable, progress_bar, stop_cleanly_when_killed


def check(
    scan: Annotated[Path, typer.Argument(metavar="SCAN", help="The original scan: an image file or DICOM.")],
    model: ModelOption = "self-supervised",
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write one page, with pictures.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    series: SeriesOption = None,
    device: DeviceOption = Device.AUTO,
    overwrite: OverwriteOption = False,
) -> None:
    """Say what a scan can show after denoising: its noise, the faintest spot and wall, and any cautions."""
    from ..workflows.check_file import check_file

    stop_cleanly_when_killed()
    with progress_bar("Checking") as progress:
        result = check_file(
            scan,
            model=model,
            report=report,
            series=series,
            device=device.value,
            overwrite=overwrite,
            progress=progress,
        )
    if as_json:
        print_json(result.to_record(), result.made_with)
        return
    print(*result.sentences(), sep="\n")
    print(
        *([printable(f"Caution: {each}") for each in result.cautions] or ["There is no caution."]), sep="\n"
    )
    if report:
        print(f"Wrote {report}.")
