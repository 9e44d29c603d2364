"""An artery's figures and pictures as one self-contained page. It names no person and no file."""

import base64
import io
from importlib import resources

import jinja2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from ..geometry.scans import REFERENCE, Scan
from ..wall.polar import SECTION_MM
from .results import ArteryResult, ArterySummary, summary_table
from .straighten import straightened

_FIGURES = {
    "length_mm": "Length followed, mm",
    "stenosis_percent": "Stenosis, %",
    "least_diameter_mm": "Least lumen diameter, mm",
    "reference_diameter_mm": "Reference diameter, mm",
    "remodelling_ratio": "Remodelling ratio",
    "max_thickness_mm": "Greatest wall thickness, mm",
    "eccentricity": "Eccentricity at the thickest section",
    "normalised_wall_index": "Wall index at the thickest section",
    "enhancement_ratio": "Enhancement ratio at the thickest section",
    "stalk_ratio": "Wall over pituitary stalk at the thickest section",
}
_CURVES = {"lumen_diameter_mm": "Lumen, mm", "max_thickness_mm": "Greatest wall, mm"}
_SEEN, _BRIDGED = "#35c4f0", "#ff9d1e"
_REACH_MM = 5.0
_AFTER = "After contrast"


def report_page(result: ArteryResult) -> str:
    """The HTML of the summary, the straightened artery, its plots, and its three telling sections.

    A file's name may be a patient's, so each image is called by its number and by what made it.

    Example:
        >>> Path("artery.html").write_text(report_page(result), encoding="utf-8")  # doctest: +SKIP
    """
    labels = {name: _label(number, name, scan) for number, (name, scan) in enumerate(result.scans.items(), 1)}
    cells = zip(*summary_table(result).only(_FIGURES).cells(), strict=True)
    template = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    return jinja2.Template(template, autoescape=True).render(
        names=labels.values(),
        figures=[(label, row) for label, row in zip(_FIGURES.values(), cells, strict=True) if any(row)],
        notes=[(labels[row.volume], row.note) for row in result.summary if row.note],
        picture=base64.b64encode(_picture(result, labels)).decode(),
        made_with=result.made_with,
    )


def _label(number: int, name: str, scan: Scan) -> str:
    if name.casefold() == REFERENCE:
        return "Reference scan"
    made = scan.volume.provenance
    strength = "" if made.strength in (None, 1) else f", strength {made.strength:g}"
    return f"Image {number}" + (f" ({made.model}{strength})" if made.model else "")


def _picture(result: ArteryResult, labels: dict[str, str]) -> bytes:
    """The plots are of every image, and the pictures of the first denoised one, or else of the first."""
    shown = max(result.summary, key=lambda row: bool(result.scans[row.volume].volume.provenance.model))
    scans = {labels[shown.volume]: result.scans[shown.volume]}
    if shown.volume in result.post:
        scans[_AFTER] = result.post[shown.volume]
    stacks = {
        label: straightened(scan, result.line, reach_mm=_REACH_MM).voxels for label, scan in scans.items()
    }
    white = max(float(np.percentile(stack, 99.8)) for stack in stacks.values())
    figure = Figure((10, 8.2 if result.post else 7), layout="constrained")
    grid = figure.add_gridspec(2, height_ratios=(4 if result.post else 2, 1))
    top, bottom = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    _draw_along(top, result, labels, shown, stacks, white)
    _draw_sections(bottom, result, shown, stacks, white)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="jpeg", dpi=120, pil_kwargs={"quality": 90})
    return buffer.getvalue()


def _places(shown: ArterySummary) -> dict[str, float]:
    places = {"Reference": shown.reference_mm, "Narrowest": shown.narrowest_mm, "Thickest": shown.thickest_mm}
    return {name: distance for name, distance in places.items() if distance is not None}


def _draw_along(
    figure: SubFigure,
    result: ArteryResult,
    labels: dict[str, str],
    shown: ArterySummary,
    stacks: dict[str, np.ndarray],
    white: float,
) -> None:
    from scipy.ndimage import rotate

    curves = _CURVES | ({"enhancement_ratio": "Enhancement"} if result.post else {})
    rows = figure.subplots(len(stacks) + len(curves), sharex=True)
    # Cut lengthwise through the thickest part of the wall.
    thickness = result.contours[shown.volume].thickness_mm[round((shown.thickest_mm or 0) / SECTION_MM)]
    degrees = 360 * np.nan_to_num(thickness).argmax() / len(thickness)
    extent = (-SECTION_MM / 2, shown.length_mm + SECTION_MM / 2, -_REACH_MM, _REACH_MM)
    for axes, (label, stack) in zip(rows, stacks.items(), strict=False):
        cut = rotate(stack, degrees, axes=(1, 2), reshape=False, order=1)[:, stack.shape[1] // 2]
        _show(axes, cut.T, extent, white)
        axes.set_aspect("auto")
        axes.set_ylabel(label.replace(" (", "\n("), fontsize=9)
    for axes, (key, title) in zip(rows[len(stacks) :], curves.items(), strict=True):
        for name, label in labels.items():
            values = np.array([getattr(row, key) for row in result.of(name)], dtype=float)
            axes.plot(result.line.distance_mm, values, label=label)
        for place, distance in _places(shown).items():
            axes.axvline(distance, color="green" if place == "Reference" else "grey", linestyle=":")
        axes.axhline(0, color="grey", linewidth=0.5)
        axes.set_ylabel(title, fontsize=9)
    rows[len(stacks)].legend(fontsize=8, ncols=len(labels), loc="lower left")
    rows[-1].set_xlabel("Distance along the artery, mm")


def _draw_sections(
    figure: SubFigure, result: ArteryResult, shown: ArterySummary, stacks: dict[str, np.ndarray], white: float
) -> None:
    contours = result.contours[shown.volume]
    views = [(place, distance, label) for label in stacks for place, distance in _places(shown).items()]
    for number, (place, distance, label) in enumerate(views, 1):
        axes, index = figure.add_subplot(1, len(views), number), round(distance / SECTION_MM)
        _show(axes, stacks[label][index], (-_REACH_MM, _REACH_MM) * 2, white)
        for radii, bridged in (
            (contours.inner, contours.inner_bridged),
            (contours.outer, contours.outer_bridged),
        ):
            points = result.line.plane(index).flatten(contours.points(radii)[index])
            axes.scatter(points[:, 0], points[:, 1], s=3, c=np.where(bridged[index], _BRIDGED, _SEEN))
        axes.set_title(f"{place}, {distance:g} mm" + "\nafter contrast" * (label == _AFTER), fontsize=9)
        axes.set_axis_off()


def _show(axes: Axes, pixels: np.ndarray, extent: tuple, white: float) -> None:
    axes.imshow(pixels, "gray", vmin=0, vmax=white, origin="lower", extent=extent, interpolation="bicubic")
