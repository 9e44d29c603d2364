"""One step of the panel."""

from collections.abc import Callable, Mapping

from ..scene.Workspace import Workspace
from . import widgets
from .Activity import Activity
from .widgets import Widget


class Section:
    """Its widgets hold no state of their own: actions change the scene, and `refresh` reads it."""

    widget: Widget

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.activity = Activity(workspace.changed)

    def button(self, text: str, tip: str, act: Callable[[], None], *, checkable: bool = False) -> Widget:
        return widgets.button(text, tip, self.activity.action(act), checkable=checkable)

    def mainButton(self, text: str, tip: str, act: Callable[[], None], *, checkable: bool = False) -> Widget:
        made = self.button(text, tip, act, checkable=checkable)
        made.minimumHeight = 34
        made.font = widgets.boldFont(made)
        return made

    def takeTool(self, tool: str) -> bool:
        """Make ready to use the mouse. False if the tool's button was clicked to put it down."""
        wasInUse = self.workspace.placing.tool == tool
        self.workspace.placing.stop()
        if not wasInUse:
            self.workspace.showUnlessShown()
        return not wasInUse

    def showTools(self, buttons: Mapping[str, Widget]) -> None:
        for tool, button in buttons.items():
            button.enabled = self.workspace.scan is not None
            button.checked = tool == self.workspace.placing.tool

    def refresh(self) -> None:
        raise NotImplementedError

    def close(self) -> None:
        self.activity.runner.close()
