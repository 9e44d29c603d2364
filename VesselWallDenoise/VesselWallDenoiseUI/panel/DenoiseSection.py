"""Step 2: choose a model and denoise."""

import qt
from slicer.i18n import tr as _

from VesselWallDenoiseLib.errors import ModelError
from VesselWallDenoiseLib.inference.cards import ModelCard, read_card, shipped_cards

from ..logic.Display import display
from ..scene.ParameterNode import Parameter, ParameterNode
from ..scene.Result import RADIOMICS, titleOfPurpose
from . import preferences, widgets
from .ResultControls import ResultControls
from .Section import PanelContext, Section


class DenoiseSection(Section):
    def __init__(self, context: PanelContext) -> None:
        super().__init__(context)
        self._models: dict[str, ModelCard] = {}
        self.modelBox = widgets.comboBox(_("What the result is for, and the method behind it."))
        self.modelBox.activated.connect(lambda *_: self.status.action(self._chooseModel)())
        self.modelSummary = widgets.label()
        self.denoiseButton = self.mainButton(
            _("Denoise"), _("Make a new, denoised volume. The scan is not changed."), self._denoise
        )
        self.matchBox = widgets.checkBox(
            _("Match the reference's noise"),
            _("Leave as much noise as the reference has. This suits radiomics, not reading."),
            self.status.action(lambda isChecked: ParameterNode().set(Parameter.MATCH_NOISE, isChecked)),
        )
        self.folderButton = self.button(
            _("Add a trained model…"), _("A folder that 'vwdenoise train' wrote."), self._addModelFolder
        )
        self.result = ResultControls(self)
        self.widget = widgets.fold(
            _("2. Denoise"),
            widgets.row(_("Model:"), self.modelBox, self.denoiseButton),
            self.modelSummary,
            self.status.widget,
            self.result.widget,
            widgets.fold(_("Advanced"), self.matchBox, self.folderButton),
            collapsed=False,
        )
        with self.status.showingErrors():
            self._listModels(preferences.modelFolder())

    @property
    def radiomicsModel(self) -> str | None:
        """The model that suits CCC. One that was trained here comes before a shipped one."""
        return next(
            (model for model, card in reversed(self._models.items()) if card.purpose == RADIOMICS), None
        )

    def refresh(self) -> None:
        workspace = self.workspace
        self.denoiseButton.enabled = self.canStart
        self.denoiseButton.text = _("Denoise and match") if self._matchesNoise() else _("Denoise")
        self.matchBox.enabled = bool(workspace and workspace.reference)
        self.matchBox.checked = self._matchesNoise()
        self.result.refresh()
        chosen = self.chosenModel()
        widgets.offer(self.modelBox, list(map(self._titleOf, self._models)), list(self._models).index(chosen))
        widgets.say(self.modelSummary, "" if workspace and workspace.result else self._models[chosen].summary)
        self.modelBox.toolTip = widgets.plainTip(self._models[chosen].summary)

    def close(self) -> None:
        super().close()
        self.result.close()

    def _listModels(self, folder: str) -> None:
        self._models = {card.name: card for card in shipped_cards()}
        if folder:
            self._models[folder] = read_card(folder)

    def _titleOf(self, model: str) -> str:
        card = self._models[model]
        name = card.name if card.name == model else _("{name}, trained here").format(name=card.name)
        return f"{purpose} ({name})" if (purpose := titleOfPurpose(card.purpose)) else name

    def chosenModel(self) -> str:
        if not self._models:
            raise ModelError(_("No model was found. Install the extension again."))
        stored = ParameterNode().get(Parameter.MODEL)
        return stored if stored in self._models else next(iter(self._models))

    def _chooseModel(self) -> None:
        ParameterNode().set(Parameter.MODEL, list(self._models)[self.modelBox.currentIndex])

    def _addModelFolder(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(self.widget, _("Choose a trained model's folder")):
            read_card(folder)  # refuse a bad one before it replaces a good one
            self._listModels(folder)
            preferences.setModelFolder(folder)
            ParameterNode().set(Parameter.MODEL, folder)

    def _matchesNoise(self) -> bool:
        workspace = self.workspace
        return bool(workspace and workspace.reference and ParameterNode().get(Parameter.MATCH_NOISE))

    def _denoise(self) -> None:
        model, matchNoise = self.chosenModel(), self._matchesNoise()
        strength = 1.0 if matchNoise else preferences.openingStrength(self._models[model].name)
        job = self.logic.denoise(self.scan, model, strength=strength, matchNoise=matchNoise)
        self.status.follow(job, display.showIfChosen)
