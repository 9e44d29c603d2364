"""How a scan was acquired, for the table that a paper needs. Only the attributes named here are read."""

from contextlib import suppress

import numpy as np

from ...errors import InputError
from ...measure.quality.independent_voxels import zero_filling_of
from ...measure.tables import Record
from ...volume import Volume

SIZES = {
    "stored_matrix": "Stored matrix",
    "stored_voxel_mm": "Stored voxel, mm",
    "acquired_voxel_mm": "Acquired voxel, mm (estimated from the noise)",
    "field_of_view_mm": "Field of view, mm",
}
TITLES = {
    "scanner": "Scanner",
    "field_strength_t": "Field strength, T",
    "repetition_time_ms": "Repetition time, ms",
    "echo_time_ms": "Echo time, ms",
    "flip_angle_degrees": "Flip angle, degrees",
    "echo_train_length": "Echo train length",
    "averages": "Averages",
    "bandwidth_hz": "Bandwidth, Hz a pixel",
    "duration_s": "Scan time, s",
    "scanner_denoising": "The scanner's own denoising",
    **SIZES,
}
_NUMBERS = {
    "field_strength_t": "MagneticFieldStrength",
    "repetition_time_ms": "RepetitionTime",
    "echo_time_ms": "EchoTime",
    "flip_angle_degrees": "FlipAngle",
    "echo_train_length": "EchoTrainLength",
    "averages": "NumberOfAverages",
    "bandwidth_hz": "PixelBandwidth",
    "duration_s": "AcquisitionDuration",
}


def describe_acquisition(volume: Volume, *, has_own_noise: bool) -> Record:
    """The keys of TITLES, with None for what the file does not say. Only noise tells the acquired voxel."""

    def sides(values: np.ndarray | tuple, decimals: int) -> str:
        return " x ".join(f"{value:.{decimals}f}" for value in values)

    matrix = volume.voxels.shape[::-1]
    record: Record = dict.fromkeys(TITLES) | {
        "scanner_denoising": volume.provenance.scanner_denoising,
        "stored_matrix": sides(matrix, 0),
        "stored_voxel_mm": sides(volume.spacing, 2),
        "field_of_view_mm": sides(np.multiply(matrix, volume.spacing), 0),
    }
    if has_own_noise:
        record["acquired_voxel_mm"] = sides(zero_filling_of(volume)[::-1] * volume.spacing, 2)
    if volume.provenance.source_stack:
        from ...io.dicom.stacks import find_stacks

        frame = max(
            find_stacks(volume.provenance.source_files[:1]), key=lambda each: len(each.frames)
        ).frames[0]
        record["scanner"] = (
            f"{frame.text('Manufacturer')} {frame.text('ManufacturerModelName')}".strip() or None
        )
        for key, keyword in _NUMBERS.items():
            with suppress(InputError):
                record[key] = number if 0 < (number := frame.number(keyword, 0)) < np.inf else None
    return record
