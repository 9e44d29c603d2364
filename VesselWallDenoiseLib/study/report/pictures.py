"""The report's images: one person's slice, noise maps and removed noise, by method."""

from collections.abc import Callable

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

from ...measure import noise_map
from ...measure.geometry.scans import REFERENCE
from ...volume import Volume
from ..plan import INPUT
from .examples import ExampleImages
from .plots import WIDTH, wrapped

_SCALE_BARS_MM = (1, 2, 5, 10, 20, 50)
_OUTLINED = {"color": "white", "path_effects": [withStroke(linewidth=0.8, foreground="black")]}


class Pictures:
    """Within a figure, all images share one window."""

    def __init__(self, methods: list[str], examples: ExampleImages) -> None:
        self._methods, self._examples = methods, examples
        self._views = range(sum(key.startswith("mm ") for key in examples))

    def slices(self) -> Figure:
        """The slice and its enlarged places, as in the paper's Fig. 9."""
        white = max(np.nanpercentile(self._pixels(view, INPUT), 99.5) for view in self._views)
        return self._grid(self._methods, self._pixels, "gray", (0, white))

    def noise_maps(self) -> Figure:
        """The SD in 5 x 5 windows, as a percentage of the tissue, as in Fig. 13."""

        def local_sd(view: int, method: str) -> np.ndarray:
            return 100 * noise_map(Volume(self._pixels(view, method)[None])).voxels[0]

        top = np.nanpercentile(local_sd(0, INPUT), 98)
        return self._grid(self._methods, local_sd, "magma", (0, top), "SD in 5 x 5, % of tissue")

    def removed_noise(self) -> Figure:
        """The input minus each result, as a percentage of the tissue."""

        def removed(view: int, method: str) -> np.ndarray:
            return 100 * (self._pixels(view, INPUT) - self._pixels(view, method))

        methods = [method for method in self._methods if method not in (INPUT, REFERENCE)]
        reach = max(np.nanpercentile(np.abs(removed(0, method)), 99.5) for method in methods)
        return self._grid(methods, removed, "gray", (-reach, reach), "Input minus result, % of tissue")

    def _pixels(self, view: int, method: str) -> np.ndarray:
        pixels = self._examples[f"pixels {view} {self._methods.index(method)}"]
        return np.where(np.isfinite(pixels), pixels, np.nan)

    def _grid(
        self,
        methods: list[str],
        image_of: Callable[[int, str], np.ndarray],
        colours: str,
        window: tuple[float, float],
        legend: str = "",
    ) -> Figure:
        sizes = [self._examples[f"mm {view}"] for view in self._views]
        shapes = [height / width for height, width in sizes]
        tall = WIDTH / max(len(methods), 4) * sum(shapes) + (0.9 if legend else 0.4)
        layout = ConstrainedLayoutEngine(w_pad=0.01, h_pad=0.02, wspace=0.01, hspace=0, compress=True)
        figure = Figure((WIDTH * min(1, len(methods) / 4), tall), layout=layout)
        grid = figure.subplots(len(sizes), len(methods), height_ratios=shapes, squeeze=False)
        colour_map = colormaps[colours].with_extremes(bad="black")
        for view, (height, width) in enumerate(sizes):
            for axes, method in zip(grid[view], methods, strict=True):
                image = axes.imshow(image_of(view, method), colour_map, extent=(0, width, height, 0))
                image.set(clim=window, interpolation="bilinear")
                axes.set(
                    xlim=(0, width), ylim=(height, 0), title="" if view else wrapped(method, len(methods))
                )
                axes.set_axis_off()
            bar = max((length for length in _SCALE_BARS_MM if length < width / 4), default=1)
            first = grid[view, 0]
            first.plot([0.05 * width, 0.05 * width + bar], [0.95 * height] * 2, **_OUTLINED)
            first.text(0.05 * width, 0.91 * height, f"{bar} mm", size="small", **_OUTLINED)
        left, top, across, down = self._examples["box"]
        grid[0, 0].add_patch(Rectangle((left, top), across, down, fill=False, color="#56B4E9", linewidth=0.7))
        if legend:
            figure.colorbar(image, ax=grid, label=legend, location="bottom", shrink=0.4, aspect=30, pad=0.03)
        return figure
