"""A scan's check as one self-contained page. It names no person and no file."""

import base64
import io
from importlib import resources

import numpy as np

from .scan import Plane, ScanCheck

_BRIGHTEST = 1.8
_NOISE_SDS = 3


def report_page(check: ScanCheck) -> str:
    """The HTML of the cautions, the figures, and three planes of before, after and removed noise."""
    import jinja2

    template = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    picture = base64.b64encode(_picture(check.planes, 1 / (check.snr or np.inf))).decode()
    return jinja2.Template(template, autoescape=True).render(check=check, picture=picture)


def _picture(planes: tuple[Plane, ...], noise: float) -> bytes:
    from matplotlib.figure import Figure

    heights = [
        len(each.noisy) * each.pixel_mm[0] / (each.noisy.shape[1] * each.pixel_mm[1]) for each in planes
    ]
    heights = np.clip(heights, 0.15, 1.5).tolist()
    figure = Figure((12, 4 * sum(heights) + 0.5), layout="constrained")
    limit = _NOISE_SDS * max(noise, 1e-3)
    for row, plane in zip(figure.subplots(len(planes), 3, height_ratios=heights), planes, strict=True):
        images = {
            "Before": (plane.noisy, 0, _BRIGHTEST),
            "After": (plane.clean, 0, _BRIGHTEST),
            "Removed": (plane.noisy - plane.clean, -limit, limit),
        }
        for axes, (title, (image, low, high)) in zip(row, images.items(), strict=True):
            axes.imshow(image, "gray", vmin=low, vmax=high, aspect=plane.pixel_mm[0] / plane.pixel_mm[1])
            axes.set(xticks=[], yticks=[], title=title if plane is planes[0] else "")
        row[0].set_ylabel(plane.name)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="jpeg", dpi=110, pil_kwargs={"quality": 92})
    return buffer.getvalue()
