"""`vwdenoise artery`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError, OutputError
from .measure_options import (
    CsvOption,
    ImagesArgument,
    JsonOption,
    ReferenceOption,
    check_csv,
    print_table,
    read_images,
    write_csv,
)
from .terminal import print_json, printable, stop_cleanly_when_killed

if TYPE_CHECKING:
    from ..measure.artery import ArteryEdits, CentreLine
    from ..rois import Roi

_PRINTED = (
    *("volume", "length_mm", "stenosis_percent", "least_diameter_mm", "reference_diameter_mm"),
    *("remodelling_ratio", "max_thickness_mm", "eccentricity", "normalised_wall_index"),
    *("enhancement_ratio", "stalk_ratio", "narrowest_mm", "reference_mm"),
)


def artery(
    images: ImagesArgument,
    path: Annotated[
        Path,
        typer.Option(
            metavar="POINTS.mrk.json",
            help="Two or more points in the lumen, a line or an open curve, saved from Slicer.",
        ),
    ],
    post: Annotated[
        list[Path] | None,
        typer.Option(metavar="IMAGE", help="The scan after contrast. Give one, or one for each image."),
    ] = None,
    normalise: Annotated[
        Path | None,
        typer.Option(
            metavar="ROI", help="Tissue that does not enhance. By default, the brain around the artery."
        ),
    ] = None,
    stalk: Annotated[
        Path | None, typer.Option(metavar="ROI", help="The pituitary stalk, to compare the wall with.")
    ] = None,
    reference: ReferenceOption = None,
    as_drawn: Annotated[
        bool,
        typer.Option("--as-drawn", help="Take the path as the centre line, and do not follow the lumen."),
    ] = False,
    healthy_at: Annotated[
        float | None, typer.Option(metavar="MM", help="Put the healthy reference this far along the artery.")
    ] = None,
    same_contours: Annotated[
        bool, typer.Option("--same-contours", help="Measure every image on the first one's contours.")
    ] = False,
    subtraction: Annotated[
        Path | None, typer.Option(metavar="IMAGE", help="Also write post less pre, for the first image.")
    ] = None,
    straightened: Annotated[
        Path | None,
        typer.Option(metavar="IMAGE", help="Also write the first image's artery, pulled straight."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write one page, with pictures.")
    ] = None,
    as_json: JsonOption = False,
    csv: CsvOption = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace earlier outputs.")] = False,
) -> None:
    """Follow an artery, and measure its stenosis, plaque, remodelling and enhancement."""
    from .. import io
    from ..measure import artery as arteries
    from ..measure.geometry.scans import REFERENCE
    from ..measure.tables import alignment_record

    stop_cleanly_when_killed()
    post = post or []
    if len(post) not in (0, 1, len(images)):
        raise InputError(
            f"There are {len(post)} --post scans for {len(images)} images. Give one, or one each."
        )
    if subtraction and not post:
        raise InputError("A subtraction needs the scan after contrast. Give it with --post.")
    inputs = [*images, path, *post, *filter(None, [normalise, stalk, reference])]
    check_csv(csv, overwrite, inputs)
    _check_outputs(report, [*filter(None, [subtraction, straightened])], csv, overwrite, inputs)
    points, rois = io.read_path(path), [_one_roi(each) for each in (normalise, stalk)]
    volumes = read_images(images, taken=REFERENCE if reference else "")
    posts = [io.read_volume(each) for each in post]
    name, first = next(iter(volumes.items()))
    line = arteries.centre_line(first, points, follow=not as_drawn)
    result = arteries.measure_artery(
        volumes,
        line,
        post=dict(zip(volumes, posts * len(volumes), strict=False)) or None,
        normalise=rois[0],
        stalk=rois[1],
        reference=io.read_volume(reference) if reference else None,
        edits=_reference_at(line, healthy_at),
        same_contours=name if same_contours else None,
    )

    if report:
        from ..measure.artery.report import report_page

        with io.atomic_write(report, overwrite=overwrite) as draft:
            draft.write_text(report_page(result), encoding="utf-8", errors="replace")
    if subtraction:
        io.write_volume(arteries.subtraction(first, result.post[name]), subtraction, overwrite=overwrite)
    if straightened:
        io.write_volume(arteries.straightened(first, line), straightened, overwrite=overwrite)
    write_csv(arteries.section_table(result), csv, overwrite)
    if as_json:
        alignments = {each: alignment_record(scan.alignment) for each, scan in result.post.items()}
        print_json(result.to_record() | {"post": alignments}, result.made_with)
        return
    print_table(arteries.summary_table(result).only(_PRINTED))
    notes = [printable(f"{row.volume}: {row.note}") for row in result.summary if row.note]
    if post:
        notes.append(f"After contrast: {result.post[name].alignment}.")
    notes += [f"Wrote {each}." for each in (report, csv, subtraction, straightened) if each]
    if notes:
        print("", *notes, sep="\n")


def _check_outputs(
    report: Path | None, volumes: list[Path], csv: Path | None, overwrite: bool, inputs: list[Path]
) -> None:
    from ..io import check_output
    from ..io.formats import image_extension

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"The report {report} is a web page. End its name in .html.")
    for each in volumes:
        if not image_extension(each):
            raise OutputError(f"{each} is to be an image file. End its name in .nrrd or .nii.gz.")
    outputs = [*volumes, *filter(None, [report, csv])]
    if len({each.resolve() for each in outputs}) < len(outputs):
        raise OutputError("Two outputs have the same name. Give each its own.")
    for each in outputs:
        check_output(each, overwrite=overwrite, inputs=inputs)


def _one_roi(path: Path | None) -> Roi | None:
    from ..io import read_rois

    if path is None:
        return None
    rois = read_rois(path)
    if len(rois) > 1:
        raise InputError(f"{path} holds {len(rois)} ROIs. Save the one that is meant in a file of its own.")
    return rois[0]


def _reference_at(line: CentreLine, distance_mm: float | None) -> ArteryEdits:
    from ..measure.artery import ArteryEdits

    if distance_mm is None:
        return ArteryEdits()
    if not 0 <= distance_mm <= line.length_mm:
        raise InputError(f"The artery is {line.length_mm:g} mm long. Give --healthy-at a distance along it.")
    return ArteryEdits().with_reference(line.points[abs(line.distance_mm - distance_mm).argmin()])
