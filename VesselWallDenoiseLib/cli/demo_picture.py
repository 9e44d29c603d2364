"""The demo's before-and-after picture."""

from pathlib import Path

from matplotlib.figure import Figure

from ..inference.strength import removed_noise
from ..simulate.sample import Sample
from ..volume import Volume


def save_picture(sample: Sample, denoised: Volume, path: Path) -> None:
    slices, rows, columns = sample.truth.voxels.shape
    top = float(sample.truth.voxels.max())
    panels = {
        "Fast scan (simulated)": (sample.fast.voxels, 0, top),
        "Denoised": (denoised.voxels, 0, top),
        "Noise-free truth": (sample.truth.voxels, 0, top),
        "Removed noise": (removed_noise(sample.fast.voxels, denoised.voxels), -top / 2, top / 2),
    }
    arteries = (slices // 2, slice(rows * 3 // 8, rows * 5 // 8), slice(columns // 4, columns * 3 // 4))
    figure = Figure(figsize=(12, 4.85), layout="constrained")
    grid = figure.subplots(2, len(panels), height_ratios=(2, 1))
    for (title, (voxels, black, white)), (whole, enlarged) in zip(panels.items(), grid.T, strict=True):
        whole.set_title(title)
        for axes, pixels in ((whole, voxels[slices // 2]), (enlarged, voxels[arteries])):
            axes.imshow(pixels, cmap="gray", vmin=black, vmax=white)
            axes.set_axis_off()
    figure.savefig(path, dpi=90)
