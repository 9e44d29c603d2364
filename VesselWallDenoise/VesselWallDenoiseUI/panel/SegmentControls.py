"""Segments as ROIs."""

from collections.abc import Callable

from slicer.i18n import tr as _

from VesselWallDenoiseLib.rois import Tissue

from ..scene import rois
from . import widgets
from .Section import Section


class SegmentControls:
    def __init__(self, section: Section, tissues: dict[Tissue, str], artery: Callable[[], str]) -> None:
        self._section, self._tissues, self._artery = section, list(tissues), artery
        self.selector = widgets.nodeSelector(
            "vtkMRMLSegmentationNode",
            _("Made in the Segment Editor, or loaded from a file."),
            section.status.action(lambda node: section.logic.setSegmentation(section.scan, node)),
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
        workspace = self._section.workspace
        segmentation = workspace and workspace.segmentation
        widgets.select(self.selector, segmentation)
        self.selector.enabled = workspace is not None
        names = list(rois.segmentsOf(segmentation).values())
        widgets.offer(self.segmentBox, names, min(max(self.segmentBox.currentIndex, 0), len(names) - 1))
        self.renameButton.enabled = bool(names)

    def _rename(self) -> None:
        section, tissue = self._section, self._tissues[self.tissueBox.currentIndex]
        section.logic.nameSegment(section.scan, self.segmentBox.currentIndex, tissue, self._artery())
