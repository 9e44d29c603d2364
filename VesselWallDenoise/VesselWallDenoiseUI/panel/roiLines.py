"""Measurements as the lines of the ROI table."""

from slicer.i18n import tr as _

from VesselWallDenoiseLib.measure import Measurement, measurement_table
from VesselWallDenoiseLib.rois import Tissue

from .Grid import Line

INDENT = "   "


def _measures(isWall: bool) -> dict[str, tuple[str, str]]:
    """The caption and the tip of each measure below an ROI's SNR."""
    voxels = {"voxels": (_("Voxels"), _("How many voxels have their centre in the ROI."))}
    if not isWall:
        mean, spread = _("The mean in the ROI."), _("The sample SD in the ROI.")
        return {"signal": (_("Signal"), mean), "noise": (_("Noise"), spread), **voxels}
    return {
        "thickness_mm": (_("Thickness (mm)"), _("The full width at half maximum. Blur makes it larger.")),
        "edge_width_mm": (_("Edge (mm)"), _("The lumen-side rise from 20% to 80%. Smaller is sharper.")),
        "cnr_lumen": (_("CNR to lumen"), _("(The profile's peak - the lumen's mean) / the lumen's SD.")),
        "cnr_csf": (_("CNR to CSF"), _("(The profile's peak - the CSF's mean) / its SD. Needs a CSF ROI.")),
        "signal": (_("Signal"), _("The maximum in the wall ROI.")),
        "noise": (_("Noise"), _("The sample SD in this artery's lumen ROI.")),
        **voxels,
    }


def linesOf(rows: list[Measurement]) -> list[Line]:
    """One ROI in every volume: its SNR, then why anything is missing, then the rest."""
    table = measurement_table(rows)

    def cells(key: str) -> list[str]:
        return [cell for (cell,) in table.only([key]).cells()]

    tip = _("Signal / noise. Blur alone raises it, so read a wall's thickness and edge too.")
    lines = [Line(_("{roi} SNR").format(roi=rows[0].roi), cells("snr"), isHeading=True, tip=tip)]
    for note in dict.fromkeys(row.note for row in rows if row.note):
        names = [row.volume for row in rows if row.note == note]
        lines.append(Line(f"⚠ {note}" if len(names) == len(rows) else f"⚠ {'; '.join(names)}: {note}"))
    if any(row.voxels for row in rows):
        measures = _measures(rows[0].tissue == Tissue.WALL)
        lines += [Line(INDENT + caption, cells(key), tip=tip) for key, (caption, tip) in measures.items()]
    return lines
