import csv
import io

from VesselWallDenoiseLib.measure import Measurement, measurement_table
from VesselWallDenoiseLib.rois import Tissue


def test_csv_is_unrounded_and_names_stay_text():
    names = ["=1+1", " @SUM(A1)", "-x", 'Gefäß, "血管"\n2']
    rows = [Measurement("scan", name, Tissue.WALL, cnr_csf=-1 / 3) for name in names]
    records = list(csv.DictReader(io.StringIO(measurement_table(rows).csv().decode("utf-8-sig"))))
    assert [record["roi"] for record in records] == ["'=1+1", "' @SUM(A1)", "'-x", names[3]]
    assert (float(records[0]["cnr_csf"]), records[0]["snr"], records[0]["tissue"]) == (-1 / 3, "", "wall")


def test_cells_are_rounded_for_reading_at_any_scale():
    row = Measurement("scan", "wall", Tissue.WALL, 12, signal=123456.7, noise=0.00123456, thickness_mm=0.7049)
    table = measurement_table([row]).only(["voxels", "signal", "noise", "snr", "thickness_mm"])
    assert table.headings == ["Voxels", "Signal", "Noise", "SNR", "FWHM mm"]
    assert table.cells() == [["12", "123457", "0.001235", "", "0.70"]]
