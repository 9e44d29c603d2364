"""Do lesions keep their contrast, and walls their thickness? Are spots invented?

The shapes are drawn here, by supersampling, and not by the code that draws them for training.
Training never drew a cube, a flap, or a plaque with square ends. Lengths are in mm, at 0.4 mm voxels.
"""

import itertools

import numpy as np
from cases import head, headline, scanned, table
from scipy import ndimage

from VesselWallDenoiseLib.numerics.resampling import nearest_indices

VOXEL = 0.4
FINE = 4
SHAPE = (24, 104, 104)
WALLS = (0.5, 0.7, 1.0, 1.4)
LUMEN_RADIUS = 1.5
NOISES = {"white": 0.15, "zero-filled": 0.15, "CS": 0.10}
LESIONS = ("sphere", "cube", "dark sphere", "plaque", "flap")


def grid(shape, fine=1):
    """Coordinates on the field of view of SHAPE."""
    return np.meshgrid(
        *(
            ((np.arange(size * fine, dtype="f4") + 0.5) / fine * whole / size * VOXEL)
            for size, whole in zip(shape, SHAPE, strict=True)
        ),
        indexing="ij",
        sparse=True,
    )


def coarse(mask):
    return mask.reshape(SHAPE[0], FINE, SHAPE[1], FINE, SHAPE[2], FINE).mean(axis=(1, 3, 5), dtype="f4")


def around_artery(index, k, j, i):
    """The distance from a slightly oblique artery, and the offsets within the slice."""
    down, across = j - (6.1 + 9.7 * index + 0.12 * k), i - (34.3 + 0.07 * k)
    return np.sqrt(down**2 + across**2 - (0.12 * down + 0.07 * across) ** 2 / 1.02), down, across


def phantom(name):
    """A head with arteries, and each kind of lesion as a change to it."""
    plain = head(name, SHAPE).copy()
    k, j, i = grid(SHAPE, FINE)
    changes = {}
    for index, thickness in enumerate(WALLS):
        radius, down, across = around_artery(index, k, j, i)
        for limit, value in (
            (LUMEN_RADIUS + thickness + 1.6, 0.4),
            (LUMEN_RADIUS + thickness, 1.1),
            (LUMEN_RADIUS, 0.08),
        ):
            plain += coarse(radius < limit) * (value - plain)
        lumen = (radius < LUMEN_RADIUS) & (np.abs(k - 7.4) < 1.6)
        kind, inside = (
            ("plaque", lumen & (down > 0.6))
            if index % 2
            else ("flap", lumen & (np.abs(across + 0.4 * down) < 0.22))
        )
        changes[kind] = changes.get(kind, 0) + 0.9 * coarse(inside)
    rng = np.random.default_rng(0)
    places = [
        place
        for place in itertools.product((5, 12, 19), range(8, 100, 11), range(30, 72, 10))
        if plain[place] > 0.8
    ]
    spots = {kind: np.zeros(np.multiply(SHAPE, FINE), bool) for kind in LESIONS[:3]}
    for kind, place in zip(itertools.cycle(spots), rng.permutation(places)[:45]):
        box = tuple(slice((at - 3) * FINE, (at + 4) * FINE) for at in place)
        offsets = np.abs(np.moveaxis(np.mgrid[box], 0, -1) / FINE - place - rng.uniform(0, 1, 3)) * VOXEL
        spots[kind][box] = (
            offsets.max(axis=-1) < 0.5 if kind == "cube" else np.linalg.norm(offsets, axis=-1) < 0.6
        )
    changes |= {kind: (-0.6 if "dark" in kind else 0.6) * coarse(inside) for kind, inside in spots.items()}
    return plain, changes


def wall_figures(image, index):
    """FWHM and the contrast to the lumen, from the mean radial profile."""
    radius, _, _ = around_artery(index, *grid(image.shape))
    radii = np.arange(0.3, LUMEN_RADIUS + WALLS[index] + 1.1, 0.02)
    near = radius < radii[-1] + 0.3
    weights = np.exp(-((radius[near] - radii[:, None]) ** 2) / (2 * 0.05**2))
    profile = weights @ image[near] / weights.sum(axis=1)
    top = profile.argmax()
    lumen, outside = profile[radii < 0.9].mean(), profile[-20:].mean()
    inner = np.interp((profile[top] + lumen) / 2, np.maximum.accumulate(profile[: top + 1]), radii[: top + 1])
    outer = np.interp(
        (profile[top] + outside) / 2, np.maximum.accumulate(profile[top:][::-1]), radii[top:][::-1]
    )
    return outer - inner, profile[top] - lumen


def false_spots(image, case):
    """Errors that look like a 1.2 mm spot with half the contrast of the inserted ones, or more."""

    def response(voxels, spacing=case.spacing):
        narrow, wide = (ndimage.gaussian_filter(voxels, blur / np.array(spacing)) for blur in (0.32, 1.0))
        return narrow - wide

    spot = 0.6 * (np.linalg.norm(np.mgrid[-30:31, -30:31, -30:31], axis=0) < 6)
    level = response(spot, (0.1, 0.1, 0.1)).max() / 2
    # A spot must stand out in the image too: real detail that was smoothed away is not an invention.
    error, shown = response(image - case.truth), response(image)
    return ndimage.label((np.abs(error) > level) & (shown * np.sign(error) > level) & (case.truth > 0.5))[1]


def bare_and_broken(contender, noise, level):
    """What appears where there is no wall, as a share of a wall's contrast: round a lumen, and in a gap."""
    k, j, i = grid(SHAPE, FINE)
    clean, walls = np.full(SHAPE, 0.6, "f4"), []
    for index in range(4):
        radius, down, _ = around_artery(index, k, j, i)
        ring = (radius > LUMEN_RADIUS) & (radius < LUMEN_RADIUS + 0.7)
        absent = ring & (np.abs(down) < 0.6) if index % 2 else ring
        clean += 0.6 * coarse(ring & ~absent) - 0.52 * coarse(radius <= LUMEN_RADIUS)
        walls.append(coarse(absent))
    case = scanned("bare and broken walls", clean, noise, level)

    def scoring(contender):
        error = contender.best(case)[0] - case.truth
        places = np.ix_(*nearest_indices(SHAPE, error.shape))
        return {
            name: error[sum(walls[first::2])[places] > 0.7].mean() / 0.6
            for first, name in enumerate(("bare", "gap"))
        }

    return contender.score(case, scoring)


def scores(contender, healthy, ill, changes):
    def scoring(contender):
        output, setting = contender.best(healthy)
        appeared, inserted = contender.run(ill, setting) - output, ill.noisy - healthy.noisy
        figures = {}
        for kind, change in changes.items():
            change = np.abs(
                ndimage.zoom(change, np.divide(output.shape, SHAPE), order=1, grid_mode=True, mode="nearest")
            )
            core = change > 0.3
            figures[kind] = appeared[core].mean() / inserted[core].mean()
        before, after = (
            np.array([wall_figures(image, index) for index in range(len(WALLS))])
            for image in (healthy.noisy, output)
        )
        figures["thickening"] = np.max(np.abs(after[:, 0] - WALLS) - np.abs(before[:, 0] - WALLS))
        figures["wall contrast"] = np.min(after[:, 1] / before[:, 1])
        return figures | {"false spots": false_spots(output, healthy)}

    return contender.score(healthy, scoring)


def run(contenders, heads):
    plain, changes = phantom(heads[0])
    rows = []
    for noise, level in NOISES.items():
        name = f"{heads[0]} with arteries"
        healthy, ill = (
            scanned(name, clean, noise, level) for clean in (plain, np.abs(plain + sum(changes.values())))
        )
        for each in contenders:
            found = scores(each, healthy, ill, changes)
            summary = f"1.2 mm spot {found['sphere']:.0%}, wall {found['wall contrast']:.0%}"
            headline(each.name, f"Contrast kept, simulated {noise} noise", summary)
            kept = [f"{found[kind]:.0%}" for kind in (*LESIONS, "wall contrast")]
            invented = [f"{share:+.0%}" for share in bare_and_broken(each, noise, level).values()]
            rows.append(
                [noise, each.name, *kept, f"{found['thickening']:+.3f}", *invented, int(found["false spots"])]
            )
    header = [
        "Noise",
        "",
        *map(str.capitalize, LESIONS),
        "Wall contrast",
        "Growth of FWHM error, mm",
        "Wall round a bare lumen",
        "Wall in a gap",
        "False spots",
    ]
    table("Contrast kept, as a share of the input's; the worst of four walls", header, rows)
