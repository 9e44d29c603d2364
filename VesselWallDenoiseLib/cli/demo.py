"""`vwdenoise demo`"""

from pathlib import Path
from typing import Annotated

import typer

from .denoise_options import OverwriteOption


def demo(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="Where the scans and the picture go.")
    ] = Path("vwdenoise-demo"),
    overwrite: OverwriteOption = False,
) -> None:
    """Denoise a simulated scan of the skull base, and show what changed."""
    from rich.console import Console
    from rich.table import Table

    from ..workflows.demo import PICTURE_FILE, run_demo

    table = Table("Simulated head", "Fast scan", "Denoised", "Long scan")
    for label, values in run_demo(folder, overwrite=overwrite).items():
        decimals = 2 if "mm" in label else 1
        table.add_row(label, *("not measurable" if v is None else f"{v:.{decimals}f}" for v in values))
    Console().print(table)
    print(f"Wrote the scans and {folder / PICTURE_FILE}.")
