"""A stack as a Volume."""

import logging
import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...volume import Volume
from .frames import Frame
from .layout import lay_out
from .pixels import read_stored
from .sources import DicomFile, damaged
from .stacks import Stack

logger = logging.getLogger(__name__)

THREADS = min(8, os.cpu_count() or 1)


def read_stack(stack: Stack) -> Volume:
    """Values are stored value x RescaleSlope + RescaleIntercept, frame by frame, as Slicer shows them.

    Padding, which the header marks as no part of the image, becomes 0.
    """
    frames, grid = lay_out(stack)
    if stack.copies:
        more = f", like {len(stack.copies) - 1} more" if len(stack.copies) > 1 else ""
        logger.warning("%s is a copy of another file, and was left out%s.", stack.copies[0], more)

    scales = [frame.rescale for frame in frames]
    for frame, (slope, intercept) in zip(frames, scales, strict=True):
        if slope == 0 or not np.isfinite([slope, intercept]).all():
            raise InputError(f"The rescale slope or intercept of {frame.file} is not valid. Export it again.")
    try:
        voxels = np.empty(grid.shape, np.float32 if set(scales) != {(1, 0)} else _stored_type(frames))
    except TypeError:
        raise damaged(frames[0].file) from None

    slices_in: dict[DicomFile, list[int]] = defaultdict(list)
    for k, frame in enumerate(frames):
        slices_in[frame.file].append(k)

    def fill(file: DicomFile) -> None:
        stored = read_stored(file)
        for k in slices_in[file]:
            slope, intercept = scales[k]
            plane = stored[frames[k].index]
            voxels[k] = plane if scales[k] == (1, 0) else plane * slope + intercept
            if limits := frames[k].values("PixelPaddingValue"):
                # The cast mends a signed value that was written as unsigned.
                padding = np.array(limits + frames[k].values("PixelPaddingRangeLimit")).astype(plane.dtype)
                voxels[k][(plane >= padding.min()) & (plane <= padding.max())] = 0

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(fill, slices_in))
    return replace(grid.filled(voxels), provenance=stack.provenance)


def _stored_type(frames: list[Frame]) -> np.dtype:
    """Files with no PixelRepresentation hold floats."""
    kinds = {(frame.text("PixelRepresentation"), int(frame.number("BitsAllocated", 16))) for frame in frames}
    letters = {"0": "u", "1": "i"}
    return np.result_type(*(f"{letters.get(sign, 'f')}{max(bits // 8, 1)}" for sign, bits in kinds))
