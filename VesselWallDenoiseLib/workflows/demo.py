"""The demo: denoise a simulated phantom, measure it, and draw a before-and-after picture."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..inference.denoiser import denoise
from ..inference.strength import removed_noise
from ..io import atomic_write_folder, check_output, read_rois, write_volume
from ..io.rois.markups import markups_text
from ..measure import measure_rois
from ..measure.artery import measure_artery
from ..simulate.sample_head import BASILAR, SampleHead, sample_head
from ..volume import Volume

PICTURE_FILE = "demo.png"


def run_demo(folder: Path, *, overwrite: bool = False) -> dict[str, list[float | None]]:
    """Write the sample's scans, its ROIs, its artery's path and a picture to `folder`.

    Returns:
        Each measure, by its label, of the fast, the denoised and the long scan. None is not measurable.
        PSNR is 20 log10(the truth's maximum / the RMS error), where the truth is over a tenth of that.

    Example:
        fast, denoised, long = run_demo(Path("demo"))["PSNR, dB"]
    """
    check_output(folder, folder=True, overwrite=overwrite)
    sample = sample_head()
    scans = {"fast": sample.fast, "denoised": denoise(sample.fast), "long": sample.reference}
    with atomic_write_folder(folder, overwrite=overwrite) as draft:
        others = {
            "truth": sample.truth,
            "post": sample.post,
            "rois": sample.labels,
            "stalk": sample.stalk.mask,
        }
        for name, volume in (scans | others).items():
            write_volume(volume, draft / f"{name}.nrrd")
        (draft / "basilar.mrk.json").write_text(markups_text(sample.clicks), encoding="utf-8")
        _save_picture(sample, scans["denoised"], draft / PICTURE_FILE)

    truth = sample.truth.voxels.astype(float)
    errors = [
        np.sqrt(np.mean((scan.voxels - truth)[truth > 0.1 * truth.max()] ** 2)) for scan in scans.values()
    ]
    rows = {(row.volume, row.tissue.value): row for row in measure_rois(scans, read_rois(sample.labels))}
    basilar = measure_artery(scans, sample.clicks).summary
    return {
        "PSNR, dB": [20 * np.log10(truth.max() / error) for error in errors],
        "Wall SNR": [rows[name, "wall"].snr for name in scans],
        "CSF SNR": [rows[name, "csf"].snr for name in scans],
        "Parenchyma SNR": [rows[name, "parenchyma"].snr for name in scans],
        "Wall thickness, mm (drawn: 0.80)": [rows[name, "wall"].thickness_mm for name in scans],
        f"Plaque, mm (drawn: {BASILAR.max_thickness_mm.max():.2f})": [
            row.max_thickness_mm for row in basilar
        ],
        f"Stenosis, % (drawn: {100 * BASILAR.plaque.stenosis:.0f})": [
            row.stenosis_percent for row in basilar
        ],
    }


def _save_picture(sample: SampleHead, denoised: Volume, path: Path) -> None:
    slices, rows, columns = sample.truth.voxels.shape
    top = float(sample.truth.voxels.max())
    panels = {
        "Fast scan (simulated)": (sample.fast.voxels, 0, top),
        "Denoised": (denoised.voxels, 0, top),
        "Noise-free truth": (sample.truth.voxels, 0, top),
        "Removed noise": (removed_noise(sample.fast.voxels, denoised.voxels), -top / 2, top / 2),
    }
    arteries = (
        slices // 2,
        slice(rows * 13 // 32, rows * 23 // 32),
        slice(columns * 3 // 16, columns * 13 // 16),
    )
    figure = Figure(figsize=(12, 4.85), layout="constrained")
    grid = figure.subplots(2, len(panels), height_ratios=(2, 1))
    for (title, (voxels, black, white)), (whole, enlarged) in zip(panels.items(), grid.T, strict=True):
        whole.set_title(title)
        for axes, pixels in ((whole, voxels[slices // 2]), (enlarged, voxels[arteries])):
            axes.imshow(pixels, cmap="gray", vmin=black, vmax=white)
            axes.set_axis_off()
    figure.savefig(path, dpi=90)
