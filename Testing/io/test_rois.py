"""ROI files, as Slicer's own scene library saves them."""

import json

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from VesselWallDenoiseLib import Volume, measure_rois, read_rois, write_volume
from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.rois import SquareRoi

SCAN = Volume(np.random.default_rng(0).normal(100, 10, (6, 20, 30)), (0.5, 0.6, 0.8), (-3.0, 4.0, 10.0))
RAS = np.array([-1, -1, 1])
LOOP = np.array([(0, 6, 12.4), (7, 6.5, 12.4), (8, 8, 12.4), (5, 13, 12.4), (-1, 10, 12.4)])
CSF = np.s_[2:4, 14:17, 4:9]


@pytest.fixture
def slicer():
    return pytest.importorskip("slicer")


@pytest.fixture
def scene(slicer):
    scene, application, markups = (
        slicer.vtkMRMLScene(),
        slicer.vtkSlicerApplicationLogic(),
        slicer.vtkSlicerMarkupsLogic(),
    )
    application.SetMRMLScene(scene)
    markups.SetMRMLApplicationLogic(application)
    markups.SetMRMLScene(scene)
    yield scene


def save(node, path, *, ras=False):
    storage = node.CreateDefaultStorageNode()
    storage.UnRegister(None)
    node.GetScene().AddNode(storage)
    if ras:
        storage.SetCoordinateSystem(storage.CoordinateSystemRAS)
    storage.SetFileName(str(path))
    assert storage.WriteData(node)
    return path


def markup(scene, kind, name, points):
    node = scene.AddNewNodeByClass(f"vtkMRMLMarkups{kind}Node", name)
    for point in points:
        node.AddControlPoint(*(point * RAS))
    return node


def segmentation(slicer, scene, places):
    import vtk
    from vtk.util.numpy_support import numpy_to_vtk

    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    to_ras = vtk.vtkMatrix4x4()
    to_ras.DeepCopy((np.diag([*RAS, 1]) @ SCAN.index_to_world).ravel())
    for name, where in places.items():
        image = slicer.vtkOrientedImageData()
        image.SetDimensions(SCAN.voxels.shape[::-1])
        image.GetPointData().SetScalars(numpy_to_vtk(labelled({1: where}).voxels.ravel(), deep=True))
        image.SetImageToWorldMatrix(to_ras)
        segment = slicer.vtkSegment()
        segment.SetName(name)
        segment.AddRepresentation("Binary labelmap", image)
        node.GetSegmentation().AddSegment(segment)
    return node


def labelled(places, kind=np.uint8):
    voxels = np.zeros(SCAN.voxels.shape, kind)
    for value, where in places.items():
        voxels[where] = value
    return SCAN.with_voxels(voxels)


def means(path):
    return {row.roi: row.mean for row in measure_rois(SCAN, read_rois(path))}


@pytest.mark.parametrize("ras", [False, True])
def test_a_closed_curve_has_the_outline_that_slicer_draws(scene, tmp_path, ras):
    curve = markup(scene, "ClosedCurve", "CSF", LOOP)
    (roi,) = read_rois(save(curve, tmp_path / "CSF.mrk.json", ras=ras))
    drawn = np.array(curve.GetCurvePointsWorld().GetData())[:-1]
    assert roi.name == "CSF" and np.allclose(roi.outline, drawn * RAS, atol=1e-5)


def test_a_renamed_node_and_a_renamed_file_are_both_understood(scene, tmp_path):
    curve = markup(scene, "ClosedCurve", "CSF", LOOP)
    assert read_rois(save(curve, tmp_path / "BA wall.mrk.json"))[0].name == "BA wall"
    assert read_rois(save(curve, tmp_path / "drawn today.mrk.json"))[0].name == "CSF"


def test_several_markups_in_a_file_and_a_point_never_placed(scene, tmp_path):
    curves = [markup(scene, "ClosedCurve", name, LOOP) for name in ("BA wall", "BA lumen")]
    curves[1].UnsetNthControlPointPosition(2)
    content = [
        json.loads(save(curve, tmp_path / "one.mrk.json").read_text())["markups"][0] for curve in curves
    ]
    (tmp_path / "wall rois.mrk.json").write_text(json.dumps({"markups": content}), encoding="utf-16")
    rois = read_rois(tmp_path / "wall rois.mrk.json")
    assert [(roi.name, len(roi.points)) for roi in rois] == [("BA wall", 5), ("BA lumen", 4)]


@pytest.mark.parametrize(
    ("kind", "count", "reason"),
    [("Line", 2, "line"), ("Curve", 5, "open curve"), ("Fiducial", 1, "point"), ("ClosedCurve", 0, "empty")],
)
def test_a_markup_that_encloses_nothing_gets_its_reason(scene, tmp_path, kind, count, reason):
    path = save(markup(scene, kind, "CSF", LOOP[:count]), tmp_path / "CSF.mrk.json")
    (row,) = measure_rois(SCAN, read_rois(path))
    assert row.snr is None and reason in row.note


def test_a_point_list_gives_squares(scene, tmp_path):
    squares = read_rois(save(markup(scene, "Fiducial", "Coronal squares", LOOP), tmp_path / "a.mrk.json"))
    assert np.allclose([square.centre for square in squares], LOOP)
    assert np.allclose([square.normal for square in squares], (0, 1, 0))
    assert read_rois(save(markup(scene, "Fiducial", "F", LOOP), tmp_path / "F.mrk.json"))[0].normal is None


@pytest.mark.parametrize("layers", [1, 2])
def test_segments_are_read_by_name_even_where_they_overlap(slicer, scene, tmp_path, layers):
    places = {"CSF": CSF, "血管 air": np.s_[1, 2:9, 2:9], "nothing": np.s_[:0]}
    if layers == 2:
        places["Parenchyma"] = np.s_[1:3, 4:16, 4:7]
    path = save(segmentation(slicer, scene, places), tmp_path / "Segmentation.seg.nrrd")
    assert sitk.ReadImage(path).GetNumberOfComponentsPerPixel() == layers
    expected = {name: SCAN.voxels[where].mean() for name, where in places.items() if name != "nothing"}
    assert means(path) == pytest.approx(expected | {"nothing": None})


def test_a_folder_that_slicer_saved_is_read_without_its_scans(slicer, scene, tmp_path, caplog):
    save(segmentation(slicer, scene, {"CSF": CSF}), tmp_path / "Segmentation.seg.nrrd")
    save(markup(scene, "ClosedCurve", "Parenchyma", LOOP), tmp_path / "Parenchyma.mrk.json")
    save(markup(scene, "Fiducial", "Landmarks", LOOP), tmp_path / "Landmarks.mrk.json")
    for name in ("T1.nrrd", "vessel wall T1.nrrd"):
        write_volume(SCAN, tmp_path / name)
    write_volume(labelled({1: 4}), tmp_path / "BA_lumen.nii.gz")
    (tmp_path / "._CSF.mrk.json").write_bytes(b"\0")
    rois = read_rois(tmp_path)
    assert [roi.name for roi in rois] == ["BA_lumen", "Landmarks", "Parenchyma", "CSF"]
    assert not any(isinstance(roi, SquareRoi) for roi in rois)
    assert "vessel wall T1.nrrd is a scan" in caplog.text and "T1.nrrd was passed over" in caplog.text


@pytest.mark.parametrize(("name", "kind"), [("wall rois.nii.gz", np.float32), ("a.nrrd", np.int16)])
def test_a_label_map_in_a_file_or_in_memory(tmp_path, name, kind):
    labels = labelled({1: 0, 2: 1, 3: 2, 4: 3, 7: 4}, kind)
    write_volume(labels, tmp_path / name)
    names = ["wall", "lumen", "CSF", "parenchyma", "label 7"]
    expected = pytest.approx(dict(zip(names, SCAN.voxels.mean(axis=(1, 2)), strict=False)))
    for source in (tmp_path / name, labels, labels.to_sitk()):
        assert means(source) == expected


@pytest.mark.parametrize("value", [1, 2, 3, 7, 255])
@pytest.mark.parametrize("name", ["BA wall", "CSF_mask", "Segmentation-lumen-label"])
def test_a_mask_is_the_tissue_that_it_is_named_for_whatever_it_is_painted_with(tmp_path, name, value):
    write_volume(labelled({value: CSF}), tmp_path / f"{name}.nrrd")
    for source in (tmp_path, tmp_path / f"{name}.nrrd"):
        assert [roi.name for roi in read_rois(source)] == [name]


@pytest.mark.parametrize(("name", "values"), [("CSF", {1: 0, 2: 1}), ("vessel wall T1-label", {3: 0})])
def test_a_name_that_contradicts_the_labels_is_refused(tmp_path, name, values):
    write_volume(labelled(values), tmp_path / f"{name}.nrrd")
    with pytest.raises(InputError, match=r"is named for the .* but its labels mean"):
        read_rois(tmp_path)


@pytest.mark.parametrize("stored", [np.uint8, np.int16])
def test_labels_saved_under_a_slope_are_whole_numbers(tmp_path, stored):
    labels = labelled({1: 0, 2: 1, 4: 2}, np.float32)
    affine = np.diag([*RAS, 1]) @ SCAN.index_to_world
    nibabel.save(nibabel.Nifti1Image(labels.voxels.T, affine, dtype=stored), tmp_path / "labels.nii")
    assert means(tmp_path / "labels.nii") == pytest.approx(means(labels))


@pytest.mark.parametrize("scale", [1, 255])
@pytest.mark.parametrize("where", [CSF, np.s_[:, 3:17, 3:25]])
def test_an_interpolated_mask_in_a_folder_is_not_passed_over(tmp_path, where, scale):
    blurred = ndimage.gaussian_filter(labelled({scale: where}, np.float32).voxels, 0.6)
    write_volume(SCAN.with_voxels(blurred), tmp_path / "CSF.nrrd")
    write_volume(labelled({1: 0}), tmp_path / "wall.nrrd")
    with pytest.raises(InputError, match=r"CSF.nrrd is not a label map.*nearest neighbour"):
        read_rois(tmp_path)


@pytest.mark.parametrize("ras", [False, True])
def test_a_point_list_in_the_older_format_gives_the_same_squares(slicer, scene, tmp_path, ras):
    node = markup(scene, "Fiducial", "squares, left", LOOP)
    storage = scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialStorageNode")
    storage.SetCoordinateSystem(storage.CoordinateSystemRAS if ras else storage.CoordinateSystemLPS)
    storage.SetFileName(str(tmp_path / "squares.fcsv"))
    assert storage.WriteData(node)
    for source in (tmp_path, tmp_path / "squares.fcsv"):
        squares = read_rois(source)
        assert np.allclose([square.centre for square in squares], LOOP)
        assert squares[0].name == "squares, left-1"


def test_an_empty_label_map_says_so_in_its_row():
    assert "empty" in measure_rois(SCAN, read_rois(labelled({})))[0].note


@pytest.mark.parametrize("voxels", [SCAN.voxels, SCAN.voxels.astype(np.uint8), np.full((2, 2, 2), np.nan)])
def test_a_scan_is_not_taken_for_a_label_map(voxels):
    with pytest.raises(InputError, match="not a label map"):
        read_rois(SCAN.with_voxels(voxels))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mrk.json", '{"markups": [{"type": "Clo', "damaged"),
        ("a.mrk.json", "[1]", "damaged"),
        ("a.mrk.json", '{"markups": []}', "no ROI"),
        ("a.mrk.json", '{"markups": [{"type": "Line", "coordinateUnits": "um"}]}', "'um'"),
        ("a.mrk.json", '{"markups": [{"type": "Line", "controlPoints": [{"position": [1, 2]}]}]}', "damaged"),
        (
            "a.mrk.json",
            '{"markups": [{"type": "Line", "controlPoints": [{"positionStatus": "set"}]}]}',
            "damaged",
        ),
        ("a.seg.nrrd", "NRRD0004\ntype: uchar\n", "damaged"),
        ("a.fcsv", "#", "no ROI"),
        ("a.fcsv", "# CoordinateSystem = 2\n1,1,2,3", "coordinate system '2'"),
        ("a.fcsv", "1;2;3;4", "damaged"),
        ("a.roi", "#", "save the ROIs in one of these"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_rois(tmp_path / name)
