"""`vwdenoise measure`"""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .measure_options import (
    ROIS_HELP,
    CsvOption,
    ImagesArgument,
    JsonOption,
    OverwriteOption,
    ReferenceOption,
    check_csv,
    print_table,
    read_images,
    write_csv,
)
from .terminal import print_json, printable

_PRINTED = (
    *("volume", "roi", "voxels", "signal", "signal_kind", "noise", "snr", "cnr_lumen", "cnr_csf"),
    *("thickness_mm", "max_thickness_mm", "eccentricity", "edge_width_mm", "normality_p"),
)


def measure(
    images: ImagesArgument,
    rois: Annotated[list[Path], typer.Option("--rois", metavar="ROIS", help=ROIS_HELP)],
    reference: ReferenceOption = None,
    with_brisque: Annotated[
        bool, typer.Option("--brisque", help="Also score each image by BRISQUE.")
    ] = False,
    as_json: JsonOption = False,
    csv: CsvOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Measure SNR, CNR, wall thickness and sharpness in ROIs."""
    from ..io import read_rois, read_volume
    from ..measure import Scan, Table, align, brisque, brisque_table, measure_rois, measurement_table
    from ..measure.geometry.scans import REFERENCE
    from ..measure.tables import alignment_record, brisque_record, profile_record
    from ..provenance import MadeWith
    from ..rois import SquareRoi

    check_csv(csv, overwrite, [*images, *rois, *filter(None, [reference])])
    regions = [roi for path in rois for roi in read_rois(path)]
    if all(isinstance(roi, SquareRoi) for roi in regions):
        raise InputError(
            "The ROIs are only points, which mark radiomics squares. Give closed curves or segments."
        )
    volumes = read_images(images, taken=REFERENCE if reference else "")
    scans, alignment = {name: Scan(volume) for name, volume in volumes.items()}, None
    if reference:
        long_scan = read_volume(reference)
        alignment = align(next(iter(scans.values())), long_scan)
        scans[REFERENCE] = Scan(long_scan, alignment)
    rows = measure_rois(scans, regions)
    table = measurement_table(rows)
    scores = brisque(scans) if with_brisque else None
    made_with = MadeWith({name: scan.volume.provenance for name, scan in scans.items()})

    if scores:
        scored = [record | {"brisque": scores.scores[record["volume"]]} for record in table.records]
        write_csv(Table([*table.keys, "brisque"], scored).made_with(made_with), csv, overwrite)
    else:
        write_csv(table.made_with(made_with), csv, overwrite)
    if as_json:
        records = [
            record | {"profile": profile_record(row)} for record, row in zip(table.records, rows, strict=True)
        ]
        print_json(
            {
                "rows": records,
                "alignment": alignment and alignment_record(alignment),
                "brisque": scores and brisque_record(scores),
            },
            made_with,
        )
        return
    print_table(table.only(_PRINTED))
    notes = [printable(f"{row.volume}, {row.roi}: {row.note}") for row in rows if row.note]
    if alignment:
        notes.append(f"Reference: {alignment}.")
    if scores:
        notes += map(printable, scores.notes)
    if notes:
        print("", *notes, sep="\n")
    if scores:
        print()
        print_table(brisque_table(scores))
