"""How often `align` refuses the same head, and accepts another or a mirrored one.

    python Testing/Benchmarks/references.py [tuning | checking | blind]

The heads are real. But for the repeats, the second scan of a head is simulated from the first.
"""

import sys
import zlib
from collections import Counter
from dataclasses import replace

import numpy as np
from cases import SCANS
from scipy import ndimage
from scipy.spatial.transform import Rotation

from VesselWallDenoiseLib import VesselWallDenoiseError, read_volume
from VesselWallDenoiseLib.measure import align
from VesselWallDenoiseLib.numerics.levels import tissue_level

SLAB_MM, PIECE_MM = (120, 120, 30), (50, 50, 16)
# For each set: the heads, pairs of different people, and real repeats.
SETS = {
    "tuning": (
        "forrest_T1 myconnectome_T1 colin27_T1 stroke_T1 philips_T1 ms07_T1POST ms19_T2 osprey1_T1",
        "forrest_T1+myconnectome_T1 colin27_T1+philips_T1 uihA_T1+philips_T1 ms07_T1POST+ms19_T1POST "
        "ms07_T2+ms19_T2 ms07_FLAIR+ms19_FLAIR osprey1_T1+stroke_T1 myconnectome_T1+colin27_T1",
        "m4raw_1+m4raw_2",
    ),
    "checking": (
        "osprey2_T1 adi_T1 adi_T2tse uihB_T1 seg3d_T1 pycortex_T1 ms26_T1POST ms26_FLAIR arc2265_T2",
        "uihB_T1+uihA_T1 osprey2_T1+osprey1_T1 adi_T1+uihB_T1 seg3d_T1+pycortex_T1 adi_T1+pycortex_T1 "
        "ms26_T1POST+ms07_T1POST ms26_T2+ms19_T2 ms26_FLAIR+ms07_FLAIR arc2265_T2+stroke_T2 "
        "adi_T2tse+arc2265_T2",
        "m4raw_1+m4raw_3 m4raw_3+m4raw_2 nist_1+nist_2",
    ),
    "blind": (
        "ms19_T1POST stroke_FLAIR ms07_T2",
        "ms26_T1POST+ms19_T1POST ms26_T2+ms07_T2 ms26_FLAIR+ms19_FLAIR ms07_FLAIR+ms26_FLAIR "
        "osprey2_T1+colin27_T1 adi_T1+philips_T1 pycortex_T1+myconnectome_T1 seg3d_T1+colin27_T1 "
        "stroke_FLAIR+ms19_FLAIR stroke_T2+ms26_T2",
        "",
    ),
}


def load(name):
    """With the tissue near 1."""
    scan = read_volume(next(SCANS.parent.glob(f"*/{name}.nii.gz")))
    return scan.with_voxels((scan.voxels / np.float32(tissue_level(scan.voxels))).astype("f4"))


def noisy(scan, sd, rng):
    real, imaginary = (sd * rng.standard_normal(scan.voxels.shape, "f4") for _ in range(2))
    return scan.with_voxels(np.hypot(scan.voxels + real, imaginary))


def smooth_field(shape, rng, knots=4):
    field = rng.standard_normal((knots,) * 3).astype("f4")
    for axis, size in enumerate(shape):
        weights = np.exp(-((np.linspace(0, knots - 1, size)[:, None] - np.arange(knots)) ** 2) / 0.7)
        field = np.moveaxis(np.tensordot(weights.astype("f4"), field, (1, axis)), 0, axis)
    return field / field.std()


def scanned_again(scan, rng):
    """Moved by about 4 degrees and 3 mm, distorted by 0.4 mm, and with another gain and bias field."""
    steps, shape = np.array(scan.spacing[::-1]), scan.voxels.shape
    degrees = rng.normal(0, 4 / 1.7, 3)
    if steps.max() > 2 * steps.min():
        degrees[np.arange(3) != steps.argmax()] *= 0.3
    turn = Rotation.from_rotvec(degrees, degrees=True).as_matrix() * steps / steps[:, None]
    middle = (np.array(shape) - 1) / 2
    offset = (middle - turn @ middle + rng.normal(0, 3 / 1.7, 3) / steps).astype("f4")
    places = np.tensordot(turn.astype("f4"), np.indices(shape, dtype="f4"), 1) + offset[:, None, None, None]
    for axis in range(3):
        places[axis] += 0.4 / steps[axis] * smooth_field(shape, rng)
    bias = np.exp(0.1 * smooth_field(shape, rng))
    return scan.with_voxels(3 * ndimage.map_coordinates(scan.voxels, places, order=1) * bias)


def positioned_anew(scan, rng):
    turn = Rotation.from_rotvec(rng.normal(0, 3, 3), degrees=True).as_matrix()
    direction = tuple((turn @ np.reshape(scan.direction, (3, 3))).ravel())
    return replace(scan, origin=tuple(turn @ scan.origin + rng.normal(0, 15, 3)), direction=direction)


def array_axis(scan, world_axis):
    return 2 - int(np.abs(np.reshape(scan.direction, (3, 3))[world_axis]).argmax())


def mirrored(scan):
    return scan.with_voxels(np.flip(scan.voxels, array_axis(scan, 0)).copy())


def centre_index(scan):
    return 2 * np.array(ndimage.center_of_mass(scan.voxels[::2, ::2, ::2] > 0.5))


def world_of(scan, index):
    return (scan.index_to_world @ [*index[::-1], 1])[:3]


def cropped(scan, size_mm, below_centre_mm=10):
    centre, box = centre_index(scan), [slice(None)] * 3
    for world_axis, size in enumerate(size_mm):
        axis = array_axis(scan, world_axis)
        step = scan.spacing[2 - axis]
        if world_axis == 2:
            centre[axis] -= below_centre_mm / step * np.sign(scan.direction[8 - axis])
        box[axis] = slice(max(0, int(centre[axis] - size / 2 / step)), int(centre[axis] + size / 2 / step))
    origin = tuple(world_of(scan, [side.start for side in box]))
    return replace(scan, voxels=scan.voxels[tuple(box)].copy(), origin=origin)


def with_contrast(scan, rng):
    """Patches of the thin, dark structures turn bright, and so does a tumour 20 mm across."""
    voxels, per_mm = scan.voxels, 1 / np.array(scan.spacing[::-1])
    dark = ndimage.gaussian_filter(voxels, 2.5 * per_mm) - ndimage.gaussian_filter(voxels, 0.7 * per_mm)
    patches = smooth_field(voxels.shape, rng, 24) > 0.3
    least = np.percentile(dark[::2, ::2, ::2][voxels[::2, ::2, ::2] > 0.2], 92)
    uptake = ((dark > least) & patches & (voxels > 0.05)).astype("f4")
    axes = zip(np.indices(voxels.shape, sparse=True), voxels.shape, per_mm, (0.55, 0.45, 0.6), strict=True)
    uptake += sum(((index - size * share) / scale) ** 2 for index, size, scale, share in axes) < 100
    return scan.with_voxels(voxels + 1.6 * ndimage.gaussian_filter(uptake, 0.5 * per_mm))


def without_contrast(scan):
    """Whatever is bright in a real scan after contrast turns dark."""
    voxels = scan.voxels
    return scan.with_voxels(np.where(voxels > 1.15, 0.6 * ndimage.grey_opening(voxels, 5), voxels))


def in_thick_slices(scan):
    axis, spacing = array_axis(scan, 2), list(scan.spacing)
    count = max(1, round(4 / spacing[2 - axis]))
    slices = np.moveaxis(scan.voxels, axis, 0)
    means = slices[: len(slices) // count * count].reshape(-1, count, *slices.shape[1:]).mean(axis=1)
    spacing[2 - axis] *= count
    origin = tuple(world_of(scan, np.eye(3)[axis] * (count - 1) / 2))
    return replace(scan, voxels=np.moveaxis(means, 0, axis), spacing=tuple(spacing), origin=origin)


def pairs(heads, others, repeats):
    """Each is its kind, the scan and the reference."""
    for names in repeats.split():
        (first, second), rng = map(load, names.split("+")), np.random.default_rng(1)
        yield "same head, real repeat", first, second
        yield "same head, real repeat", noisy(first, 0.15, rng), positioned_anew(second, rng)
        if "m4raw" in names:
            yield "mirrored", first, mirrored(second)
    for name in heads.split():
        head, rng = load(name), np.random.default_rng(zlib.crc32(name.encode()))
        long, fast = noisy(scanned_again(head, rng), 0.15, rng), noisy(head, 0.3, rng)
        yield "same head, noisy and moved", fast, positioned_anew(long, rng)
        yield "same head, slab", cropped(fast, SLAB_MM), cropped(long, SLAB_MM, 6)
        yield "same head, slab", cropped(fast, SLAB_MM), long
        yield "same head, slab", cropped(fast, PIECE_MM), cropped(long, PIECE_MM)
        if "T1" in name:
            changed = noisy(without_contrast(head) if "POST" in name else with_contrast(head, rng), 0.15, rng)
            yield "same head, before and after contrast", changed, long
            yield "same head, before and after contrast", cropped(changed, SLAB_MM), cropped(long, SLAB_MM)
        else:
            yield "same head, noisy and moved", fast, in_thick_slices(long)
        yield "mirrored", head, mirrored(head)
        yield "mirrored", cropped(fast, SLAB_MM), mirrored(cropped(long, SLAB_MM))
        yield "mirrored", cropped(head, PIECE_MM), mirrored(cropped(head, PIECE_MM))
    for names in others.split():
        both = [
            replace(scan, origin=tuple(scan.origin - world_of(scan, centre_index(scan))))
            for scan in map(load, names.split("+"))
        ]
        yield "another person", *both
        for size in (SLAB_MM, PIECE_MM):
            yield "another person", *(cropped(scan, size) for scan in both)


def main(name="blind"):
    tried, accepted = Counter(), Counter()
    for kind, scan, reference in pairs(*SETS[name]):
        tried[kind] += 1
        try:
            align(scan, reference)
            accepted[kind] += 1
        except VesselWallDenoiseError:
            continue
    for kind in sorted(tried):
        print(f"{kind}: {accepted[kind]} of {tried[kind]} accepted")


if __name__ == "__main__":
    main(*sys.argv[1:])
