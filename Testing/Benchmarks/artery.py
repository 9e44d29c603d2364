"""How well an artery is followed and measured, when it is refused, and how long that takes."""

import itertools
import time
from collections import defaultdict

import numpy as np
from artery_cases import NOISE, SETTINGS, from_simulator, from_tubes, tubes
from cases import real_scan, table
from large_scans import PAPER_SIZE
from scipy import ndimage
from scipy.spatial import KDTree

from VesselWallDenoiseLib import Denoiser, Volume, measure_artery
from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import Scan
from VesselWallDenoiseLib.measure.artery import centre_line, register_post
from VesselWallDenoiseLib.numerics.levels import tissue_level
from VesselWallDenoiseLib.simulate.artery_phantom import scanned
from VesselWallDenoiseLib.simulate.sample import ACQUIRED_MM, vessel_phantom
from VesselWallDenoiseLib.simulate.winding import Plaque, WindingArtery, draw_arteries

FIRST_SEED = 240  # lower seeds were used while the method was written
TARGETS = {
    "Centre line, mm": 0.25,
    "Lumen diameter, mm": 0.15,
    "Wall index": 0.06,
    "Stenosis, points": 6,
    "Greatest thickness, mm": 0.25,
    "Remodelling ratio": 0.12,
    "Enhancement ratio": 0.08,
    "Enhancement where there is none": 0.08,
}
BASILAR = np.array(
    [
        *[(-6.2, -22.3, -30), (-5.6, -22.4, -28), (-4.1, -21.9, -26), (-2.9, -21.4, -24)],
        *[(-1.7, -20.8, -22), (-0.5, -19.8, -20), (0.6, -18.8, -18), (1.3, -17.3, -16)],
    ]
)
"""The basilar artery of forrest_T1 in LPS, model-labelled on axial pictures to about half a millimetre."""


def errors(case, result):
    """The error of each figure. Along the artery it is the worst for the line, and else the mean size."""
    away, at = KDTree(case.centres).query(result.line.points)
    summary, narrowest = result.summary[0], case.lumen.argmin()

    def column(key):
        return np.array([getattr(row, key) for row in result.sections], dtype=float)

    def error(value, truth):
        return np.nan if value is None else abs(value - truth)

    return {
        "Centre line, mm": away.max(),
        "Lumen diameter, mm": np.nanmean(np.abs(column("lumen_diameter_mm") - 2 * case.lumen[at])),
        "Wall index": np.nanmean(
            np.abs(column("normalised_wall_index") - 1 + (case.lumen / case.outer)[at] ** 2)
        ),
        "Stenosis, points": error(
            summary.stenosis_percent, 100 * (1 - case.lumen[narrowest] / case.lumen[0])
        ),
        "Greatest thickness, mm": error(summary.max_thickness_mm, case.thickest.max()),
        "Remodelling ratio": error(summary.remodelling_ratio, (case.outer[narrowest] / case.outer[0]) ** 2),
        "Enhancement ratio" if case.enhancement else "Enhancement where there is none": error(
            summary.enhancement_ratio, case.enhancement
        ),
    }


def run(models, _):
    """Each figure's error on fast, denoised and long scans of the same phantoms."""
    denoiser = Denoiser(models[0], "cpu")
    for title, make, count in (
        ("The simulator", from_simulator, 12),
        ("Gaussian tubes", from_tubes, 2 * len(SETTINGS)),
    ):
        found, misses = defaultdict(list), []
        for seed in range(FIRST_SEED, FIRST_SEED + count):
            case = make(seed)
            pairs = {"Fast": case.fast, "Denoised": tuple(map(denoiser, case.fast)), "Long": case.long}
            clicks = case.clicks(np.random.default_rng(seed))
            for kind, (pre, post) in pairs.items():
                try:
                    result = measure_artery(pre, clicks, post=Scan(post, register_post(pre, post)))
                except InputError as reason:
                    misses.append([case.name, kind, str(reason), ""])
                    continue
                for figure, size in errors(case, result).items():
                    found[figure, kind].append(size)
                    if kind == "Denoised" and not size <= TARGETS[figure]:
                        misses.append(
                            [case.name, kind, figure, "not given" if np.isnan(size) else float(size)]
                        )
        rows = [
            [figure, target, *(_spread(found[figure, kind], target) for kind in pairs)]
            for figure, target in TARGETS.items()
        ]
        table(f"{title}: median error, worst error, phantoms within the target", ["", "Target", *pairs], rows)
        table(
            f"{title}: refusals, and denoised figures that miss", ["Phantom", "Scan", "What", "Error"], misses
        )


def _spread(sizes, target):
    digits = 1 if target > 1 else 2
    within = sum(size <= target for size in sizes)
    return f"{np.nanmedian(sizes):.{digits}f}, {np.nanmax(sizes):.{digits}f}, {within} of {len(sizes)}"


def followed(scan, points):
    try:
        return centre_line(scan, points)
    except InputError:
        return None


def run_clicks(models, heads):
    """Good clicks that are refused, and bad clicks that are accepted. The scans are not denoised."""
    counts = defaultdict(list)
    for seed in range(FIRST_SEED, FIRST_SEED + 2 * len(SETTINGS)):
        case, rng = from_tubes(seed), np.random.default_rng(seed)
        scan, clicks, tree = case.fast[0], case.clicks(rng, 0.9), KDTree(case.centres)
        line = followed(scan, clicks)
        counts["Both in the lumen, near its wall (should be followed)"].append(
            line is not None and tree.query(line.points)[0].max() < 0.5
        )
        places = rng.uniform(-13, 13, (5000, 3))
        away, at = tree.query(places)
        outside = places[(away > case.lumen[at] + 0.8) & (away < case.outer[at] + 3)]
        if case.name.startswith(("fork", "neighbour")):  # those places may lie in the other artery
            continue
        counts["One beside the lumen: in the wall, CSF or brain"].append(
            bool(followed(scan, [clicks[0], outside[0]]))
        )
        counts["Both beside the lumen"].append(bool(followed(scan, outside[1:3])))
    axis, ends = tubes.segment((0, 0, -20), (0, 0, 20)), np.array([(0, 0, -10), (0, 0, 10.0)])
    for seed, (gap, csf) in enumerate(itertools.product((0, 0.5, 1.5, 3), (0.05, 0.4))):
        options = {"outside": csf, "noise": NOISE, "seed": seed}
        across = np.array([4.4 + gap, 0, 0])
        pair = tubes.scan_of(*(tubes.Tube(axis + way * across / 2, 1.5, 2.2) for way in (-1, 1)), **options)
        counts["In two arteries that lie side by side"].append(
            bool(followed(pair, ends + np.outer([-0.5, 0.5], across)))
        )
        blocked = tubes.Tube(axis, 1.5 * np.clip(np.abs(axis[:, 2]) - 0.5 - gap, 0, 1))
        counts["On each side of an occlusion"].append(bool(followed(tubes.scan_of(blocked, **options), ends)))
    for name in heads:
        scan = real_scan(name)
        for points in _dark_pairs(scan, 12):
            counts["Two dark places in a real T1 scan, which is not black-blood"].append(
                bool(followed(scan, points))
            )
    table(
        "Clicks",
        ["Clicks", "Followed"],
        [[name, f"{sum(each)} of {len(each)}"] for name, each in counts.items()],
    )

    scan, rows = real_scan("forrest_T1"), []
    labelled = KDTree(np.vstack([tubes.segment(*pair) for pair in itertools.pairwise(BASILAR)]))
    for kind, volume in (("Original", scan), ("Denoised", Denoiser(models[0], "cpu")(scan))):
        pairs = [
            pair for pair in itertools.combinations(BASILAR, 2) if pair[1][2] >= max(pair[0][2] + 4, -20)
        ]
        lines = list(filter(None, (followed(volume, pair) for pair in pairs)))
        worst = max(labelled.query(line.points)[0].max() for line in lines)
        rows.append(
            [kind, f"{len(lines)} of {len(pairs)}", max(line.length_mm for line in lines), float(worst)]
        )
    table("The basilar artery of forrest_T1", ["Scan", "Followed", "Longest, mm", "Furthest off, mm"], rows)


def _dark_pairs(scan, count):
    """Pairs of points 8 to 20 mm apart, in CSF, bone or air well inside the head."""
    rng, level = np.random.default_rng(0), tissue_level(scan.voxels)
    is_dark = (scan.voxels < 0.35 * level) & (
        ndimage.uniform_filter(scan.voxels.astype("f4"), 15) > 0.55 * level
    )
    places = rng.permutation(np.argwhere(is_dark))[:3000, ::-1] @ scan.index_to_world[:3, :3].T + scan.origin
    for first in places[:count]:
        apart = np.linalg.norm(places - first, axis=1)
        yield first, places[np.abs(apart - rng.uniform(8, 20)).argmin()]


def run_speed(*_):
    """From two clicks to every figure, with the scan in memory."""
    acquired, stored = PAPER_SIZE
    rng, along, turn = np.random.default_rng(0), np.linspace(0, 1, 9), np.linspace(0, np.pi, 5)
    winding = np.c_[20 + 38 * along, 20 + 32 * along + 3 * np.sin(7 * along), 7 + 16 * along]
    bend = np.c_[80 - 4 * np.cos(turn), 88 + 4 * np.sin(turn), 13 + turn]
    siphon = np.vstack([(76, 66, 10), (76, 78, 12), bend, (84, 78, 17), (84, 66, 19)])
    arteries = {
        "Winding": WindingArtery(winding, plaque=Plaque(28)),
        "Siphon": WindingArtery(siphon, plaque=Plaque(40)),
    }
    clean = Volume(vessel_phantom(acquired, rng), (ACQUIRED_MM,) * 3)
    draw_arteries(clean, list(arteries.values()), csf_mm=1.5)
    scan = scanned(clean, ACQUIRED_MM, NOISE, rng, np.divide(stored, acquired))
    scan, rows = scan.with_voxels((500 * scan.voxels).astype(np.int16)), []
    for name, artery in arteries.items():
        times = []
        for _ in range(4):
            start = np.array([time.perf_counter(), time.process_time()])
            result = measure_artery(scan, artery.lumen_centres[[30, 530]])
            times.append(np.array([time.perf_counter(), time.process_time()]) - start)
        rows.append([name, result.line.length_mm, *np.median(times[1:], axis=0).tolist()])
    table("An artery in a scan of 640 x 640 x 150", ["Artery", "Length, mm", "Seconds", "CPU seconds"], rows)
