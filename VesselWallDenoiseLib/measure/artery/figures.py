"""Measure an artery in one or more images: its sections, and from them its summary."""

from __future__ import annotations

from collections.abc import Generator, Mapping
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...rois import Roi
from ..geometry.registration import with_reference
from ..geometry.scans import Image, Images, Scan, as_scan, transformed
from ..wall.contours import Contours, trace_contours
from ..wall.fluid import is_fluid
from ..wall.polar import area_mm2
from .edits import ArteryEdits, corrected, section_at
from .enhancement import after_contrast, enhancement_ratios, register_post, roi_mean, wall_signal
from .follow import centre_line
from .line import CentreLine
from .results import ArteryResult, ArterySection
from .summary import choose_reference, summarise

_RESOLVED_VOXELS = 2.0  # a thinner wall reads thicker and fainter than it is
_RIM_MM = 0.5  # beyond the inner contour
_SAMPLE_SIDE = 144


def measure_artery(
    images: Images,
    path: CentreLine | np.ndarray,
    *,
    post: Image | Mapping[str, Image] | None = None,
    normalise: Roi | None = None,
    stalk: Roi | None = None,
    reference: Image | None = None,
    edits: ArteryEdits | None = None,
    same_contours: str | None = None,
    traced: Mapping[str, Contours] | None = None,
) -> ArteryResult:
    """Follow an artery, outline its wall every 0.5 mm, and measure its stenosis, plaque and enhancement.

        stenosis = 100 x (1 - least lumen diameter / reference diameter), with diameters from areas
        remodelling ratio = outer area at the narrowest section / at the reference
        normalised wall index = (outer area - lumen area) / outer area
        eccentricity = (greatest thickness - least thickness) / greatest thickness
        enhancement ratio = (post - pre) / pre in the wall, each divided by its normalising tissue

    All images share the centre line and the place of the reference, which are found in the first.

    Args:
        images: A black-blood scan, and after it its denoised versions: one image, a list, or a dict by name.
        path: Two or more points in the lumen, (n, 3) in LPS millimetres, or a line from `centre_line`.
        post: The scan after contrast, or a dict that gives one for each image's name. It is registered to
            the first image, unless it is a Scan, which is taken as registered.
        normalise: Tissue that does not enhance. By default it is the brain around the artery.
        stalk: The pituitary stalk, for the ratio of the wall to it after contrast.
        reference: A separate long scan of the same head. It is registered, and its rows are "reference".
        edits: Corrected contours, sections to leave out, and the place of the healthy reference.
        same_contours: The name of the image whose contours all are to use. By default each gets its own.
        traced: Contours that `trace_artery` gave on this line, by image. They make an edit quick.

    Raises:
        InputError: A point is not in a lumen, no lumen joins two points, or a scan cannot be registered.

    Example:
        >>> measure_artery(scan, read_path("basilar.mrk.json")).summary[0].stenosis_percent  # doctest: +SKIP
    """
    steps = artery_steps(images, path, post, normalise, stalk, reference, edits, same_contours, traced)
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value


def artery_steps(
    images: Images,
    path: CentreLine | np.ndarray,
    post: Image | Mapping[str, Image] | None = None,
    normalise: Roi | None = None,
    stalk: Roi | None = None,
    reference: Image | None = None,
    edits: ArteryEdits | None = None,
    same_contours: str | None = None,
    traced: Mapping[str, Contours] | None = None,
) -> Generator[None, None, ArteryResult]:
    """`measure_artery` in short steps, between which a panel can answer its user."""
    if post is None and (normalise or stalk):
        raise InputError("A normalising or stalk ROI needs a post-contrast scan. Give one, or leave it out.")
    scans, edits = with_reference(images, reference), edits or ArteryEdits()
    for name in [*filter(None, [same_contours]), *(post if isinstance(post, Mapping) else ())]:
        if name not in scans:
            raise InputError(f"No image is called {name!r}. Give one of: {', '.join(scans)}.")
    first = next(iter(scans.values()))
    line = path if isinstance(path, CentreLine) else centre_line(first, path)
    posts, outlines = _registered(post, scans), {}
    for name in [same_contours] if same_contours else scans:
        outlines[name] = corrected((traced or {}).get(name) or trace_artery(scans[name], line), line, edits)
        yield
    left_out = {section_at(line, point) for point in edits.left_out}
    strays = sum(section_at(line, place) is None for place in edits.places)
    place = section_at(line, edits.reference) if edits.reference else None
    about_reference: list[str] = []

    result, voxels_mm = ArteryResult(line, [], [], {}, scans, posts), {}
    for name, scan in scans.items():
        contours, changed = outlines[same_contours or name]
        result.contours[name] = contours
        columns = _columns(scan, contours)
        notes = [f"Edits that lie off this path were not used: {strays}."] * bool(strays)
        yield
        if name in posts:
            posts[name], after, doubts = after_contrast(scan, posts[name], contours, normalise)
            columns["enhancement_ratio"] = enhancement_ratios(columns["wall_signal"], after)
            if stalk:
                columns["stalk_ratio"] = after / roi_mean(posts[name], stalk, "pituitary stalk")
            notes += doubts
            yield
        # Versions of one scan share a grid, and so a resolution.
        source = scans[same_contours or name]
        if (grid := (source.shape, source.to_world.tobytes())) not in voxels_mm:
            versions = [each for each in scans.values() if (each.shape, each.to_world.tobytes()) == grid]
            voxels_mm[grid] = _voxel_across_mm(min(versions, key=_is_denoised), line)
            yield
        is_thin = columns["mean_thickness_mm"] < _RESOLVED_VOXELS * voxels_mm[grid]
        sections = [
            _section(name, line, index, columns, index in left_out, index in changed, is_thin[index])
            for index in range(len(line.points))
        ]
        if place is None:
            place, about_reference = choose_reference(sections)
        if is_thin.any():
            notes.append(
                f"In {is_thin.sum()} of {len(is_thin)} sections the wall is near the scan's resolution of "
                f"{np.median(voxels_mm[grid]):.2g} mm, and may be thinner than it reads."
            )
        if any(
            (row.lumen_diameter_mm or np.inf) < _RESOLVED_VOXELS * np.median(voxels_mm[grid])
            for row in sections
        ):
            notes.append(
                "The narrowest lumen is near the scan's resolution, and may be tighter than it reads."
            )
        result.sections.extend(sections)
        result.summary.append(summarise(sections, contours, place, about_reference + notes))
    return result


def trace_artery(image: Image, line: CentreLine) -> Contours:
    """The half-maximum contours of each of a line's sections in one image, before any correction.

    Example:
        >>> measure_artery(scan, line, traced={"image": trace_artery(scan, line)})  # doctest: +SKIP
    """
    scan = as_scan(image)
    contours = trace_contours(scan, line.points, line.axes)
    outlined = np.flatnonzero(np.isfinite(contours.inner[:, 0]))
    rims, votes = contours.points(contours.inner + _RIM_MM), []
    for index in outlined[:: len(outlined) // 5 + 1]:
        plane = replace(line.plane(index), origin=contours.centres[index])
        rim = float(np.median(np.nan_to_num(scan.interpolate(rims[index], order=1))))
        votes.append(is_fluid(scan, plane, contours.inner[index], rim))
    if sum(votes) > len(votes) / 2:
        return replace(contours, outer=np.full_like(contours.outer, np.nan), is_in_fluid=True)
    return contours


def _registered(post: Image | Mapping[str, Image] | None, scans: dict[str, Scan]) -> dict[str, Scan]:
    """Versions of one post-contrast scan share a grid, and so one registration."""
    posts = {} if post is None else post if isinstance(post, Mapping) else dict.fromkeys(scans, post)
    alignments, registered = {}, {}
    for name, image in posts.items():
        registered[name] = scan = as_scan(image)
        if scan is not image:
            if (grid := (scan.shape, scan.to_world.tobytes())) not in alignments:
                alignments[grid] = register_post(next(iter(scans.values())), scan)
            registered[name] = Scan(scan.volume, alignments[grid])
    return registered


def _columns(scan: Scan, contours: Contours) -> dict[str, np.ndarray]:
    """The figures of all sections, with NaN for what is missing."""
    lumen, outer, thickness = area_mm2(contours.inner), area_mm2(contours.outer), contours.thickness_mm
    return {
        "lumen_diameter_mm": 2 * np.sqrt(lumen / np.pi),
        "lumen_area_mm2": lumen,
        "outer_area_mm2": outer,
        "normalised_wall_index": 1 - lumen / outer,
        "mean_thickness_mm": thickness.mean(axis=1),
        "max_thickness_mm": thickness.max(axis=1),
        "eccentricity": contours.eccentricity,
        "wall_signal": wall_signal(scan, contours),
        "bridged_share": np.where(np.isfinite(lumen), contours.outer_bridged.mean(axis=1), np.nan),
    }


def _section(
    name: str,
    line: CentreLine,
    index: int,
    columns: dict[str, np.ndarray],
    left_out: bool,
    changed: bool,
    is_thin: bool,
) -> ArterySection:
    figures = {key: float(values[index]) for key, values in columns.items() if np.isfinite(values[index])}
    notes = ["Corrected by hand."] * changed
    if left_out:
        figures, notes = {}, ["Left out."]
    elif "lumen_area_mm2" not in figures:
        notes.append("No figures: no brighter wall encloses a lumen here.")
    elif "outer_area_mm2" not in figures:
        notes.append(
            "No wall figures: too little of the wall can be told from the brain or a branch beside it."
        )
    else:
        if share := figures["bridged_share"]:
            notes.append(f"{share:.0%} of the outer contour is bridged.")
        if is_thin:
            notes.append("The wall is near the scan's resolution.")
    distance, centre = float(line.distance_mm[index]), tuple(line.points[index].tolist())
    return ArterySection(
        name, distance, centre, **figures, left_out=left_out, corrected=changed, note=" ".join(notes)
    )


def _is_denoised(scan: Scan) -> bool:
    return bool((scan.original or scan.volume).provenance.model)


def _voxel_across_mm(scan: Scan, line: CentreLine) -> np.ndarray:
    """The acquired voxel's size in the plane of each section, along the direction in which it is largest."""
    from ...numerics.band import acquired_voxel_mm

    volume = scan.original or scan.volume  # the noise of an original tells best how far it was zero-filled
    middle = transformed(scan.to_index, line.points.mean(axis=0))
    starts = np.clip(middle - _SAMPLE_SIDE / 2, 0, np.maximum(np.subtract(scan.shape, _SAMPLE_SIDE), 0))
    piece = volume.voxels[tuple(slice(start, start + _SAMPLE_SIDE) for start in starts.astype(int))]
    voxel = scan.to_world[:3, :3] / scan.steps * acquired_voxel_mm(volume.with_voxels(piece))
    return np.linalg.norm(line.axes @ voxel, ord=2, axis=(1, 2))
