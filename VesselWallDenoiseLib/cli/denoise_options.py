"""The options of the commands that denoise."""

from enum import StrEnum
from typing import Annotated

import typer

from ..errors import InputError


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"
    MPS = "mps"


ModelOption = Annotated[
    str, typer.Option(metavar="NAME|FOLDER", help="A name from `vwdenoise models`, or a model's folder.")
]
StrengthOption = Annotated[
    float | None,
    typer.Option(metavar="0..1", help="0 leaves the scan as it is; 1, the default, denoises in full."),
]
SeriesOption = Annotated[
    str | None,
    typer.Option(
        metavar="N|TEXT",
        help="Which DICOM volume: its place in the list, '#' and its series number, or part of its name.",
    ),
]
DeviceOption = Annotated[Device, typer.Option(help="Where the network runs.")]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace earlier outputs, never an input.")
]


def chosen_strength(strength: float | None, *, is_matched: bool) -> float:
    """The strength from 0 to 1 that the options ask for: 1 unless --strength is given."""
    from ..inference.strength import check_strength

    if strength is None:
        return 1.0
    if is_matched:
        raise InputError("--match sets how much noise is left. Give --match or --strength, not both.")
    check_strength(strength)
    return strength
