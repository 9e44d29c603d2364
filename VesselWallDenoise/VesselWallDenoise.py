"""Registers the module with Slicer, and hands over to VesselWallDenoiseUI when it is first opened."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

LIBRARY = "VesselWallDenoiseLib"
PACKAGES = (LIBRARY, "VesselWallDenoiseUI")


def loadLibrary() -> None:
    """Import the library that came with this file, in preference to a copy that pip installed."""
    if LIBRARY in sys.modules:
        return
    here = Path(__file__).resolve().parent  # in a build the library is here; in a checkout, one level up
    init = next(path for home in (here, here.parent) if (path := home / LIBRARY / "__init__.py").is_file())
    spec = importlib.util.spec_from_file_location(LIBRARY, init)
    assert spec and spec.loader
    sys.modules[LIBRARY] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[LIBRARY])


loadLibrary()


def __getattr__(name: str) -> Any:
    """`VesselWallDenoiseLogic` is imported on first use, so that Slicer's start does not wait for it."""
    if name != "VesselWallDenoiseLogic":
        raise AttributeError(name)
    from VesselWallDenoiseUI.logic import VesselWallDenoiseLogic

    return VesselWallDenoiseLogic


class VesselWallDenoise(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("Vessel Wall Denoise")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Filtering")]
        parent.dependencies = ["Markups", "Segmentations"]
        parent.contributors = ["The VesselWallDenoise developers"]
        parent.helpText = _(
            "Denoises vessel-wall MRI on an ordinary processor, and measures the result: SNR, stenosis, "
            "plaque, enhancement and radiomics. Choose a scan and click Denoise. For research only: this is "
            "not a medical device, and the shipped models have seen no real vessel-wall scan."
        )
        parent.acknowledgementText = _("After Eun et al., Scientific Reports, 2020.")
        slicer.app.startupCompleted.connect(self._registerLayouts)

    def _registerLayouts(self) -> None:
        """A saved scene may need them before the module has been opened."""
        from VesselWallDenoiseUI.scene import layouts

        layouts.register()


class VesselWallDenoiseWidget(ScriptedLoadableModuleWidget):
    panel: Any = None

    def setup(self) -> None:
        from VesselWallDenoiseUI.logic import VesselWallDenoiseLogic
        from VesselWallDenoiseUI.panel.Panel import Panel

        super().setup()
        self.logic = VesselWallDenoiseLogic()  # what slicer.util.getModuleLogic gives
        self.panel = Panel(self.layout, self.logic)
        if self.parent.isEntered:  # after Reload, Slicer does not call enter
            self.enter()

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        if self.panel:
            self.panel.close()

    def onReload(self) -> None:
        """Slicer runs only this file again, so forget the rest too."""
        for name in [name for name in sys.modules if name.partition(".")[0] in PACKAGES]:
            del sys.modules[name]
        super().onReload()


class VesselWallDenoiseTest(ScriptedLoadableModuleTest):
    def test_radiologistsPath(self) -> None:
        from VesselWallDenoiseUI.SelfTest import SelfTest

        SelfTest(self).run()
