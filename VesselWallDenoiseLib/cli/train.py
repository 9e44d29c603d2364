"""`vwdenoise train`"""

from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from ..errors import MissingPackageError


class Method(StrEnum):
    SELF_SUPERVISED = "self-supervised"
    UNSUPERVISED = "unsupervised"
    WANG = "wang"


class Preset(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


def train(
    method: Method,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder. A stopped run there goes on.")],
    reference: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Long scans, one a person. self-supervised can do without."),
    ] = None,
    fast: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Fast scans. They need not align or pair with the long ones."),
    ] = None,
    preset: Annotated[Preset, typer.Option(help="Our recipe, or the paper's.")] = Preset.DEFAULT,
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="MODEL", help="Fine-tune this shipped model or model folder."),
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="The time budget. The schedule is fitted to it.")
    ] = None,
    settings: Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of settings.")] = None,
) -> None:
    """Train a model on your own scans."""
    for package in ("torch", "lightning", "onnx", "safetensors", "tensorboard"):
        if not find_spec(package):
            raise MissingPackageError(
                f'Training needs {package}. Run: pip install "vessel-wall-denoise[train]"'
            )
    from ..training.run import train

    card = train(
        method.value,
        reference=reference,
        out=out,
        fast=fast,
        preset=preset.value,
        start=start,
        minutes=minutes,
        settings_file=settings,
    )
    if card:
        print(f"Wrote {out}. Use it with: --model {out.resolve()}")
        for fault in card.training["faults"]:
            print(f"Do not use this model on patients' scans: {fault}")
