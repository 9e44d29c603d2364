"""The ROI table's rows, worked out again only where an ROI or a volume has changed."""

from VesselWallDenoiseLib.measure import Measurement, measure_rois
from VesselWallDenoiseLib.measure.quality.snr import lumen_of
from VesselWallDenoiseLib.rois import Roi, Tissue

from .Workspace import Workspace


class MeasurementCache:
    """Without it, a whole-brain segment would be measured again at every step of dragging a wall."""

    def __init__(self) -> None:
        self._known: dict[tuple, Measurement] = {}

    def measure(self, workspace: Workspace, rois: list[Roi]) -> dict[Roi, list[Measurement]]:
        """Each ROI's rows, one for each volume."""
        earlier, self._known = self._known, {}
        rows: dict[Roi, list[Measurement]] = {roi: [] for roi in rois}
        if not rois:
            return rows
        nodes = workspace.namedVolumes()
        for name, scan in workspace.scans().items():
            version = (
                name,
                nodes[name].GetImageData().GetMTime(),
                scan.to_world.tobytes(),
                scan.alignment.gain,
            )
            for roi in rois:
                group = _withPartners(roi, rois)
                row = earlier.get((version, group)) or measure_rois({name: scan}, group, normality=False)[0]
                self._known[version, group] = row
                rows[roi].append(row)
        return rows


def _withPartners(roi: Roi, rois: list[Roi]) -> tuple[Roi, ...]:
    """The ROI, then those that its row depends on."""
    if roi.tissue != Tissue.WALL or (lumen := lumen_of(roi, rois)) is None:
        return (roi,)
    return roi, lumen, *(other for other in rois if other.tissue == Tissue.CSF)
