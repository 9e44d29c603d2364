"""Measurements as the rows of the ROI table."""

from collections.abc import Mapping

from slicer.i18n import tr as _

from VesselWallDenoiseLib.measure import Measurement, measurement_table
from VesselWallDenoiseLib.rois import Tissue

from .ComparisonTable import Row, noteRows

INDENT = "   "
_READ_FIRST = ("cnr_lumen", "cnr_csf", "thickness_mm", "max_thickness_mm", "eccentricity")


def _measures(isWall: bool) -> dict[str, tuple[str, str]]:
    """The caption and the tip of each measure below an ROI's SNR."""
    voxels = {"voxels": (_("Voxels"), _("How many voxels have their centre in the ROI."))}
    if not isWall:
        mean, spread = _("The mean in the ROI."), _("The sample SD in the ROI.")
        return {"signal": (_("Signal (mean)"), mean), "noise": (_("Noise"), spread), **voxels}
    return {
        "cnr_lumen": (_("CNR to lumen"), _("(The profile's peak - the lumen's mean) / the lumen's SD.")),
        "cnr_csf": (_("CNR to CSF"), _("(The profile's peak - the CSF's mean) / its SD. Needs a CSF ROI.")),
        "thickness_mm": (_("Thickness (mm)"), _("The full width at half maximum. Blur makes it larger.")),
        "max_thickness_mm": (_("Greatest (mm)"), _("The wall's greatest thickness in this slice.")),
        "eccentricity": (_("Eccentricity"), _("(The greatest thickness - the least) / the greatest.")),
        "edge_width_mm": (_("Edge (mm)"), _("The lumen-side rise from 20% to 80%. Smaller is sharper.")),
        "signal": (_("Signal (maximum)"), _("The brightest voxel in the wall ROI, as in the paper.")),
        "noise": (_("Noise"), _("The sample SD in this artery's lumen ROI.")),
        **voxels,
    }


def rowsOf(measurements: list[Measurement], shortNames: Mapping[str, str], *, withDetails: bool) -> list[Row]:
    """One ROI in every volume: its SNR, then why anything is missing, then the rest."""
    table, isWall = measurement_table(measurements), measurements[0].tissue == Tissue.WALL

    def cells(key: str) -> list[str]:
        return [cell for (cell,) in table.only([key]).cells()]

    tip = _("The ROI's mean / its SD. Blur alone raises it.")
    if isWall:
        tip = _("The wall's maximum / the lumen's SD. Blur alone raises it, so read the thickness too.")
    rows = [Row(_("{roi} SNR").format(roi=measurements[0].roi), cells("snr"), isHeading=True, tip=tip)]
    rows += noteRows({each.volume: each.note for each in measurements}, shortNames)
    if any(each.voxels for each in measurements):
        for key, (caption, tip) in _measures(isWall).items():
            if withDetails or (key in _READ_FIRST and any(cells(key))):
                rows.append(Row(INDENT + caption, cells(key), tip=tip))
    return rows
