"""Cut the same slice, and the same arteries, out of every volume for the report's pictures."""

import numpy as np

from ...measure.geometry.scans import Scan, transformed
from ...measure.geometry.slices import Rectangle, directions_of, turned_like, upright
from ...measure.quality.snr import middle_of
from ...measure.radiomics.squares import flat_normal
from ...rois import Roi, Tissue

MOST_ARTERIES = 2
_ENLARGED_MM = 12.0
_FEWEST_VOXELS = 32

ExampleImages = dict[str, np.ndarray]
"""`pixels N M` is view N of volume M, with the tissue near 1, and `mm N` is its height and width.

View 0 is the whole slice, and the enlarged places follow. `box` is where the first of them lies on that
slice: left, top, width and height in mm. `arteries` counts the places that are walls.
"""


def cut_examples(scans: list[Scan], rois: list[Roi], level: float) -> ExampleImages:
    """The first scan is the input. Without a wall, the middle of the first ROI is enlarged."""
    first = scans[0]
    inside = [roi for roi in rois if first.holds(transformed(first.to_index, middle_of(roi)))]
    walls = [roi for roi in inside if roi.tissue == Tissue.WALL][:MOST_ARTERIES]
    places = [(upright(first, flat_normal(roi)), middle_of(roi)) for roi in walls or inside[:1]]
    places = places or [(upright(first), transformed(first.to_world, np.subtract(first.shape, 1) / 2))]
    enlarged = [
        Rectangle.around(
            view, centre, *np.maximum(_ENLARGED_MM // view.steps[1:], _FEWEST_VOXELS).astype(int)
        )
        for view, centre in places
    ]
    view = enlarged[0].scan
    whole = Rectangle(view, enlarged[0].start * [1, 0, 0], np.array([1, *view.shape[1:]]))
    examples = {}
    for number, rectangle in enumerate([whole, *enlarged]):
        for index, scan in enumerate(scans):
            pixels = _pixels(rectangle.on(turned_like(scan, rectangle.scan))) / level
            examples[f"pixels {number} {index}"] = pixels[:: -1 if _runs_up(rectangle) else 1].astype("f4")
        examples[f"mm {number}"] = rectangle.size_mm
    top, left = enlarged[0].start[1:] * view.steps[1:]
    height, width = enlarged[0].size_mm
    top = whole.size_mm[0] - top - height if _runs_up(whole) else top
    return examples | {"box": np.array([left, top, width, height]), "arteries": np.array(len(walls))}


def _runs_up(rectangle: Rectangle) -> bool:
    """Whether its rows run towards the top of the head, as in a coronal or sagittal slice."""
    return bool(np.abs(directions_of(rectangle.scan)[1]).argmax() == 2)


def _pixels(rectangle: Rectangle) -> np.ndarray:
    """NaN where it leaves the image."""
    pixels = np.full(rectangle.shape, np.nan)
    starts, stops = np.clip([rectangle.start, rectangle.start + rectangle.shape], 0, rectangle.scan.shape)
    if (starts < stops).all():
        held = tuple(map(slice, starts - rectangle.start, stops - rectangle.start))
        pixels[held] = rectangle.scan.read(tuple(map(slice, starts, stops)))
    return pixels[0]
