"""What `measure` and `radiomics` share: their options, reading the images, and giving the result."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from .terminal import printable

if TYPE_CHECKING:
    from ..measure import Table
    from ..volume import Volume

ROIS_HELP = (
    "A label map (1 wall, 2 lumen, 3 CSF, 4 parenchyma), a .seg.nrrd or .mrk.json from Slicer, "
    "or a folder of them. May be repeated."
)

ImagesArgument = Annotated[
    list[Path],
    typer.Argument(metavar="IMAGE...", help="A scan and its denoised versions: files or DICOM folders."),
]
ReferenceOption = Annotated[
    Path | None,
    typer.Option(metavar="IMAGE", help="A separate scan of the same head, to register and match in gain."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON, unrounded.")]
CsvOption = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a CSV file, unrounded.")]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier CSV file.")]


def read_images(paths: list[Path], *, taken: str = "") -> dict[str, Volume]:
    """Each is known by its file's name, or by its path where names are shared."""
    from ..io import read_volume, scan_name

    if repeated := [path for path, count in Counter(paths).items() if count > 1]:
        raise InputError(f"{repeated[0]} is given twice. Give each image once.")
    uses = Counter([taken, *map(scan_name, paths)])
    return {scan_name(path) if uses[scan_name(path)] == 1 else str(path): read_volume(path) for path in paths}


def check_csv(path: Path | None, overwrite: bool, inputs: list[Path]) -> None:
    """Refuse, before the work, a CSV file that would replace an input or any other kind of file."""
    from ..io import check_output

    if path is None:
        return
    check_output(path, overwrite=overwrite, inputs=inputs)
    if path.exists() and path.suffix.lower() not in (".csv", ".txt"):
        raise InputError(f"{path} is not a CSV file, and is never replaced by one. End the name in .csv.")


def write_csv(table: Table, path: Path | None, overwrite: bool) -> None:
    """Write the table in one step, if a file was asked for."""
    from ..io import atomic_write

    if path is not None:
        with atomic_write(path, overwrite=overwrite) as draft:
            draft.write_bytes(table.csv())


def print_table(table: Table) -> None:
    """Plain aligned text that is never cut to the terminal's width. Empty columns are left out."""
    import rich.table
    from rich.console import Console

    table = table.only(key for key in table.keys if any(record[key] is not None for record in table.records))
    shown = rich.table.Table(box=None, pad_edge=False)
    for key, heading in zip(table.keys, table.headings, strict=True):
        is_text = any(isinstance(record[key], str) for record in table.records)
        shown.add_column(heading, justify="left" if is_text else "right")
    for row in table.cells():
        shown.add_row(*(printable(cell) or "-" for cell in row))
    Console(width=10_000, markup=False, emoji=False, highlight=False).print(shown)
