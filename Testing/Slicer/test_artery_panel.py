"""Following an artery in the panel: two clicks, its figures and views, corrections, and contrast."""

import csv

import numpy as np
import pytest
from scipy import ndimage

from Testing.tubes import diseased, scan_of, segment
from VesselWallDenoiseLib import VesselWallDenoiseError, Volume, write_volume
from VesselWallDenoiseLib.measure import Table
from VesselWallDenoiseLib.measure.artery import measure_artery

slicer = pytest.importorskip("slicer")

from Testing.Slicer.rig.user import circle  # noqa: E402

AXIS = segment((0, 0, -20), (0, 0, 20))
ENDS = np.array([(0, 0, -11.0), (0, 0, 11.0)])
TO_LPS = np.array([-1, -1, 1])


@pytest.fixture(scope="module")
def before():
    """A stenosis of 50% at the origin, with its plaque on the patient's left."""
    return scan_of(diseased(AXIS), noise=0.06)


@pytest.fixture
def scan(user, before, tmp_path):
    write_volume(before, tmp_path / "before.nrrd")
    return user.load(tmp_path / "before.nrrd")


@pytest.fixture
def result(user, scan, before):
    return user.add_result(scan, ndimage.gaussian_filter(before.voxels, 0.5))


@pytest.fixture
def artery(user, logic, scan):
    """Without the search, which needs a worker."""
    curve = logic.followArtery(scan, np.linspace(*ENDS, 12), "BA", follow=False).wait()
    logic.showArtery(curve)
    user.wait()
    return curve


@pytest.fixture
def after(user, scan, tmp_path):
    """The plaque is 80% brighter, the head has moved by 1.5 mm, and the gain is 1.7."""
    moved = np.eye(4)
    moved[:3, 3] = 1.2, -0.5, 0.8
    post = scan_of(diseased(AXIS, enhancement=0.8), noise=0.06, seed=1, moved=moved)
    write_volume(post.with_voxels(1.7 * post.voxels), tmp_path / "after.nrrd")
    return user.load(tmp_path / "after.nrrd")


def figures(user, table=None):
    rows = user.table(table or user.panel.artery.table)[1:]
    return {
        caption: [None if cell == "\N{EN DASH}" else float(cell) for cell in cells]
        for caption, *cells in rows
    }


def here(user):
    return figures(user, user.panel.artery.crossSection.table)


def go_to(user, distance):
    user.reach(user.panel.artery.crossSection.slider).box.setValue(distance)
    user.wait()


def centre_of(view):
    return slicer.util.arrayFromVTKMatrix(view.node.GetSliceToRAS())[:3, 3]


def click_ends(user, application, ends):
    user.click(user.panel.artery.tools["follow from two clicks"])
    for end in ends:
        application.upper.look_at(end, 24)
        application.upper.click(end)
        user.wait()


def test_two_clicks_give_the_librarys_figures_and_open_at_the_stenosis(
    user, application, scan, result, before
):
    click_ends(user, application, [(0, 4, -11), ENDS[1]])
    assert user.panel.artery.status.hasFailed
    assert not user.table(user.panel.artery.table)

    click_ends(user, application, ENDS)

    curve = application.scene.GetFirstNodeByName("MCA")
    path = slicer.util.arrayFromMarkupsControlPoints(curve) * TO_LPS
    assert np.abs(path[:, :2]).max() < 0.25
    assert figures(user)["Stenosis (%)"] == pytest.approx([50, 50], abs=6)
    expected = measure_artery(before, ENDS).summary[0]
    assert figures(user)["Max. wall (mm)"][0] == pytest.approx(expected.max_thickness_mm, abs=0.03)
    assert user.panel.placer.tool is None
    across, _, along, along_result = application.on_screen
    assert [view.volume for view in application.on_screen[:2]] == [scan, result]
    assert centre_of(across) == pytest.approx((0, 0, 0), abs=1.1)
    assert (across.picture() == (255, 191, 26)).all(axis=-1).sum() > 100, "no outer contour is drawn"
    # The plaque is above the lumen, half way along. The wall below it is thin.
    pixels = round(2 / along.node.GetFieldOfView()[1] * 480)
    above, lumen, below = along_result.picture()[[240 - pixels, 240, 240 + pixels + 10], 250, 0]
    assert above > 2 * max(lumen, below)


def test_the_plot_the_slider_the_wheel_and_the_table_go_to_a_section(user, application, result, artery):
    controls, across = user.panel.artery.crossSection, application.upper
    plot = user.reach(controls.plot.widget)
    plot.click_at(3.1)
    user.wait()
    assert centre_of(across) == pytest.approx((0, 0, -8))
    assert here(user)["Lumen (mm)"] == pytest.approx([3, 3], abs=0.2)
    x, lumen, _colour = plot.lines()["Original"]
    assert (x[-1], np.nanmin(lumen)) == pytest.approx((22, figures(user)["Narrowest (mm)"][0]), abs=0.01)
    assert list(plot.lines()[4][0]) == [0, 22, 3, 3, 3]

    go_to(user, 5)
    assert centre_of(application.lower) == pytest.approx((0, 0, -6))
    for event, distance in [("Forward", 5.5), ("Backward", 5), ("Backward", 4.5)]:
        across.scroll(event)
        user.wait()
        assert abs(controls.slider.value - 5) == abs(distance - 5)
    assert centre_of(across)[2] == pytest.approx(controls.slider.value - 11)
    user.click_row(user.panel.artery.table, 0)
    assert here(user)["Lumen (mm)"][1] == figures(user)["Narrowest (mm)"][1]

    narrowest = centre_of(across)[2]
    application.select_module("Data")
    assert application.upper.node.GetOrientation() == "Axial" and application.upper is not across
    application.select_module("VesselWallDenoise")
    assert application.upper is across
    user.click(user.panel.artery.showButton)
    assert [view.node.GetLayoutName() for view in application.on_screen] == ["WallAxial1", "WallAxial2"]
    assert centre_of(application.upper)[2] == pytest.approx(narrowest, abs=0.3)
    assert application.scene.GetNumberOfNodesByClass("vtkMRMLScalarVolumeNode") == 2


def test_edits_change_the_figures_and_survive_a_saved_scene(user, application, result, artery, tmp_path):
    controls, found = user.panel.artery.crossSection, figures(user)
    go_to(user, 2)
    area = here(user)["Outer (mm²)"]
    user.click(controls.correctButtons["outer"])
    handle = np.array(
        application.scene.GetFirstNodeByName("BA outer contour").GetNthControlPointPositionWorld(0)
    )
    application.lower.drag(handle, handle * (1.5, 1.5, 1))
    user.wait()
    assert here(user)["Outer (mm²)"][0] == here(user)["Outer (mm²)"][1] > area[1] + 1
    assert "Corrected by hand" in user.reads()

    user.click_row(user.panel.artery.table, 0)
    user.click(controls.leaveOutBox)
    assert here(user)["Lumen (mm)"] == [None, None]
    assert figures(user)["Narrowest (mm)"][1] > found["Narrowest (mm)"][1]
    go_to(user, 14)
    user.click(controls.referenceBox)
    edited = figures(user)
    assert edited["Healthy (mm)"][1] < found["Healthy (mm)"][1] - 0.3

    user.reopen_scene(tmp_path / "scene.mrb")

    controls = user.panel.artery.crossSection
    assert figures(user) == edited
    assert centre_of(application.upper) == pytest.approx((0, 0, 3), abs=0.01)
    user.click(controls.referenceBox)
    go_to(user, 2)
    user.click(controls.resetButton)
    assert here(user)["Outer (mm²)"] == area
    assert figures(user)["Healthy (mm)"] == pytest.approx(found["Healthy (mm)"], abs=0.1)
    user.click(user.panel.artery.deleteButton)
    assert not application.scene.GetNumberOfNodesByClass("vtkMRMLMarkupsNode")


def test_the_figures_follow_the_curve_the_strength_and_a_transform(
    user, application, logic, scan, result, artery
):
    artery.RemoveNthControlPoint(0)
    user.wait()
    assert user.panel.artery.crossSection.slider.maximum == 20
    logic.leaveOut(artery, 9)
    user.slide(0)
    assert all(original == other for original, other in figures(user).values())

    earlier, turn = figures(user), application.scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    matrix = np.array([[0, 0, 1, 30], [0, 1, 0, 5], [-1, 0, 0, 0], [0, 0, 0, 1.0]])
    turn.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(matrix))
    for node in list(application.scene.GetNodes()):
        if node in (scan, result) or (node.IsA("vtkMRMLMarkupsNode") and node.GetSaveWithScene()):
            node.SetAndObserveTransformNodeID(turn.GetID())
    go_to(user, 9)
    assert figures(user)["Stenosis (%)"] == pytest.approx(earlier["Stenosis (%)"], abs=1)
    assert centre_of(application.upper) == pytest.approx((30, 5, 0), abs=0.01)
    assert "Left out" in user.reads()

    while artery.GetNumberOfControlPoints() > 1:
        artery.RemoveNthControlPoint(0)
    user.wait()
    assert "needs two points" in user.reads()
    assert "WallAxial1" in [view.node.GetLayoutName() for view in application.on_screen]


def test_another_patient_shows_nothing_of_the_artery(user, application, scan, artery, after):
    assert user.scan is after
    assert [view.volume for view in application.on_screen] == [after]
    assert not artery.GetDisplayVisibility()
    assert not user.panel.artery.table.widget.visible
    user.choose(user.panel.scans.scanSelector, scan)
    assert figures(user)["Stenosis (%)"] == pytest.approx([50], abs=6)
    application.scene.RemoveNode(scan)
    user.wait()
    assert not user.panel.artery.table.widget.visible
    assert application.scene.GetNumberOfNodesByClass("vtkMRMLScalarVolumeNode") == 1


def test_an_artery_that_is_found_after_a_change_of_patient_stays_out_of_the_views(
    user, application, logic, scan, after
):
    artery = logic.followArtery(scan, ENDS, follow=False).wait()
    user.wait()
    assert user.scan is after
    assert not artery.GetDisplayVisibility()
    with pytest.raises(VesselWallDenoiseError, match="two points"):
        logic.followArtery(scan, ENDS[:1])
    with pytest.raises(VesselWallDenoiseError, match="from 0 to 22"):
        logic.leaveOut(artery, 30)


def test_an_open_curve_is_followed_and_left_as_it_was(user, application, scan):
    curve = application.scene.AddNewNodeByClass("vtkMRMLMarkupsCurveNode", "mine")
    drawn = np.array([ENDS[0], (0.3, 0, -6), (0, 0.4, 6), ENDS[1]])
    slicer.util.updateMarkupsControlPointsFromArray(curve, drawn)
    user.click(user.panel.artery.asDrawnBox)
    user.choose(user.panel.artery.curveSelector, curve)
    assert figures(user)["Stenosis (%)"] == pytest.approx([50], abs=6)
    assert np.array_equal(slicer.util.arrayFromMarkupsControlPoints(curve), drawn)
    user.click(user.panel.artery.centreButton)
    centred = slicer.util.arrayFromMarkupsControlPoints(application.scene.GetFirstNodeByName("MCA"))
    assert np.abs(centred[:, :2]).max() < 0.2


def test_a_scan_after_contrast_is_denoised_alike_and_gives_enhancement(
    user, application, logic, scan, artery, after, tmp_path
):
    section = user.panel.contrast
    user.choose(section.postSelector, after)  # loading it had made it the scan
    assert user.scan is scan
    user.click(user.panel.denoise.denoiseButton)
    assert figures(user)["Enhancement"] == pytest.approx([0.8, 0.8], abs=0.1)
    user.slide(40)
    (twin,) = logic.workspace(after).results
    assert twin.strength == 0.4
    assert figures(user)["Enhancement"] == pytest.approx([0.8, 0.8], abs=0.1)

    user.click(section.showButton)
    difference = slicer.util.arrayFromVolume(application.on_screen[2].volume)
    assert np.median(difference) == pytest.approx(0, abs=3)
    assert np.percentile(difference[30:34], 99) == pytest.approx(80, abs=15)
    user.click(section.tools["Stalk"])
    application.upper.look_at((0, 9, 0), 24)
    application.upper.draw(circle((0, 9, 0), 1.5))
    user.wait()
    assert figures(user)["Ratio to stalk"] == pytest.approx([1.8, 1.8], abs=0.3)

    earlier = figures(user)
    user.reopen_scene(tmp_path / "scene.mrb")
    assert figures(user) == earlier
    assert application.on_screen[2].volume.GetName() == "Subtraction of before"
    user.click(user.panel.artery.sectionsButton, answers=[tmp_path / "sections"])
    rows = list(csv.DictReader((tmp_path / "sections.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 2 * 45
    assert rows[-1]["model"].startswith("self-supervised@")
    assert float(rows[-1]["enhancement_ratio"]) == pytest.approx(0, abs=0.1)
    user.click(user.panel.contrast.showButton)
    user.click(user.panel.denoise.result.deleteButton)
    assert application.scene.GetNumberOfNodesByClass("vtkMRMLScalarVolumeNode") == 2


def test_a_result_of_unknown_weights_gets_no_enhancement_and_another_head_is_refused(
    user, logic, scan, result, artery, after, before, tmp_path
):
    user.choose(user.panel.contrast.postSelector, after)
    assert figures(user)["Enhancement"] == [pytest.approx(0.8, abs=0.1), None]
    assert "cannot be denoised alike" in user.reads()
    user.click(user.panel.artery.sameBox)
    assert len(set(figures(user)["Max. wall (mm)"])) == len(set(figures(user)["Narrowest (mm)"])) == 1
    user.click(user.panel.contrast.tools["NormalisingRoi"])
    user.application.upper.look_at((0, 0, 0), 12)
    user.application.upper.draw(circle((-1.9, 0, 0), 0.7))  # in the plaque, which then cannot enhance
    user.wait()
    assert figures(user)["Enhancement"][0] == pytest.approx(0, abs=0.15)
    assert "normalising ROI itself changes" in user.reads()

    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(100, 400, before.voxels.shape), 2)
    write_volume(Volume(np.abs(noise), before.spacing, before.origin), tmp_path / "other.nrrd")
    user.choose(user.panel.contrast.postSelector, user.load(tmp_path / "other.nrrd"))
    assert "This scan is not used" in user.reads()
    assert "Enhancement" not in figures(user)
    with pytest.raises(VesselWallDenoiseError, match="separate scan"):
        logic.setPostContrast(scan, result)


def test_the_report_is_drawn_outside_slicer_and_names_no_scan(user, artery, tmp_path):
    user.click(user.panel.artery.reportButton, answers=[tmp_path / "page"])
    page = (tmp_path / "page.html").read_text("utf-8")
    assert f">{figures(user)['Stenosis (%)'][0]:.0f}<" in page
    assert "before" not in page


def test_a_note_that_volumes_share_is_said_once(application):
    from VesselWallDenoiseUI.panel.arteryRows import notesOf

    notes = {"a": "It is 0.5 mm. 3 are thin.", "b": "It is 0.5 mm. 4 are thin.", "c": "It is 0.5 mm."}
    table = Table.of({"volume": name, "note": note} for name, note in notes.items())
    assert notesOf(table, {"a": "A"}).splitlines() == [
        "⚠ It is 0.5 mm.",
        "⚠ A: 3 are thin.",
        "⚠ b: 4 are thin.",
    ]
