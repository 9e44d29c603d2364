"""Is what `check_scan` and `check_finding` say true?"""

import numpy as np
from cases import NOISES, head, real_scan, scanned, table
from repeats import SETS, read_repeats
from scipy import ndimage

from VesselWallDenoiseLib import Denoiser, Volume, check_finding, check_scan
from VesselWallDenoiseLib.numerics.levels import tissue_level
from VesselWallDenoiseLib.numerics.resampling import resample

FINE = 4
FACTORS = np.array([0.55, 0.75, 1, 1.35, 1.8])
NOISE_SCANS = 60


def noise_rows(denoiser, heads):
    for name in heads:
        for noise, level in (*((each, None) for each in NOISES), ("Rician", 0.08)):
            case, twin = (scanned(each, head(name), noise, level) for each in (name, f"{name} again"))
            check = check_scan(Volume(case.noisy, case.spacing[::-1]), model=denoiser)
            true = (case.noisy - twin.noisy)[case.truth > 0.55].std() / np.sqrt(2)
            yield [case.name, f"{check.noise_sd / true - 1:+.0%}", len(check.cautions)]
    for name in SETS:
        (first, *others), inside, spacing = read_repeats(name)
        variance = np.mean(((first - others[0]) * (first - others[-1]))[inside]) / (
            2 if len(others) == 1 else 1
        )
        check = check_scan(Volume(first, spacing[::-1]), model=denoiser)
        yield [f"{name}, real", f"{check.noise_sd / np.sqrt(variance) - 1:+.0%}", len(check.cautions)]


def shapes_everywhere(clean, kind, rng):
    """Spheres of 1.2 mm or walls of 0.5 mm, at 0.4 mm voxels, all through the tissue."""
    side, filled = (12 if kind == "spot" else 18), np.zeros_like(clean)
    for corner in np.ndindex(*(size // side for size in clean.shape)):
        box = tuple(slice(at * side, (at + 1) * side) for at in corner)
        k, j, i = rng.permutation(
            (np.indices((side * FINE,) * 3).T / FINE - side / 2 + rng.random(3)).T * 0.4
        )
        inside = (
            k**2 + j**2 + i**2 < 0.36
            if kind == "spot"
            else (abs(np.hypot(j, i) - 1.75) < 0.25) & (abs(k) < 2)
        )
        shape = inside.reshape((side, FINE) * 3).mean(axis=(1, 3, 5))
        if np.average(clean[box] > 0.6, weights=shape) > 0.9:
            filled[box] = shape
    return filled


def full_insertion(denoiser, case, clean, kind, around):
    """The contrast at which the median finding keeps half, from five contrasts over the whole scan."""
    filled = resample(shapes_everywhere(clean, kind, np.random.default_rng(1)), case.noisy.shape)
    labels, count = ndimage.label(filled > 0.5, np.ones((3, 3, 3)))
    each = np.arange(1, count + 1)
    filled *= tissue_level(case.noisy)  # a contrast is a share of it
    without, *results = (
        denoiser(Volume(case.noisy + contrast * filled, case.spacing[::-1])).voxels
        for contrast in (0, *around * FACTORS)
    )
    kept = [
        np.median(ndimage.sum(result - without, labels, each) / ndimage.sum(contrast * filled, labels, each))
        for result, contrast in zip(results, around * FACTORS, strict=True)
    ]
    return float(np.interp(0.5, np.maximum.accumulate(kept), around * FACTORS))


def limit_rows(denoiser, heads):
    for name, noise in zip(heads, NOISES, strict=False):
        clean = head(name, (54, 126, 126))
        case = scanned(name, clean, noise)
        check = check_scan(Volume(case.noisy, case.spacing[::-1]), model=denoiser)
        limits = {"spot": check.faintest_spot, "wall": check.faintest_wall}
        yield [
            case.name,
            *(
                each
                for kind, limit in limits.items()
                for each in (limit, full_insertion(denoiser, case, clean, kind, limit or 0.05))
            ),
        ]


def rate_row(denoiser, title, blur, spacing, shape):
    """Click where pure noise looks most like a spot. A true chance is under p in a share p of the scans."""
    chances = []
    for seed in range(NOISE_SCANS):
        noise = ndimage.gaussian_filter(
            np.random.default_rng(seed).standard_normal(shape, "f4"), blur, mode="wrap"
        )
        scan = Volume(1 + 0.15 * noise / noise.std(), spacing)
        in_plane = np.array([spacing[2] < 2, 1, 1])
        views = [
            np.abs(ndimage.gaussian_filter(noise, width * in_plane, mode="constant"))
            for width in (0, 0.75, 1.5)
        ]
        clicks = {np.unravel_index(view.argmax(), shape) for view in views}
        chances.append(
            min(check_finding(scan, np.multiply(at[::-1], spacing), model=denoiser).chance for at in clicks)
        )
    return [title, *(f"{np.mean(np.less(chances, limit)):.0%}" for limit in (0.05, 0.2, 0.5))]


def run(models, heads):
    denoiser = Denoiser(models[0], "cpu")
    table(
        "The noise that is stated, against the truth", ["", "Error", "Cautions"], noise_rows(denoiser, heads)
    )
    table(
        "Faintest contrast",
        ["", "Spot, stated", "Spot, found", "Wall, stated", "Wall, found"],
        limit_rows(denoiser, heads),
    )
    checks = {name: check_scan(real_scan(name), model=denoiser) for name in (*heads, "adi_T2tse")}
    rows = [
        [name, each.snr, each.faintest_spot, each.faintest_wall, len(each.cautions)]
        for name, each in checks.items()
    ]
    table("Real scans as they are", ["", "SNR", "Faintest spot", "Faintest wall", "Cautions"], rows)


def run_rates(models, _heads):
    denoiser = Denoiser(models[0], "cpu")
    kinds = (
        ("White", 0, (0.4,) * 3, (40, 48, 48)),
        ("Correlated", (0.5, 0.5, 1), (0.4,) * 3, (40, 48, 48)),
        ("Thick slices", 0, (0.5, 0.5, 4), (6, 96, 96)),
    )
    header = [f"Of {NOISE_SCANS} scans of noise, the share with a chance under", "5%", "20%", "50%"]
    table("Is the stated chance true?", header, (rate_row(denoiser, *kind) for kind in kinds))
