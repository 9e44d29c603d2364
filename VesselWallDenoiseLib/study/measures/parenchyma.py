"""Parenchyma ROIs for a person who has none."""

from contextlib import suppress

import numpy as np

from ...errors import InputError
from ...measure import Scan, propose_squares
from ...measure.geometry.slices import Rectangle, directions_of, turned_like, upright
from ...rois import CurveRoi, Roi

COUNT = 5
SIDE = 20
"""In voxels. A radiomics square is so large that anatomy would count as noise."""


def propose_parenchyma(scans: list[Scan], denoised: Scan, gap_mm: float) -> list[Roi]:
    """The flattest places that all `scans` hold, of which the first is the fast scan.

    Flatness is judged in `denoised`, `gap_mm` to either side of a place. The noise there is another, so no
    method is measured where its own noise happens to be low.
    """
    view = upright(scans[0])
    clean, gap = turned_like(denoised, view), gap_mm * directions_of(view)[0]

    def variation(place: Rectangle) -> float:
        found = []
        for centre in (place.centre - gap, place.centre + gap):
            with suppress(InputError):
                pixels = Rectangle.around(clean, centre, SIDE, SIDE).pixels()
                found.append(float(pixels.std() / pixels.mean()) if pixels.mean() > 0 else np.inf)
        return max(found, default=np.inf)

    places = [
        Rectangle.around(view, each.centre, SIDE, SIDE)
        for each in propose_squares(scans[0], within=scans[1:])
    ]
    return [
        CurveRoi(f"proposed parenchyma {number}", place.corners, smooth=False)
        for number, place in enumerate(sorted(places, key=variation)[:COUNT], 1)
    ]
