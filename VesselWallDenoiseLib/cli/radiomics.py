"""`vwdenoise radiomics`"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from ..provenance import MadeWith
from .measure_options import (
    ROIS_HELP,
    CsvOption,
    ImagesArgument,
    JsonOption,
    OverwriteOption,
    check_csv,
    print_table,
    read_images,
    write_csv,
)
from .terminal import print_json, printable, progress_bar

if TYPE_CHECKING:
    from ..measure import Table

SettingsOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your own PyRadiomics parameter file, in YAML or JSON.")
]


@dataclass(frozen=True)
class _Request:
    images: list[Path]
    reference: Path | None
    rois: list[Path]
    masks: list[Path]
    settings: dict[str, Any] | None
    squares: int
    as_it_is: bool


@dataclass(frozen=True)
class _Output:
    shown: Table
    lines: list[str]
    record: dict[str, Any]
    ccc: Table | None
    values: Table
    made_with: MadeWith
    has_failed: bool = False


def radiomics(
    images: ImagesArgument,
    reference: Annotated[
        Path | None,
        typer.Option(metavar="IMAGE", help="The scan to agree with. It is registered and matched in gain."),
    ] = None,
    rois: Annotated[
        list[Path] | None,
        typer.Option("--rois", metavar="ROIS", help=f"{ROIS_HELP} Without it, squares are proposed."),
    ] = None,
    masks: Annotated[
        list[Path] | None,
        typer.Option("--masks", metavar="MASKS", help="Measure these whole 2D or 3D masks, and no squares."),
    ] = None,
    settings: SettingsOption = None,
    cohort: Annotated[
        bool,
        typer.Option(
            "--cohort", help="Every input is a folder with one entry a person. CCC runs across them."
        ),
    ] = False,
    squares: Annotated[int, typer.Option(metavar="N", help="The most squares to propose or to tile.")] = 100,
    as_it_is: Annotated[
        bool,
        typer.Option("--no-align", help="Neither register the reference nor match its gain."),
    ] = False,
    as_json: JsonOption = False,
    csv: CsvOption = None,
    values: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the features' values as CSV, a row for each ROI."),
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Compute radiomic features, and count those that agree with a reference scan's (Lin's CCC)."""
    from ..measure.radiomics.features import require_pyradiomics
    from ..measure.radiomics.settings import read_settings

    if not reference and not masks:
        raise InputError("Give --reference for a CCC across squares, or --masks for the features of a mask.")
    if rois and (masks or cohort):
        raise InputError("--rois places one person's squares. With --cohort or --masks, leave it out.")
    if cohort and len(masks or ()) > 1:
        raise InputError(
            "With --cohort, give --masks once: a folder with a file or a folder for each person."
        )
    if csv and values and csv.resolve() == values.resolve():
        raise InputError("--csv and --values name the same file. Give each its own.")
    inputs = [*images, *(rois or []), *(masks or []), *filter(None, [reference, settings])]
    for file in (csv, values):
        check_csv(file, overwrite, inputs)
    require_pyradiomics()
    content = read_settings(settings) if settings else None
    request = _Request(images, reference, rois or [], masks or [], content, squares, as_it_is)
    with progress_bar("Computing features") as progress:
        output = (_of_cohort if cohort else _of_person)(request, progress)

    write_csv(output.ccc or output.values, csv, overwrite)
    write_csv(output.values, values, overwrite)
    if as_json:
        print_json(output.record, output.made_with)
    else:
        # Hundreds of values are printed only if they go nowhere else.
        print_table(output.shown if output.ccc or csv or values else _by_feature(output.values))
        print("", *map(printable, output.lines), sep="\n")
    if output.has_failed:
        raise typer.Exit(1)


def _of_person(request: _Request, progress: Callable[[float], None] | None) -> _Output:
    from .. import measure
    from ..io import read_masks, read_rois, read_volume, scan_name
    from ..measure.geometry.scans import REFERENCE
    from ..measure.radiomics.features import require_pyradiomics
    from ..measure.radiomics.tables import values_record

    regions = [roi for path in request.rois for roi in read_rois(path)] or None
    masks = [roi for path in request.masks for roi in read_masks(path)]
    volumes = read_images(request.images)
    made_with = MadeWith({name: volume.provenance for name, volume in volumes.items()})
    long, name, lines = None, REFERENCE, []
    if request.reference:
        volume, name = read_volume(request.reference), scan_name(request.reference)
        alignment = measure.align(next(iter(volumes.values())), volume)  # it also refuses another head
        long = measure.Scan(volume) if request.as_it_is else measure.Scan(volume, alignment)
        lines.append(f"Reference: {'taken as it is' if request.as_it_is else alignment}.")
    options: dict[str, Any] = {"settings": request.settings, "reference_name": name, "progress": progress}
    if long and not masks:
        result = measure.radiomics_concordance(volumes, long, regions, count=request.squares, **options)
        size = "{} squares of 40 x 40 voxels ({:.1f} x {:.1f} mm).".format(
            len(result.squares), *result.square_mm
        )
        lines = [size, *lines, *result.notes, *(f"Left out {roi}. {why}" for roi, why in result.skipped)]
        ccc, values = (
            table.made_with(made_with)
            for table in (measure.feature_table(result), measure.values_table(result.values))
        )
        return _Output(
            measure.group_table(result), lines, measure.radiomics_record(result), ccc, values, made_with
        )
    rows = measure.radiomics_features(volumes, masks, reference=long, **options)
    if not any(row.features for row in rows):
        raise InputError(f"No mask could be measured. {rows[0].roi}: {rows[0].note}")
    record = {
        "reference": name if long else None,
        "alignment": measure.alignment_record(long.alignment) if long else None,
        "pyradiomics_version": require_pyradiomics().__version__,
        "values": list(map(values_record, rows)),
    }
    lines += [f"{row.roi} in {row.volume}: {row.note}" for row in rows if row.note]
    values = measure.values_table(rows).made_with(made_with)
    return _Output(values.only(["volume", "roi", "voxels", "gain"]), lines, record, None, values, made_with)


def _of_cohort(request: _Request, progress: Callable[[float], None] | None) -> _Output:
    from .. import measure
    from ..measure.geometry.scans import REFERENCE
    from ..measure.radiomics.features import require_pyradiomics
    from ..measure.radiomics.tables import values_record
    from ..workflows.cohort_radiomics import cohort_radiomics

    names = [REFERENCE, *(path.resolve().name for path in request.images)]
    folders = {
        name if names.count(name) == 1 else str(path.absolute()): path
        for name, path in zip(names[1:], request.images, strict=True)
    }
    result = cohort_radiomics(
        folders,
        next(iter(request.masks), None),
        reference=request.reference,
        settings=request.settings,
        squares=request.squares,
        register=not request.as_it_is,
        progress=progress,
    )
    made = {person: MadeWith(images) for person, images in result.provenances.items()}
    made_with = next(iter(made.values()))
    values = measure.values_table(result.values).made_with(made_with)
    for row in (records := values.records):  # people's images may come from different models
        row |= made[row["person"]].columns(row["volume"])
    groups, features = (
        table(result.concordances) for table in (measure.people_group_table, measure.people_feature_table)
    )
    record = {
        "pyradiomics_version": require_pyradiomics().__version__,
        "values": [
            {"person": name} | values_record(row) for name, rows in result.values.items() for row in rows
        ],
        "groups": groups.records,
        "features": features.records,
        "failed": result.failed,
        "notes": result.notes,
    }
    lines = [
        *(
            f"{row['person']}, {row['roi']} in {row['volume']}: {row['note']}"
            for row in records
            if row["note"]
        ),
        *result.notes,
        *(f"{person} failed: {reason}" for person, reason in result.failed.items()),
    ]
    shown = groups if groups.records else values.only(["person", "volume", "roi", "voxels", "gain"])
    ccc = features.made_with(made_with) if features.records else None
    return _Output(shown, lines, record, ccc, values, made_with, bool(result.failed))


def _by_feature(values: Table) -> Table:
    """The values turned, so that a screen can show them: a row for each feature."""
    from ..measure import Table

    about = [key for key in ("person", "roi", "volume") if key in values.keys]
    titles = [", ".join(row[key] for key in about) for row in values.records]
    return Table.of(
        {"feature": key} | {title: row.get(key) for title, row in zip(titles, values.records, strict=True)}
        for key in values.keys
        if key not in (*about, "note", "model", "software")
    )
