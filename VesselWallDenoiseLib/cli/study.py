"""`vwdenoise study`"""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .denoise_options import Device, DeviceOption
from .radiomics import SettingsOption
from .terminal import printable, progress_bar, stop_cleanly_when_killed


def study(
    fast: Annotated[Path, typer.Option(metavar="DIR", help="Fast scans, one a person.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets the report. A stopped study there goes on.")],
    reference: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Long scans, with the same names, if you have them.")
    ] = None,
    rois: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="An ROI file or folder a person, drawn on the fast scan."),
    ] = None,
    paths: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Points along an artery: a file, or a folder, a person."),
    ] = None,
    masks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Masks for radiomics: a file, or a folder, a person.")
    ] = None,
    settings: SettingsOption = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="FOLDER", help="Also compare this model. May be repeated.")
    ] = None,
    compare: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=DIR", help="Also compare these images, made elsewhere. May be repeated."),
    ] = None,
    margin: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OUTCOME=NUMBER",
            help="The largest harmless difference, as in wall_thickness_mm=0.1. May be repeated.",
        ),
    ] = None,
    squares: Annotated[int, typer.Option(metavar="N", help="The most radiomics squares a person.")] = 50,
    example: Annotated[str | None, typer.Option(metavar="NAME", help="The person in the pictures.")] = None,
    reading: Annotated[bool, typer.Option(help="Write the volumes for blinded scoring.")] = True,
    read: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ARM",
            help="An arm for the readers: input, or self-supervised:0.5 for a strength. May be repeated.",
            show_default="all",
        ),
    ] = None,
    question: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT", help='Your own, as in "Is there a plaque?=no;unsure;yes". May be repeated.'
        ),
    ] = None,
    repeats: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of the volumes that a reader gets twice.")
    ] = 0.2,
    seed: Annotated[int, typer.Option(min=0, help="For the inserted lesions and the reading order.")] = 0,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Find out on a cohort whether denoised fast scans can replace long ones, and write a report."""
    from ..study.run import run_study

    # A shell expands ~ only at the start of a word.
    compared = {name: Path(folder).expanduser() for name, folder in _named(compare, "scanner=DIR").items()}
    try:
        margins = {key: float(text) for key, text in _named(margin, "wall_thickness_mm=0.1").items()}
    except ValueError:
        raise InputError("A margin is not a number. Write it as in wall_thickness_mm=0.1.") from None
    stop_cleanly_when_killed()
    with progress_bar("Studying") as progress:
        results = run_study(
            fast=fast,
            out=out,
            reference=reference,
            rois=rois,
            paths=paths,
            masks=masks,
            settings=settings,
            models=model or (),
            compare=compared,
            margins=margins,
            squares=squares,
            example=example,
            for_reading=reading,
            read=read or (),
            questions=question or (),
            repeats=repeats,
            seed=seed,
            device=device.value,
            progress=progress,
            say=lambda line: print(printable(line), flush=True),
        )
    print(f"Wrote {out / 'report.html'}: {len(results.people)} studied, {len(results.failed)} failed.")
    if results.failed or any(each.refused for each in results.people):
        raise typer.Exit(1)


def _named(texts: list[str] | None, example: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts or ():
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value or name in found:
            raise InputError(f"{text!r} needs a name of its own and a value. Write it as in {example}.")
        found[name] = value
    return found
