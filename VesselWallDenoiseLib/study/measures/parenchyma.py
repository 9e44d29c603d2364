"""Parenchyma ROIs for a person who has none."""

from contextlib import suppress

import numpy as np

from ...errors import InputError
from ...measure import Scan, propose_squares
from ...measure.geometry.slices import Rectangle, turned_like, upright
from ...rois import CurveRoi, Roi

COUNT = 5
SIDE = 20
"""In voxels. A radiomics square is so large that anatomy would count as noise."""


def propose_parenchyma(fast: Scan, clean_reference: Scan) -> list[Roi]:
    """The flattest places, judged on an image that is none of those compared, so that no noise has a say."""
    view = upright(fast)
    clean = turned_like(clean_reference, view)

    def variation(place: Rectangle) -> float:
        with suppress(InputError):
            pixels = place.on(clean).pixels()
            return float(pixels.std() / pixels.mean()) if pixels.mean() > 0 else np.inf
        return np.inf

    places = [
        Rectangle.around(view, each.centre, SIDE, SIDE) for each in propose_squares(fast, within=[clean])
    ]
    return [
        CurveRoi(f"proposed parenchyma {number}", place.corners, smooth=False)
        for number, place in enumerate(sorted(places, key=variation)[:COUNT], 1)
    ]
