"""A model is a folder: `card.json`, an ONNX graph a network, `weights.safetensors`, and any generator."""

import hashlib
import json
import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import ModelError

if TYPE_CHECKING:
    from ..volume import Volume

FORMAT_VERSION = 2
"""Format 2 added the "stack" network and the generator. A card of format 1 is read as it is."""
CARD_FILE = "card.json"
WEIGHTS_FILE = "weights.safetensors"
GENERATOR_FILE = "generator.npz"
DEFAULT_MODEL = "self-supervised"
SHIPPED = Path(__file__).parent / "models"
INVERTS_CONTRAST = "the generator inverts contrast."
"""As cards store it."""
_SCRAMBLER = 0x9E3779B97F4A7C15

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelCard:
    """What a model is, how it was made and how well it does."""

    folder: Path
    name: str
    method: str
    summary: str
    networks: dict[str, dict[str, Any]]
    """The architecture of each network. "volume" is 3D. Thick slices go to "stack", which sees their
    neighbours, or else to "slice", which is 2D."""
    grid: str
    """Where the networks work: on the "acquired" grid of a zero-filled scan, or on the "stored" one."""
    files: dict[str, str]
    """The SHA-256 of each file."""
    mirrors: bool = False
    """Average each result with that of the mirrored input. Their errors are partly independent."""
    reconstruction: dict[str, float] | None = None
    """For Wang's method, the arguments of the constrained reconstruction around the network."""
    networks_in: str | None = None
    """The shipped model that holds this one's networks, which spares the package a second copy of them.
    A model that a user trains holds its own."""
    settings: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)

    @property
    def checksum(self) -> str:
        """The SHA-256 of the weights; with a generator, that of the two files' checksums, joined."""
        weights, generator = self.files[WEIGHTS_FILE], self.files.get(GENERATOR_FILE)
        return checksum(f"{weights}{generator}".encode()) if generator else weights

    @property
    def short_checksum(self) -> str:
        return self.checksum[:8]

    @property
    def purpose(self) -> str | None:
        """Either "reading" or "radiomics"; None for a method that is only there to be compared with."""
        return {"self-supervised": "reading", "unsupervised": "radiomics"}.get(self.method)

    def network_for(self, *, thick_slices: bool) -> str:
        """The key in `networks` of the one that denoises such a scan."""
        choices = ("stack", "slice") if thick_slices else ("volume", "slice")
        return next(kind for kind in choices if kind in self.networks)

    def read(self, file_name: str) -> bytes:
        """One of the model's files, checked against the card."""
        is_shared = self.networks_in and file_name != GENERATOR_FILE
        folder = SHIPPED / str(self.networks_in) if is_shared else self.folder
        try:
            content = (folder / file_name).read_bytes()
        except OSError as error:
            raise ModelError(f"Cannot read {file_name} in {folder}. Copy the whole model again.") from error
        if checksum(content) != self.files.get(file_name):
            if is_shared:
                raise ModelError(
                    f"The model in {self.folder} needs the {self.networks_in} model of the release that it "
                    "came with, and this one differs. Install that release again."
                )
            raise ModelError(f"{file_name} in {folder} is damaged. Copy or train the model again.")
        return content

    def to_json(self) -> str:
        stored = {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "method": self.method,
            "summary": self.summary,
            "networks": self.networks,
            "grid": self.grid,
            "files": self.files,
            "mirrors": self.mirrors,
            "reconstruction": self.reconstruction,
            **({"networks_in": self.networks_in} if self.networks_in else {}),
            "settings": self.settings,
            "training": self.training,
            "figures": self.figures,
        }
        return json.dumps(stored, indent=2) + "\n"


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def fingerprint(volume: "Volume") -> str:
    """Tells whether a model has seen a scan, without naming the person.

    It is a sum of scrambled values, so the flips and axis orders of other file formats do not change it.
    """
    total = 0
    for plane in volume.voxels:
        bits = (plane.astype("<f4") + 0).view("<u4").astype("<u8") * _SCRAMBLER  # + 0 makes -0 into 0
        bits ^= bits >> 32
        total += int((bits * bits).sum())
    return checksum(f"{sorted(volume.voxels.shape)} {total % 2**64}".encode())[:16]


def graph_file(network: str) -> str:
    return f"{network}.onnx"


def shipped_names() -> list[str]:
    """The default model first."""
    names = [card.parent.name for card in SHIPPED.glob(f"*/{CARD_FILE}")]
    return sorted(names, key=lambda name: (name != DEFAULT_MODEL, name))


def shipped_cards() -> list[ModelCard]:
    return [read_card(name) for name in shipped_names()]


def read_card(model: str | Path) -> ModelCard:
    """The card of a shipped model, by name, or of a trained one, by folder."""
    folder = SHIPPED / model if model in shipped_names() else Path(model)
    if Path(model, CARD_FILE).is_file() and not folder.samefile(model):
        log.warning("Using the shipped model %s. For the folder of that name here, give ./%s.", model, model)
    if not (folder / CARD_FILE).is_file():
        raise ModelError(
            f"There is no model {model}. Give {', '.join(shipped_names())}, or a folder with a {CARD_FILE}."
        )
    try:
        return _from_json(json.loads((folder / CARD_FILE).read_bytes()), folder)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{CARD_FILE} in {folder} is damaged. Copy or train the model again.") from error


def _from_json(stored: dict[str, Any], folder: Path) -> ModelCard:
    if (version := stored["format_version"]) > FORMAT_VERSION:
        raise ModelError(f"The model in {folder} has the newer format {version}. Update VesselWallDenoise.")
    card = ModelCard(
        folder=folder,
        name=stored["name"],
        method=stored["method"],
        summary=stored["summary"],
        networks=stored["networks"],
        grid=stored["grid"],
        files=stored["files"],
        mirrors=stored.get("mirrors", False),
        reconstruction=stored.get("reconstruction"),
        networks_in=stored.get("networks_in"),
        settings=stored.get("settings", {}),
        training=stored.get("training", {}),
        figures=stored.get("figures", {}),
    )
    if (
        min(network["multiply_adds_per_voxel"] for network in card.networks.values()) < 0
        or set(card.networks) not in ({"slice"}, {"volume", "slice"}, {"volume", "stack"})
        or WEIGHTS_FILE not in card.files
        or card.networks_in not in (None, DEFAULT_MODEL)
        or card.grid not in ("acquired", "stored")
    ):
        raise ValueError("incomplete card")
    return card


def check_validation_faults(card: ModelCard) -> None:
    """Refuse a model that its own validation found to invert contrast, and warn of any lesser fault."""
    for fault in card.training.get("faults", ()):
        if fault == INVERTS_CONTRAST:
            raise ModelError(f"The model {card.name} failed its validation: {fault} Train it again.")
        log.warning("Do not use the model %s on patients' scans. Its validation found: %s", card.name, fault)
