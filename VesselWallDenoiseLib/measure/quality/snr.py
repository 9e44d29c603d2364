"""Signal, noise, SNR and the wall's measures: one row for each ROI in each volume."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from ...rois import CurveRoi, MaskRoi, Roi, SquareRoi, Tissue, as_rois
from ..geometry.registration import with_reference
from ..geometry.scans import Alignment, Image, Images, Scan, transformed
from ..geometry.selection import Selection, Unmeasurable, select
from ..wall.profile import WallProfile, wall_profile
from .independent_voxels import independent_voxels

FEWEST_FOR_SIGNAL = 3
FEWEST_FOR_NOISE = 10
"""In independent voxels. The SD of ten has a standard error of 24%, and that of three 50%."""
FEWEST_FOR_NORMALITY = 20


@dataclass
class Measurement:
    """One ROI in one volume. A number that cannot be given is None, and `note` says why."""

    volume: str
    roi: str
    tissue: Tissue
    voxels: int = 0
    signal: float | None = None
    """A wall's maximum (the paper's Eq. 6); any other ROI's mean (Eq. 7)."""
    noise: float | None = None
    """The sample SD: for a wall in its lumen, otherwise in the ROI itself."""
    snr: float | None = None
    cnr_lumen: float | None = None
    """(The peak of the wall's profile - the lumen's mean) / the lumen's SD."""
    cnr_csf: float | None = None
    """(The peak of the wall's profile - the nearest CSF ROI's mean) / that ROI's SD."""
    thickness_mm: float | None = None
    edge_width_mm: float | None = None
    mean: float | None = None
    sd: float | None = None
    normality_p: float | None = None
    """D'Agostino and Pearson's test of the ROI's voxels; not for walls."""
    gain: float = 1.0
    """What the volume's values were multiplied by."""
    note: str = ""
    profile: WallProfile | None = field(default=None, repr=False, compare=False)
    max_thickness_mm: float | None = None
    eccentricity: float | None = None

    @property
    def signal_kind(self) -> str:
        """What `signal` is: "maximum" or "mean"."""
        return "maximum" if self.tissue == Tissue.WALL else "mean"

    def add_note(self, text: object) -> None:
        """Append a sentence to `note`."""
        self.note = f"{self.note} {text}".strip()


def measure_rois(
    images: Images, rois: Roi | Iterable[Roi], *, reference: Image | None = None, normality: bool = True
) -> list[Measurement]:
    """Measure the same ROIs in each image. The rows go ROI by ROI, and within one, image by image.

        wall SNR = maximum in the wall / sample SD in its lumen      (the paper's Eq. 6)
        any other SNR = mean / sample SD in the ROI                  (Eq. 7)

    An SD needs 10 independent voxels. A number that cannot be given is None, with the reason in its row.

    Args:
        images: A scan, and after it its denoised versions: one image, a list, or a dict by name. All lie in
            the ROIs' world coordinates, on any grid.
        rois: What to measure. Squares are for radiomics, and get no row.
        reference: A separate scan of the same head. It is registered to the first image and matched in
            gain, and its rows are called "reference". To register only once, put
            `Scan(reference, align(image, reference))` among the images instead.
        normality: False leaves out that test, which is the slowest part of a small ROI's row.

    Example:
        >>> [row.snr for row in measure_rois([fast, denoised], read_rois("rois"))]  # doctest: +SKIP
    """
    scans = with_reference(images, reference)
    regions: list[Roi] = [roi for roi in as_rois(rois) if not isinstance(roi, SquareRoi)]
    first = next(iter(scans.values()))
    by_scan = [
        _measure_scan(name, _with_original(scan, first), regions, normality) for name, scan in scans.items()
    ]
    return [row for rows in zip(*by_scan, strict=True) for row in rows]


def lumen_of(wall: Roi, rois: list[Roi]) -> Roi | None:
    """The lumen with the wall's artery in its name. A lone pair needs the artery in only one name."""
    lumens = [roi for roi in rois if roi.tissue == Tissue.LUMEN]
    namesakes = [lumen for lumen in lumens if lumen.artery == wall.artery]
    if namesakes:
        return _by_distance(namesakes, wall)[0]
    lone_pair = len(lumens) == 1 == sum(roi.tissue == Tissue.WALL for roi in rois)
    return lumens[0] if lone_pair and not (wall.artery and lumens[0].artery) else None


def _with_original(scan: Scan, first: Scan) -> Scan:
    """An image on the first one's grid is taken for a version of it, so both get an SNR or neither does."""
    same_grid = scan.shape == first.shape and np.allclose(scan.to_world, first.to_world, atol=1e-3)
    if scan is first or scan.original or not same_grid or scan.alignment != Alignment():
        return scan
    return replace(scan, original=first.original or first.volume)


def _measure_scan(name: str, scan: Scan, rois: list[Roi], normality: bool) -> list[Measurement]:
    rows = {roi: Measurement(name, roi.name, roi.tissue, gain=scan.alignment.gain) for roi in rois}
    for roi in sorted(rows, key=lambda roi: roi.tissue == Tissue.WALL):  # walls need the others' rows
        try:
            if roi.tissue == Tissue.WALL:
                _fill_wall(rows, scan, roi)
            else:
                _fill_region(rows[roi], scan, select(roi, scan), normality)
        except Unmeasurable as reason:
            rows[roi].add_note(reason)
    return list(rows.values())


def _fill_statistics(row: Measurement, scan: Scan, selection: Selection) -> np.ndarray:
    """Fill in the voxel count, and the signal, mean and SD if the voxels are enough. Returns their values."""
    # A thin wall is one voxel wide too, but it bends.
    if selection.is_line(may_bend=row.tissue != Tissue.WALL):
        raise Unmeasurable("The ROI is a line, one voxel wide. Draw an area.")
    values = selection.values(scan)
    independent_share = independent_voxels(selection.inside, scan.original or scan.volume) / values.size
    if selection.cut_off:
        row.add_note("Part of the ROI lies outside the image.")
    if not (finite := np.isfinite(values)).all():
        row.add_note(f"Voxels without a finite value were left out: {np.count_nonzero(~finite)}.")
        values = values[finite]
    row.voxels, independent = values.size, int(independent_share * values.size + 1e-6)
    if values.size < 2:
        raise Unmeasurable(f"The ROI holds {'only one' if values.size else 'no'} voxel. Draw it larger.")
    holds = f"{values.size} voxels"
    if independent < values.size:
        holds += f", or {independent} independent ones in this zero-filled scan"
    if independent < FEWEST_FOR_SIGNAL:
        raise Unmeasurable(f"The ROI holds only {holds}. Draw it larger.")
    row.mean = float(values.mean())
    row.signal = float(values.max()) if row.tissue == Tissue.WALL else row.mean
    if independent >= FEWEST_FOR_NOISE:
        row.sd = float(values.std(ddof=1)) if np.ptp(values) else 0.0
    elif row.tissue != Tissue.WALL:
        raise Unmeasurable(
            f"Too few voxels for an SD: the ROI holds {holds}, and needs {FEWEST_FOR_NOISE}. "
            "Draw it larger, or paint it on several slices."
        )
    return values


def _fill_region(row: Measurement, scan: Scan, selection: Selection, normality: bool) -> None:
    values = _fill_statistics(row, scan, selection)
    _set_noise(row, row.sd or 0.0, "ROI")
    if normality and row.sd and values.size >= FEWEST_FOR_NORMALITY:
        from scipy.stats import normaltest

        row.normality_p = float(normaltest((values - row.mean) / row.sd).pvalue)


def _set_noise(row: Measurement, noise: float, where: str) -> None:
    row.noise = noise
    if noise and row.signal is not None:
        row.snr = row.signal / noise
    else:
        row.add_note(f"No SNR: every voxel in the {where} has the same value.")


def _fill_wall(rows: dict[Roi, Measurement], scan: Scan, wall: Roi) -> None:
    row, lumen, selection = rows[wall], lumen_of(wall, list(rows)), select(wall, scan)
    if lumen is None:
        _fill_statistics(row, scan, selection)
        raise Unmeasurable("No SNR or thickness: this wall has no lumen ROI with the same artery's name.")
    if not rows[lumen].voxels:
        _fill_statistics(row, scan, selection)
        raise Unmeasurable(f"No SNR or thickness, because of the lumen: {rows[lumen].note}")
    try:
        profile = wall_profile(scan, wall, lumen)
    except Unmeasurable as reason:
        profile = WallProfile(np.empty(0), np.empty(0), reason=str(reason))
    _fill_statistics(row, scan, _without_lumen(selection, scan, lumen, profile))
    if (noise := rows[lumen].sd) is None:
        row.add_note(f"No SNR, because of the lumen: {rows[lumen].note}")
    else:
        _set_noise(row, noise, "lumen")
    row.profile = profile if profile.intensity.size else None
    row.thickness_mm, row.edge_width_mm = profile.thickness_mm, profile.edge_width_mm
    row.max_thickness_mm, row.eccentricity = profile.max_thickness_mm, profile.eccentricity
    row.cnr_lumen = _cnr(profile, rows[lumen])
    if csf := [roi for roi in rows if roi.tissue == Tissue.CSF and rows[roi].sd]:
        row.cnr_csf = _cnr(profile, rows[_by_distance(csf, wall)[0]])
    row.add_note(profile.reason)


def _without_lumen(drawn: Selection, scan: Scan, lumen: Roi, profile: WallProfile) -> Selection:
    """A wall that was drawn over its lumen begins at its own inner edge. A ring is taken as it was drawn.

    A lumen ROI stays clear of the wall's blurred edge, so taking it away alone would leave dark blood.
    """
    wall = drawn.without(select(lumen, scan))
    if not wall.inside.any():
        raise Unmeasurable("The wall ROI lies wholly inside its lumen. Are their names swapped?")
    if np.array_equal(wall.inside, drawn.inside):
        return drawn
    inside = wall.inside.copy()
    inside[inside] = ~profile.is_in_lumen(transformed(scan.to_world, wall.indices), lumen)
    return replace(wall, inside=inside) if inside.any() else wall


def _cnr(profile: WallProfile, other: Measurement) -> float | None:
    if profile.peak is None or other.mean is None or not other.sd:
        return None
    return (profile.peak - other.mean) / other.sd


def _by_distance(rois: list[Roi], to: Roi) -> list[Roi]:
    return sorted(
        rois, key=lambda roi: np.nan_to_num(np.linalg.norm(middle_of(roi) - middle_of(to)), nan=np.inf)
    )


def middle_of(roi: Roi) -> np.ndarray:
    """The world point in the middle of a curve or a mask; NaN for any other ROI."""
    if isinstance(roi, CurveRoi) and len(roi.points):
        return roi.points.mean(axis=0)
    if isinstance(roi, MaskRoi):
        return transformed(Scan(roi.mask).to_world, np.subtract(roi.mask.voxels.shape, 1) / 2)
    return np.full(3, np.nan)
