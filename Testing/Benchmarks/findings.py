"""How much of a finding is kept, against its size and its strength?

Strength is the matched filter's value in standard errors: contrast x sqrt(voxels) / SD. The findings
have square corners, lie on the voxel grid and are dark as often as the tissue allows. Training draws
only ellipsoids and clusters of them, with soft edges.
"""

import itertools
import zlib

import numpy as np
from cases import head, headline, scanned, table

NOISE = 0.15
STRENGTHS = (4, 6, 8, 10, 15, 25)
PLAIN = 10
"""From this strength on, a finding is plainly there in the input."""
WHOLE = "All widths, mean over the finding"
_PITCH = 14


def _cross(side):
    return (np.indices((side,) * 3) == side // 2).sum(axis=0) >= 2


def _corner(side):
    return (np.indices((side,) * 3) == 0).sum(axis=0) >= 2


SHAPES = {
    "1 voxel": [np.ones((1, 1, 1))],
    "2 voxels": [np.ones((2, 2, 2)), np.ones((1, 2, 2)), np.ones((1, 1, 2)), _corner(2)],
    "3 voxels": [np.ones((3, 3, 3)), np.ones((1, 3, 3)), _cross(3), _corner(3)],
    "5 voxels": [np.ones((5, 5, 5)), np.ones((1, 5, 5)), np.ones((1, 1, 5)), _cross(5)],
    "7 voxels": [np.ones((7, 7, 7)), np.ones((2, 7, 7)), np.ones((2, 2, 7)), _corner(7)],
}
"""By width. At 0.4 mm voxels, the widest is 2.8 mm."""


def inserted(clean, strength, rng, thick):
    """A change to `clean`, and the width and the voxels of each finding in it."""
    change, findings = np.zeros_like(clean), []
    widths = itertools.cycle(SHAPES)
    pitches = (3 if thick else _PITCH, _PITCH, _PITCH)
    for corner in itertools.product(
        *(range(2, size - pitch // 2 - 2, pitch) for size, pitch in zip(clean.shape, pitches, strict=True))
    ):
        if clean[corner] < 0.6:
            continue
        width = next(widths)
        shape = SHAPES[width][rng.integers(len(SHAPES[width]))].transpose(rng.permutation(3))
        shape = shape.max(axis=0, keepdims=True) if thick else shape
        voxels = tuple((np.argwhere(shape) + corner + rng.integers(0, 2, 3)).T)
        contrast = strength * NOISE / np.sqrt(shape.sum())
        is_dark = contrast < clean[voxels].min() and rng.random() < 0.6
        change[voxels] = -contrast if is_dark else contrast
        findings.append((width, voxels))
    return change, findings


def shares_kept(contender, name, thick):
    """For each strength and width, what appears at the middle of each finding, over its true contrast."""
    clean = head(f"{name} thick" if thick else name, (16 if thick else 56, 126, 126))
    spacing = (2.4, 1, 1) if thick else (0.4,) * 3
    healthy = scanned(name, clean, "Rician", NOISE, spacing=spacing)
    without, setting = contender.best(healthy)
    shares = {}
    for strength in STRENGTHS:
        rng = np.random.default_rng([zlib.crc32(name.encode()), strength])
        change, findings = inserted(clean, strength, rng, thick)
        appeared = (
            contender.run(scanned(name, clean + change, "Rician", NOISE, spacing=spacing), setting) - without
        )
        for width, voxels in findings:
            kept = appeared[voxels] / change[voxels]
            middle = np.linalg.norm(voxels - np.mean(voxels, axis=1, keepdims=True), axis=0).argmin()
            shares.setdefault((strength, width), []).append(kept[middle])
            shares.setdefault((strength, WHOLE), []).append(kept.mean())
            if thick:
                beside = [appeared[voxels[0] + step, voxels[1], voxels[2]].mean() for step in (-1, 1)]
                shares.setdefault((strength, "next slice"), []).append(
                    np.mean(beside) / change[voxels].mean()
                )
    return shares


def run(contenders, heads):
    for each, thick in itertools.product(contenders, (False, True)):
        if not each.is_ours:
            continue
        by_head = [shares_kept(each, name, thick) for name in heads]
        shares = {key: np.concatenate([found[key] for found in by_head]) for key in by_head[0]}
        rows = [
            [
                width,
                *(
                    f"{np.median(kept := shares[strength, width]):.0%} ({np.percentile(kept, 10):.0%})"
                    for strength in STRENGTHS
                ),
            ]
            for width in (*SHAPES, WHOLE)
        ]
        if thick:
            rows.append(
                [
                    "Seen in the next slice",
                    *(f"{np.median(shares[strength, 'next slice']):.0%}" for strength in STRENGTHS),
                ]
            )
        else:
            plain = np.concatenate([shares[PLAIN, width] for width in SHAPES])
            kept = f"median {np.median(plain):.0%}, nine in ten {np.percentile(plain, 10):.0%}"
            headline(each.name, f"Kept of a finding of strength {PLAIN}, simulated Rician noise", kept)
        title = f"{each.name}, {'thick slices' if thick else '3D'}: median (and worst tenth) of the peak kept"
        table(title, ["Width", *(f"Strength {strength}" for strength in STRENGTHS)], rows)
