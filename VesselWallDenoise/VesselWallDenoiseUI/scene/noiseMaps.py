"""Noise maps as volumes, in place of the images that they were made from."""

import slicer
from slicer.i18n import tr as _

from VesselWallDenoiseLib.volume import Volume

from . import views, volumes
from .stored import kindOf, nodesOfKind, tag
from .volumes import Node


def areShown() -> bool:
    shown = views.shownIn(views.LEFT)
    return shown is not None and kindOf(shown) == "NoiseMap"


def replace(sources: dict[str, Node], maps: list[Volume]) -> None:
    """Show new maps of the named volumes, all in the first one's window, and delete their earlier ones."""
    top = volumes.highValue(maps[0].voxels)
    for view, (name, source), noise in zip((views.LEFT, views.RIGHT), sources.items(), maps, strict=False):
        for earlier in nodesOfKind("NoiseMap", source):
            slicer.mrmlScene.RemoveNode(earlier)
        node = volumes.addVolume(noise, _("Noise map ({name})").format(name=name), beside=source)
        node.GetDisplayNode().SetWindowLevelMinMax(0, top)
        tag(node, "NoiseMap", source)
        views.show(view, node)
