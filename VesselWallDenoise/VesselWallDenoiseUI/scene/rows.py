"""What each row of the module's views shows of a scan."""

from slicer.i18n import tr as _

from . import standIns
from .ComparisonViews import Rows
from .Contrast import Contrast
from .ParameterNode import Parameter, ParameterNode
from .tags import Kind, kindOf, nodeOfKind, sourceOf, taggedNodes
from .volumes import Node
from .Workspace import Workspace


def rowsOf(workspace: Workspace) -> Rows:
    """This also adds and removes the stand-ins that the rows need."""
    scan, result, contrast = workspace.scan, workspace.result, Contrast(workspace)
    rows = {_("Original"): scan}
    if result:
        rows[_("Denoised")] = result.node
    alignment = workspace.alignment if ParameterNode().get(Parameter.SHOW_REFERENCE) else None
    reference = standIns.update(Kind.ALIGNED_REFERENCE, scan, workspace.reference, alignment)
    before = workspace.shownPair[-1]
    alignment = contrast.alignment if contrast.isShown else None
    after = standIns.update(Kind.ALIGNED_POST, scan, alignment and contrast.after(before), alignment)
    if maps := workspace.noiseMaps:
        return dict(zip(rows, maps, strict=True))
    if result and result.removedNoise:
        rows = {_("Original"): scan, _("Removed noise"): result.removedNoise}
    elif alignment:  # a row stays empty until its volume is ready
        return {_("Before"): before, _("After"): after, _("Subtraction"): contrast.subtraction}
    return rows | ({_("Reference"): reference} if reference else {})


def windowGroupsOf(workspace: Workspace) -> list[dict[Node, float]]:
    """The volumes that keep one window, each with its gain."""
    scan, contrast = workspace.scan, Contrast(workspace)
    images = dict.fromkeys([scan, *(result.node for result in workspace.results)], 1.0)
    if (reference := nodeOfKind(Kind.ALIGNED_REFERENCE, scan)) and (alignment := workspace.alignment):
        images[reference] = alignment.gain
    if (after := nodeOfKind(Kind.ALIGNED_POST, scan)) and (alignment := contrast.alignment):
        images[after] = alignment.gain
    groups = [images, dict.fromkeys(workspace.noiseMaps, 1.0)]
    for node in taggedNodes(Kind.STRAIGHTENED):
        source = sourceOf(node)
        if not any(source in group for group in groups):
            groups.append({source: 1.0})
        group = next(group for group in groups if source in group)
        group[node] = group[source]
    return groups


def contoursFor(volume: Node, workspace: Workspace) -> str:
    """The name of the measured volume whose contours a row shows. Any other row shows the result's."""
    if volume and kindOf(volume) == Kind.ALIGNED_REFERENCE:
        return workspace.nameOf(workspace.reference)
    isOriginal = volume and workspace.scan in (volume, kindOf(volume) == Kind.NOISE_MAP and sourceOf(volume))
    return workspace.nameOf(workspace.scan if isOriginal else workspace.shownPair[-1])
