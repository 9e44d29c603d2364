"""Step 2: choose a model and denoise."""

from pathlib import Path

import qt
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import InputError, ModelError
from VesselWallDenoiseLib.inference.cards import ModelCard, read_card, shipped_cards
from VesselWallDenoiseLib.volume import Volume
from VesselWallDenoiseLib.worker import tasks
from VesselWallDenoiseLib.worker.job import Request

from ..jobs import packages
from ..scene import volumes
from ..scene.Result import Result
from ..scene.Settings import Settings
from ..scene.Workspace import Workspace
from . import widgets
from .ResultControls import ResultControls
from .Section import Section

FOLDER_SETTING = "VesselWallDenoise/ModelFolder"  # of the computer, since a scene may travel


class DenoiseSection(Section):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._models: dict[str, ModelCard] = {}
        self.modelBox = widgets.comboBox(_("The network that denoises."))
        self.modelBox.activated.connect(lambda *_: self.activity.action(self._chooseModel)())
        self.modelSummary = widgets.label()
        self.denoiseButton = self.mainButton(
            _("Denoise"), _("Make a new, denoised volume. The scan is not changed."), self._onDenoise
        )
        self.matchBox = qt.QCheckBox(_("Match the reference's noise"))
        self.matchBox.toolTip = _(
            "Leave as much noise as the reference has. This suits radiomics, not reading."
        )
        self.matchBox.clicked.connect(lambda *_: Settings.ofScene().set("MatchNoise", self.matchBox.checked))
        self.folderButton = self.button(
            _("Add a trained model…"), _("A folder that 'vwdenoise train' wrote."), self._addModelFolder
        )
        self.result = ResultControls(self)
        self.widget = widgets.fold(
            _("2. Denoise"),
            widgets.form((_("Model:"), self.modelBox)),
            self.modelSummary,
            self.denoiseButton,
            self.activity.widget,
            self.result.widget,
            widgets.fold(_("Advanced"), self.matchBox, self.folderButton),
            collapsed=False,
        )
        with self.activity.explaining():
            self._listModels(qt.QSettings().value(FOLDER_SETTING) or "")

    def refresh(self) -> None:
        workspace = self.workspace
        self.denoiseButton.enabled = workspace.scan is not None and not self.activity.isBusy
        self.denoiseButton.text = _("Denoise to the reference's noise") if self._matches() else _("Denoise")
        self.matchBox.enabled = workspace.reference is not None
        self.matchBox.checked = self._matches()
        self.result.refresh()
        chosen = self._chosenModel()
        widgets.offer(self.modelBox, list(map(self._titleOf, self._models)), list(self._models).index(chosen))
        widgets.say(self.modelSummary, self._models[chosen].summary)

    def close(self) -> None:
        super().close()
        self.result.close()

    def _listModels(self, folder: str) -> None:
        self._models = {card.name: card for card in shipped_cards()}
        if folder:
            self._models[folder] = read_card(folder)

    def _titleOf(self, model: str) -> str:
        name = self._models[model].name
        return name if name == model else _("{name} (trained here)").format(name=name)

    def _chosenModel(self) -> str:
        if not self._models:
            raise ModelError(_("No model was found. Install the extension again."))
        stored = Settings.ofScene().get("Model")
        return stored if stored in self._models else next(iter(self._models))

    def _chooseModel(self) -> None:
        Settings.ofScene().set("Model", list(self._models)[self.modelBox.currentIndex])

    def _addModelFolder(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(self.widget, _("Choose a trained model's folder")):
            read_card(folder)  # refuse a bad one before it replaces a good one
            self._listModels(folder)
            qt.QSettings().setValue(FOLDER_SETTING, folder)
            Settings.ofScene().set("Model", folder)

    def _matches(self) -> bool:
        return self.workspace.reference is not None and Settings.ofScene().get("MatchNoise", False)

    def _onDenoise(self) -> None:
        self.activity.withPackages(packages.FOR_DENOISING, self._denoise)

    def _denoise(self) -> None:
        workspace, model, matched = self.workspace, self._chosenModel(), self._matches()
        scan, name = workspace.scan, self._models[model].name
        if scan is None:
            raise InputError(_("Choose a scan first."))
        before = volumes.fingerprint(scan)

        def show(denoised: Volume) -> None:
            if volumes.fingerprint(scan) != before:
                raise InputError(_("The scan changed while it was being denoised. Click Denoise again."))
            result = Result.add(scan, denoised.voxels, model=name, matched=matched)
            workspace.blending.keep(result, denoised.voxels)
            workspace.choose(result.node)
            self.result.showSideBySide()

        reference = volumes.storedVolume(workspace.reference) if matched else None
        file = next(filter(Path.is_file, volumes.sourceFiles(scan)), None)
        arguments = {"scan": volumes.storedVolume(scan), "model": model, "match": reference, "file": file}
        self.activity.run(_("Denoising…"), Request(tasks.denoise, arguments), show, [scan])
