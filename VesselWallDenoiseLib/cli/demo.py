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
    """Denoise a simulated vessel phantom, and show what changed."""
    import numpy as np
    from rich import print as show
    from rich.table import Table

    from .. import denoise, measure_rois, read_rois, write_volume
    from ..io import atomic_write_folder, check_output
    from ..simulate.sample import sample_scan
    from .demo_picture import save_picture

    check_output(folder, folder=True, overwrite=overwrite)
    sample = sample_scan()
    scans = {"fast": sample.fast, "denoised": denoise(sample.fast), "long": sample.reference}
    with atomic_write_folder(folder, overwrite=overwrite) as draft:
        for name, volume in {**scans, "truth": sample.truth, "rois": sample.labels}.items():
            write_volume(volume, draft / f"{name}.nrrd")
        save_picture(sample, scans["denoised"], draft / "demo.png")

    rows = {(row.volume, row.tissue.value): row for row in measure_rois(scans, read_rois(sample.labels))}
    truth = sample.truth.voxels
    errors = {
        name: np.sqrt(np.mean((scan.voxels - truth)[truth > 0.1 * truth.max()] ** 2))
        for name, scan in scans.items()
    }
    table = Table("Simulated phantom", "Fast scan", "Denoised", "Long scan")
    table.add_row("PSNR, dB", *(f"{20 * np.log10(truth.max() / errors[name]):.1f}" for name in scans))
    for label, tissue, figure, decimals in (
        ("Wall SNR", "wall", "snr", 1),
        ("CSF SNR", "csf", "snr", 1),
        ("Parenchyma SNR", "parenchyma", "snr", 1),
        ("Wall thickness, mm (drawn: 0.80)", "wall", "thickness_mm", 2),
    ):
        values = [getattr(rows[name, tissue], figure) for name in scans]
        table.add_row(
            label, *("not measurable" if value is None else f"{value:.{decimals}f}" for value in values)
        )
    show(table)
    print(f"Wrote the scans and {folder / 'demo.png'}.")
