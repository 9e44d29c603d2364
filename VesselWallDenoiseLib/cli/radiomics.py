"""`vwdenoise radiomics`"""

from pathlib import Path
from typing import Annotated

import typer

from .measure_options import (
    ROIS_HELP,
    CsvOption,
    ImagesArgument,
    JsonOption,
    OverwriteOption,
    check_csv,
    print_json,
    print_table,
    read_images,
    write_csv,
)
from .terminal import printable, progress_bar


def radiomics(
    images: ImagesArgument,
    reference: Annotated[
        Path,
        typer.Option(metavar="IMAGE", help="The scan to agree with. It is registered and matched in gain."),
    ],
    rois: Annotated[
        list[Path] | None,
        typer.Option("--rois", metavar="ROIS", help=f"{ROIS_HELP} Without it, squares are proposed."),
    ] = None,
    squares: Annotated[int, typer.Option(metavar="N", help="The most squares to propose or to tile.")] = 100,
    as_it_is: Annotated[
        bool,
        typer.Option("--no-align", help="Neither register the reference nor match its gain."),
    ] = False,
    as_json: JsonOption = False,
    csv: CsvOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Count the radiomic features that agree with a reference scan's (Lin's CCC)."""
    from ..io import read_rois, read_volume, scan_name
    from ..measure import Scan, align, feature_table, group_table, radiomics_concordance, radiomics_record
    from ..measure.radiomics.features import require_pyradiomics

    check_csv(csv, overwrite, [*images, reference, *(rois or [])])
    require_pyradiomics()
    regions = [roi for path in rois for roi in read_rois(path)] if rois else None
    volumes, long_scan = read_images(images), read_volume(reference)
    if as_it_is:
        align(next(iter(volumes.values())), long_scan)  # only to refuse another head
    with progress_bar("Computing features") as progress:
        result = radiomics_concordance(
            volumes,
            Scan(long_scan) if as_it_is else long_scan,
            regions,
            count=squares,
            reference_name=scan_name(reference),
            progress=progress,
        )

    write_csv(feature_table(result), csv, overwrite)
    if as_json:
        print_json(radiomics_record(result))
        return
    print_table(group_table(result))
    lines = [
        "{} squares of 40 x 40 voxels ({:.1f} x {:.1f} mm).".format(len(result.squares), *result.square_mm),
        f"Reference: {'taken as it is' if as_it_is else result.alignment}.",
        *result.notes,
        *(f"Left out {name}. {reason}" for name, reason in result.skipped),
    ]
    print("", *map(printable, lines), sep="\n")
