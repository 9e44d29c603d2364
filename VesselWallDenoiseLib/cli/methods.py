"""`vwdenoise methods`"""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .denoise_options import SeriesOption
from .terminal import printable


def methods(
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="A denoised scan: a file or DICOM.")],
    series: SeriesOption = None,
) -> None:
    """Print a paragraph for the methods of a paper, from what a result's header records."""
    from ..io import read_provenance
    from ..workflows.methods import methods_paragraph

    made = read_provenance(result, series=series)
    if not made.model:
        raise InputError(f"{result} holds no record of a denoising. Give an output of VesselWallDenoise.")
    print(printable(methods_paragraph(made)))
