"""Segments as ROIs."""

from collections.abc import Callable

from slicer.i18n import tr as _

from VesselWallDenoiseLib.rois import Tissue

from ..scene import rois
from ..scene.volumes import Node
from . import widgets
from .Section import Section


class SegmentControls:
    def __init__(
        self, section: Section, tissues: dict[Tissue, str], nameFor: Callable[[Tissue], str]
    ) -> None:
        self._workspace, self._tissues, self._nameFor = section.workspace, list(tissues), nameFor
        self.selector = widgets.nodeSelector(
            "vtkMRMLSegmentationNode",
            _("Made in the Segment Editor, or loaded from a file."),
            section.activity.action(self._choose),
            none=_("None"),
        )
        self.segmentBox = widgets.comboBox(_("The segment to rename."))
        self.tissueBox = widgets.comboBox(
            _("What it is. A wall or a lumen takes the artery's name from above.")
        )
        self.tissueBox.addItems(list(tissues.values()))
        self.renameButton = section.button(_("Rename"), _("Name it so that it is measured."), self._rename)
        self.widget = widgets.fold(
            _("Use segments"),
            widgets.form((_("Segmentation:"), self.selector)),
            widgets.label(_("A segment is measured if its name holds wall, lumen, CSF or parenchyma.")),
            widgets.row(self.segmentBox, _("is"), self.tissueBox, self.renameButton),
        )

    def refresh(self) -> None:
        widgets.select(self.selector, self._workspace.segmentation)
        self.selector.enabled = self._workspace.scan is not None
        names = list(rois.segmentsOf(self._workspace.segmentation).values())
        widgets.offer(self.segmentBox, names, min(max(self.segmentBox.currentIndex, 0), len(names) - 1))
        self.renameButton.enabled = bool(names)

    def _choose(self, segmentation: Node) -> None:
        self._workspace.settings.setNode("Segmentation", segmentation)

    def _rename(self) -> None:
        segment = self._workspace.segmentation.GetSegmentation().GetNthSegment(self.segmentBox.currentIndex)
        segment.SetName(self._nameFor(self._tissues[self.tissueBox.currentIndex]))
