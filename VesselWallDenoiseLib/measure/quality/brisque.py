"""BRISQUE (Mittal, Moorthy and Bovik 2012), with the model of its LIVE release: see LIVE-BRISQUE.txt."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...rois import bounding_box
from ..geometry.coarse import coarse_copy, tissue_threshold
from ..geometry.scans import Images, Scan, named_scans, transformed
from ..geometry.selection import Unmeasurable
from ..geometry.slices import Rectangle, turned_like, upright

_SLICES = 7
_SAME_PIXEL_SIZE = 0.02  # as a share of the first image's
_SMALLEST_CROP = 24
_NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (-1, 1))
_SHAPES = np.arange(200, 10001) / 1000
_HALVING = np.array([-3, -9, 29, 111, 111, 29, -9, -3]) / 256  # MATLAB's antialiased bicubic, at one half


@dataclass(frozen=True)
class BrisqueResult:
    """The scores of several images, which compare with each other and with no others."""

    scores: dict[str, float | None]
    """For each image, the mean over the slices. Lower is better; most photographs score 0 to 100."""
    window: tuple[float, float]
    """The values that became 0 and 255."""
    crop_mm: float
    slices: int
    notes: Sequence[str] = ()
    """Why an image's score is None."""


def brisque(images: Images) -> BrisqueResult:
    """BRISQUE of several images in one window and one square crop inside the head, on up to 7 slices.

    The window and the crop come from the first image. Scores compare only within one call, because both
    move a score by tens of points. So does the pixel size: an image whose pixels differ from the first's
    by more than 2% gets None, and a note.

    Args:
        images: One image, a list, or a dict by name. Give a reference as
            `Scan(reference, align(image, reference))`.

    Example:
        >>> brisque({"input": fast, "denoised": denoised}).scores["denoised"]  # doctest: +SKIP
    """
    scans = named_scans(images)
    first = upright(next(iter(scans.values())))
    turned = {name: turned_like(scan, first) for name, scan in scans.items()}
    notes = {
        name: f"No BRISQUE for {name}: its pixels are {_pixel_size(view)} and not {_pixel_size(first)}, "
        "which alone changes the score."
        for name, view in turned.items()
        if not np.allclose(view.steps[1:], first.steps[1:], rtol=_SAME_PIXEL_SIZE)
    }
    comparable = [name for name in scans if name not in notes]
    views = [turned[name] for name in comparable]
    rectangles = _crops(first, views)
    crops = []
    for rectangle in rectangles:
        try:
            crops.append([rectangle.on(view).pixels() for view in views])
        except Unmeasurable:  # a slice counts for all images or for none
            continue
    if not crops:
        raise InputError("BRISQUE found no slice that every image shows whole. Compare fewer images.")
    low, high = np.percentile([pixels[0] for pixels in crops], [0.5, 99.5]).tolist()
    low = min(low, 0.0)
    if high <= low:
        raise InputError("BRISQUE needs an image with some contrast. Give a magnitude image of a head.")
    scores = [[brisque_score(np.clip((p - low) / (high - low), 0, 1) * 255) for p in each] for each in crops]
    means = dict.fromkeys(scans) | dict(zip(comparable, np.mean(scores, axis=0).tolist(), strict=True))
    return BrisqueResult(means, (low, high), float(rectangles[0].size_mm[0]), len(crops), [*notes.values()])


def _pixel_size(view: Scan) -> str:
    return f"{view.steps[2]:.3g} x {view.steps[1]:.3g} mm"


def brisque_score(pixels: np.ndarray) -> float:
    """The BRISQUE score of one image: a support-vector regression on 18 statistics at each of two scales.

    Args:
        pixels: A 2D grey image with values from 0 to 255.

    Example:
        >>> brisque_score(np.random.default_rng(0).uniform(0, 255, (64, 64))) > 40
        True
    """
    from scipy.ndimage import correlate1d

    pixels = half = np.asarray(pixels, dtype=float)
    for _ in range(2):
        half = correlate1d(half, _HALVING, axis=0, mode="reflect", origin=-1)[::2].T
    model = _model()
    features = np.array([*_features(pixels), *_features(half)])
    scaled = 2 * (features - model["feature_min"]) / model["feature_range"] - 1
    distances = np.sum((model["support_vectors"] - scaled) ** 2, axis=1)
    return float(model["weights"] @ np.exp(-model["gamma"] * distances) - model["rho"])


def _features(pixels: np.ndarray) -> list[float]:
    """Generalised Gaussian fits to the locally normalised image, and to its products with four neighbours."""
    from scipy.ndimage import gaussian_filter

    mean, mean_square = (
        gaussian_filter(each, 7 / 6, mode="constant", radius=3) for each in (pixels, pixels**2)
    )
    residual = pixels - mean
    residual[np.abs(residual) < 1e-9] = 0  # or the sign of a rounding error decides, in flat areas
    normalised = residual / (np.sqrt(np.abs(mean_square - mean**2)) + 1)
    if not normalised.any():
        raise InputError("BRISQUE needs an image with some contrast. One of the images is blank in the crop.")
    ratios = _moment_ratios()
    power = np.mean(normalised**2)
    features = [_SHAPES[np.argmin(np.abs(power / np.abs(normalised).mean() ** 2 - 1 / ratios))], power]
    for shift in _NEIGHBOURS:
        product = normalised * np.roll(normalised, shift, axis=(0, 1))
        left, right = (
            np.sqrt(np.sum(p**2) / max(p.size, 1)) for p in (product[product < 0], product[product > 0])
        )
        skew = (left**3 + right**3) * (left + right) / (left**2 + right**2) ** 2
        best = np.argmin(np.abs(np.abs(product).mean() ** 2 / np.mean(product**2) * skew - ratios))
        features += [_SHAPES[best], (right - left) * np.sqrt(ratios[best]), left**2, right**2]
    return features


@cache
def _moment_ratios() -> np.ndarray:
    """E[|x|]^2 / E[x^2] of a generalised Gaussian, for each shape."""
    from scipy.special import gamma

    return gamma(2 / _SHAPES) ** 2 / (gamma(1 / _SHAPES) * gamma(3 / _SHAPES))


@cache
def _model() -> dict[str, np.ndarray]:
    with np.load(Path(__file__).with_name("brisque_model.npz")) as arrays:
        return {name: values.astype(float) for name, values in arrays.items()}


def _crops(first: Scan, views: list[Scan]) -> list[Rectangle]:
    """The largest square inside the head and every image, on slices through the head's middle."""
    from scipy import ndimage

    side_mm = max(2.0, *first.steps[1:])
    coarse = Scan(coarse_copy(first, np.array([first.steps[0], side_mm, side_mm])))
    blocks = coarse.volume.voxels
    tissue = blocks >= tissue_threshold(blocks)
    extent = (bounding_box(tissue) or (slice(0, 1),))[0]
    chosen = np.linspace(2 * extent.start + extent.stop, extent.start + 2 * extent.stop - 1, _SLICES) // 3
    slices = np.unique(chosen.astype(int))
    inside = np.ones(blocks.shape[1:], dtype=bool)
    for k in slices:
        closed = ndimage.binary_closing(np.pad(tissue[k], 3, mode="edge"), iterations=2)
        inside &= ndimage.binary_fill_holes(closed)[3:-3, 3:-3] & (blocks[k] != 0)
    middle = slices[len(slices) // 2]
    places = transformed(coarse.to_world, np.insert(np.argwhere(inside), 0, middle, axis=1))
    inside[inside] = np.all([view.holds(transformed(view.to_index, places)) for view in views], axis=0)
    room = ndimage.distance_transform_cdt(np.pad(inside, 1), metric="chessboard")[1:-1, 1:-1]
    j, i = np.unravel_index(room.argmax(), room.shape)
    rows, columns = ((2 * room.max() - 2) * coarse.steps[1:].min() / first.steps[1:]).astype(int)
    if min(rows, columns) < _SMALLEST_CROP:
        raise InputError(
            f"BRISQUE needs a square of {_SMALLEST_CROP} voxels inside every image's head; none fits."
        )
    return [
        Rectangle.around(first, transformed(coarse.to_world, np.array([k, j, i])), rows, columns)
        for k in slices
    ]
