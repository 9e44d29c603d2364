"""Step 4: squares, and the concordance of their radiomic features with the reference's."""

import numpy as np
import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError
from VesselWallDenoiseLib.measure import RadiomicsResult, radiomics_record, tile_region
from VesselWallDenoiseLib.rois import SquareRoi
from VesselWallDenoiseLib.worker import tasks
from VesselWallDenoiseLib.worker.job import Request

from ..jobs import packages
from ..scene import rois, views, volumes
from ..scene.Placing import Click
from ..scene.Settings import Basis
from ..scene.Squares import Squares
from ..scene.volumes import Node
from ..scene.Workspace import Workspace
from . import widgets
from .ConcordanceView import ConcordanceView
from .Section import Section

DROP, TILE = "drop squares", "tile a region"
STORED_AS = "Concordance"


class RadiomicsSection(Section):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._outlined: Basis | None = None
        self.proposeButton = self.button(
            _("Propose"), _("Find squares in uniform parenchyma."), self._propose
        )
        dropTip = _("Each click in a slice view drops a square of 40 x 40 voxels. Right-click to finish.")
        tileTip = _("Draw a region, and right-click. It is filled with squares.")
        self.tools = {
            DROP: self.button(_("Drop"), dropTip, self._drop, checkable=True),
            TILE: self.button(_("Tile region"), tileTip, self._drawRegion, checkable=True),
        }
        self.clearButton = self.button(_("Clear"), _("Delete all squares."), lambda: self._squares.clear())
        self.squaresLabel = widgets.label()
        self.computeButton = self.mainButton(
            _("Compute CCC"), _("465 PyRadiomics features in each square of each volume."), self._compute
        )
        self.installButton = self.button(
            _("Install the SlicerRadiomics extension…"), _("It brings PyRadiomics."), self._install
        )
        self.installButton.visible = False
        self.view = ConcordanceView(self)
        self.widget = widgets.fold(
            _("4. Radiomics"),
            widgets.row(_("Squares:"), self.proposeButton, *self.tools.values(), self.clearButton),
            self.squaresLabel,
            self.computeButton,
            self.activity.widget,
            self.installButton,
            self.view.widget,
        )

    @property
    def _squares(self) -> Squares:
        return Squares(self.workspace.scan)

    def refresh(self) -> None:
        workspace = self.workspace
        self.showTools(self.tools)
        for each in (self.proposeButton, self.clearButton, self.computeButton):
            each.enabled = workspace.scan is not None and not self.activity.isBusy
        record, isStale = None, False
        try:
            self._showSquares()
            if workspace.scan and workspace.settings.has(STORED_AS):
                record = workspace.settings.recall(STORED_AS, self._basis())
                isStale = record is None
        finally:
            self.view.show(record, isStale=isStale)

    def close(self) -> None:
        super().close()
        self.view.close()

    def _basis(self) -> Basis:
        return self.workspace.comparisonBasis().including(self._squares.places())

    def _showSquares(self) -> None:
        scan = self.workspace.scan
        places = self._squares.places() if scan else np.empty(0)
        if not len(places):
            widgets.say(self.squaresLabel, _("No squares yet. Compute CCC will propose some."))
            if scan:
                self._squares.clear()
            return
        basis = self.workspace.basisOf([scan]).including(places)
        if not (self._squares.outlines and self._outlined and self._outlined.matches(basis)):
            width, height = self._squares.drawOutlines()
            self._outlined = basis
            text = _("Squares: {count}, each 40 x 40 voxels or {width:.1f} x {height:.1f} mm.")
            widgets.say(self.squaresLabel, text.format(count=len(places), width=width, height=height))

    def _propose(self) -> None:
        squares = self._squares

        def show(proposed: list[SquareRoi]) -> None:
            squares.add(proposed)
            self.activity.say(_("They were chosen by brightness and uniformity. Scroll through them."))
            views.lookAt(squares.places()[len(proposed) // 2, 0])

        if len(squares.places()):
            raise InputError(
                _("There are squares already, and new ones might overlap them. Click Clear first.")
            )
        scans = list(self.workspace.wholeScans().values())
        grids = [scans[0], scans[-1]] if self.workspace.reference else scans[:1]  # results add no other grid
        request = Request(tasks.propose_squares, {"scans": grids})
        self.activity.run(_("Looking for uniform tissue…"), request, show, [squares.scan])

    def _drop(self) -> None:
        def drop(click: Click) -> None:
            self._squares.add([SquareRoi("square", *click.inFrame(volumes.frameOf(self.workspace.scan)))])

        if self.takeTool(DROP):
            self.workspace.placing.pick(
                DROP, self.workspace.scan, self.activity.action(drop), repeatedly=True
            )

    def _drawRegion(self) -> None:
        def tile(curve: Node) -> None:
            frame = volumes.frameOf(self.workspace.scan)
            self._squares.add(
                tile_region(volumes.volumeIn(frame, self.workspace.scan), rois.readCurve(curve, frame))
            )

        if self.takeTool(TILE):
            curve = rois.addMarkup(rois.CURVE, "Region", "Region", self.workspace.scan)
            self.workspace.placing.draw(TILE, curve, useUp=self.activity.action(tile))

    def _compute(self) -> None:
        workspace, squares = self.workspace, self._squares
        self.installButton.visible = not packages.isInstalled("radiomics")
        if not packages.isInstalled("radiomics"):
            raise InputError(_("CCC needs PyRadiomics, which comes with the SlicerRadiomics extension."))
        workspace.placing.stop()
        images = workspace.wholeScans()
        against = list(images)[-1 if workspace.reference else 0]
        reference = images.pop(against)
        if not images:
            raise InputError(_("There is nothing to compare. Click Denoise, or choose a reference."))
        settings, volumesBasis, places = workspace.settings, workspace.comparisonBasis(), squares.places()
        againstOriginal = workspace.reference is None

        def keep(result: RadiomicsResult) -> None:
            used = places
            if not len(places):
                squares.add(result.squares)
                used = squares.places()[-len(result.squares) :]
            record = radiomics_record(result) | {"against_original": againstOriginal}
            settings.remember(STORED_AS, record, volumesBasis.including(used))

        arguments = {"images": images, "reference": reference, "reference_name": against}
        request = Request(tasks.concordance, arguments | {"rois": squares.read() or None})
        self.activity.run(_("Computing features…"), request, keep, list(workspace.named().values()))

    def _install(self) -> None:
        """Slicer asks first, and offers the restart."""
        if slicer.app.extensionsManagerModel().installExtensionFromServer("SlicerRadiomics"):
            self.activity.say(_("Restart Slicer, then click Compute CCC."))
        else:
            raise InputError(
                _("SlicerRadiomics was not installed. It needs a network, and may not exist for macOS.")
            )
