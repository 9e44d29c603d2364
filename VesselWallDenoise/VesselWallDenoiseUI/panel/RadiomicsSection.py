"""Step 5: squares, and the concordance of their radiomic features with the reference's."""

from collections.abc import Callable
from functools import partial

import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError

from ..jobs import packages
from ..logic.Display import display
from ..scene import rois, views
from ..scene.ParameterNode import Parameter
from ..scene.PointPlacer import Click
from ..scene.tags import Kind, scanOf
from ..scene.volumes import Node
from . import widgets
from .ConcordanceView import ConcordanceView
from .fileDialogs import askForFile, writeCsv
from .Section import PanelContext, Section

DROP, TILE = "drop squares", "tile a region"


class RadiomicsSection(Section):
    def __init__(self, context: PanelContext, radiomicsModel: Callable[[], str | None]) -> None:
        super().__init__(context)
        self._radiomicsModel = radiomicsModel
        self.proposeButton = self.button(
            _("Propose"), _("Find squares in uniform parenchyma."), self._propose
        )
        dropTip = _("Each click in a slice view drops a square of 40 x 40 voxels. Right-click to finish.")
        tileTip = _("Draw a region, and right-click. It is filled with squares.")
        self.tools = {
            DROP: self.button(_("Drop"), dropTip, self._drop, checkable=True),
            TILE: self.button(_("Tile region"), tileTip, self._drawRegion, checkable=True),
        }
        self.clearButton = self.button(
            _("Clear"), _("Delete all squares."), lambda: self.logic.clearSquares(self.scan)
        )
        self.squaresLabel = widgets.label()
        self.addResultBox = widgets.checkBox(
            _("First add a result of the Radiomics model"),
            _("A Reading result is smoother than a long scan, so its texture agrees less with one."),
            lambda _isChecked: None,
        )
        self.addResultBox.checked = True
        self.computeButton = self.mainButton(
            _("Compute CCC"), _("465 PyRadiomics features in each square of each volume."), self._compute
        )
        self.installButton = self.button(
            _("Install the SlicerRadiomics extension…"), _("It brings PyRadiomics."), self._install
        )
        self.installButton.visible = False
        self.featuresButton = self.button(
            _("Export features of my ROIs…"),
            _("Every feature of each ROI and each segment of step 3, such as a plaque, in every volume."),
            self._exportFeatures,
        )
        self.view = ConcordanceView(self)
        self.widget = widgets.fold(
            _("5. Radiomics"),
            widgets.row(_("Squares:"), self.proposeButton, *self.tools.values(), self.clearButton),
            self.squaresLabel,
            self.addResultBox,
            self.computeButton,
            self.status.widget,
            self.installButton,
            self.view.widget,
            self.featuresButton,
        )

    def refresh(self) -> None:
        workspace = self.workspace
        self.showTools(self.tools)
        for each in (self.proposeButton, self.clearButton, self.computeButton, self.featuresButton):
            each.enabled = self.canStart
        self.addResultBox.visible = self._missingModel() is not None
        record = None
        try:
            widgets.say(self.squaresLabel, self._aboutSquares())
            record = workspace.concordance if workspace else None
        finally:  # no old number may stay on show
            wasComputed = bool(workspace and workspace.parameters.has(Parameter.CONCORDANCE))
            self.view.show(record, isStale=wasComputed and record is None)

    def close(self) -> None:
        super().close()
        self.view.close()

    def _aboutSquares(self) -> str:
        workspace = self.workspace
        if not (workspace and (count := len(workspace.squares.places()))):
            return _("No squares yet. Compute CCC will propose some.")
        width, height = workspace.squares.sidesInMm()
        text = _("Squares: {count}, each 40 x 40 voxels or {width:.1f} x {height:.1f} mm.")
        return text.format(count=count, width=width, height=height)

    def _missingModel(self) -> str | None:
        """The model for radiomics, unless the scan already has a result that suits it."""
        workspace = self.workspace
        isMissing = workspace and not any(result.suitsRadiomics for result in workspace.results)
        return self._radiomicsModel() if isMissing else None

    def _propose(self) -> None:
        def show(points: Node) -> str:
            if scanOf(points) is self.scan:
                display.showPlanes()
                views.lookAt(rois.definedPoints(points)[points.GetNumberOfControlPoints() // 2])
            return _("They were chosen by brightness and uniformity. Scroll through them.")

        self.status.follow(self.logic.proposeSquares(self.scan), show)

    def _drop(self) -> None:
        def drop(click: Click) -> None:
            self.logic.addSquare(self.scan, click.worldRas, click.normal)

        if self.toggleTool(DROP):
            self.placer.pick(DROP, self.scan, self.status.action(drop), repeatedly=True)

    def _drawRegion(self) -> None:
        if self.toggleTool(TILE):
            curve = rois.addMarkup(rois.CURVE, "Region", Kind.REGION, self.scan)
            tile = self.status.action(lambda drawn: self.logic.tileRegion(self.scan, drawn))
            self.placer.draw(TILE, curve, onFinished=tile)

    def _compute(self) -> None:
        scan, model = self.scan, self._missingModel()
        self.placer.stop()
        hasPyRadiomics = packages.isInstalled("radiomics")
        self.installButton.visible = not hasPyRadiomics

        def computeWith(result: Node) -> None:
            display.showIfChosen(result)
            self.status.follow(self.logic.concordance(scan), scan=scan)

        if model and self.addResultBox.checked and hasPyRadiomics:
            self.status.follow(self.logic.denoise(scan, model), computeWith)
        else:
            self.status.follow(self.logic.concordance(scan))

    def _exportFeatures(self) -> None:
        """The job starts first, so that a refusal comes before the question."""
        self.installButton.visible = not packages.isInstalled("radiomics")
        job = self.logic.features(self.scan)
        if chosen := askForFile(self, _("Export the features"), "features.csv", "CSV"):
            self.status.follow(job, partial(writeCsv, self, chosen))
        else:
            job.cancel()

    def _install(self) -> None:
        """Slicer asks first, and offers the restart."""
        if slicer.app.extensionsManagerModel().installExtensionFromServer("SlicerRadiomics"):
            self.status.say(_("Restart Slicer, then click Compute CCC."))
        else:
            raise InputError(
                _("SlicerRadiomics was not installed. It needs a network, and may not exist for macOS.")
            )
