"""One step of the panel."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..logic import VesselWallDenoiseLogic, measuring
from ..logic.Display import display
from ..scene.PointPlacer import PointPlacer
from ..scene.volumes import Node
from ..scene.Workspace import Workspace
from . import widgets
from .StatusArea import StatusArea
from .widgets import Widget

LAYOUT_MILLISECONDS = 100


@dataclass(frozen=True)
class PanelContext:
    """What the sections of one panel share."""

    logic: VesselWallDenoiseLogic
    placer: PointPlacer
    onChange: Callable[[], None]


class Section:
    """Its widgets hold no state of their own: actions call the logic, and `refresh` reads the scene."""

    widget: Widget

    def __init__(self, context: PanelContext) -> None:
        self.logic, self.placer = context.logic, context.placer
        self.status = StatusArea(context.onChange)
        self._toReveal: tuple[Widget, ...] = ()
        self._revealTimer = widgets.timer(lambda: widgets.reveal(*self._toReveal))

    @property
    def scan(self) -> Node:
        return display.scan

    @property
    def workspace(self) -> Workspace | None:
        return Workspace(scan) if (scan := self.scan) else None

    @property
    def canStart(self) -> bool:
        return self.scan is not None and not self.status.isBusy

    @property
    def isScrolling(self) -> bool:
        return self._revealTimer.active

    def button(self, text: str, tip: str, act: Callable[[], object], *, checkable: bool = False) -> Widget:
        return widgets.button(text, tip, self.status.action(act), checkable=checkable)

    def mainButton(
        self, text: str, tip: str, act: Callable[[], object], *, checkable: bool = False
    ) -> Widget:
        made = self.button(text, tip, act, checkable=checkable)
        made.minimumHeight = 30
        made.font = widgets.boldFont(made)
        return made

    def toggleTool(self, tool: str) -> bool:
        """Make ready to use the mouse. False if the tool's button was clicked to put it down."""
        wasInUse = self.placer.tool == tool
        self.placer.stop()
        if not wasInUse:
            display.showPlanes()
            measuring.prepare(self.scan)  # while she looks for the place
        return not wasInUse

    def showTools(self, buttons: Mapping[Any, Widget]) -> None:
        for tool, button in buttons.items():
            button.enabled = self.scan is not None
            button.checked = tool == self.placer.tool

    def revealSoon(self, *answer: Widget) -> None:
        """Scroll to an answer. A widget that has just appeared gets its place only later."""
        self._toReveal = answer
        self._revealTimer.start(LAYOUT_MILLISECONDS)

    def startWhatIsDue(self) -> None:
        """Start any work that a change in the scene calls for."""

    def refresh(self) -> None:
        """Show the scene as it is. This changes no node and starts no job."""
        raise NotImplementedError

    def close(self) -> None:
        self.status.reset()
        self._revealTimer.stop()
