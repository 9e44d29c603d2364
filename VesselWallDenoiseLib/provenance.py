"""What a volume was made from, and the explicit keys under which files and scenes store that."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import __version__

SOFTWARE = f"VesselWallDenoise {__version__}"
RECORD_VERSION = 1


def short_digest(*parts: object) -> str:
    """The first 16 hex digits of the SHA-256 of the parts' text. It identifies them without showing them."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Provenance:
    """Where the voxels came from, and what was done to them.

    Readers fill in what they find, and `Volume.as_denoised` records a denoising.
    """

    source_files: tuple[Path, ...] = field(default=(), repr=False)
    model: str | None = None
    """The name of the model that denoised the voxels, if one did."""
    strength: float | None = None
    is_matched: bool = False
    """The voxels were given the noise of a reference scan."""
    is_removed_noise: bool = False
    """The voxels are what `model` took away, not what it left."""
    scanner_denoising: str | None = None
    """The scanner's deep-learning reconstruction, if the DICOM header names one."""
    source_stack: str | None = field(default=None, repr=False)
    """Tells apart the volumes of DICOM files that hold several."""
    weights: str | None = None
    """The start of the checksum of the model's weights, which tells apart two models of one name."""
    source_id: str | None = field(default=None, repr=False)
    """A digest of which scan this is: its file's path, or its DICOM patient, series and instances."""
    not_magnitude: str | None = None
    """What the DICOM header says that the image is, such as "a phase image", if no MR magnitude image."""
    input_id: str | None = None
    """The `source_id` of the scan that was denoised."""
    input_checksum: str | None = None
    """`Volume.checksum` of the scan that was denoised."""
    reference_checksum: str | None = None
    """`Volume.checksum` of the reference whose noise was matched."""
    software: str | None = None
    """The version of VesselWallDenoise that denoised the voxels."""
    device: str | None = None

    @property
    def model_id(self) -> str | None:
        """The model's name and the start of its checksum, as in "site@0123abcd"."""
        return f"{self.model}@{self.weights}" if self.model and self.weights else self.model

    @property
    def earlier_denoising(self) -> str | None:
        """What to tell someone who is about to denoise these voxels, if that was done before."""
        if not self.model and not self.scanner_denoising:
            return None
        by = f"the model {self.model}" if self.model else f"the scanner ({self.scanner_denoising})"
        return f"This scan was already denoised by {by}. A second pass may fade fine detail."

    def to_record(self) -> dict[str, str]:
        """The denoising as keys and text, to store. It holds no path and nothing of the patient.

        Users' files hold these keys, so a key never changes its meaning. What is unknown is left out.

        Example:
            >>> Provenance(model="site", strength=0.5).to_record()
            {'format_version': '1', 'content': 'denoised', 'strength': '0.5', 'model': 'site'}
        """
        record = {
            "format_version": str(RECORD_VERSION),
            "content": "removed_noise" if self.is_removed_noise else "denoised",
            "strength": None if self.strength is None else repr(float(self.strength)),
            "matched": "yes" if self.is_matched else None,
            "weights": self.weights,
            "input_id": self.input_id,
            "input_checksum": self.input_checksum,
            "reference_checksum": self.reference_checksum,
            "software": self.software,
            "device": self.device,
            "model": self.model,
        }
        return {key: value for key, value in record.items() if value}

    def with_record(self, record: Mapping[str, str]) -> Provenance:
        """This provenance, with the denoising that `record` describes. Unknown keys are ignored.

        Example:
            >>> Provenance().with_record({"model": "site", "matched": "yes"}).is_matched
            True
        """
        return replace(
            self,
            is_removed_noise=record.get("content") == "removed_noise",
            strength=float(record["strength"]) if record.get("strength") else None,
            is_matched=record.get("matched") == "yes",
            weights=record.get("weights"),
            input_id=record.get("input_id"),
            input_checksum=record.get("input_checksum"),
            reference_checksum=record.get("reference_checksum"),
            software=record.get("software"),
            device=record.get("device"),
            model=record.get("model"),
        )


@dataclass(frozen=True)
class MadeWith:
    """The software's version and each image's model, as every JSON output, table and page names them.

    `images` maps the name that the output gives each image to its provenance.

    Example:
        >>> made_with = MadeWith({"fast": Provenance(), "ours": Provenance(model="site", weights="0123abcd")})
        >>> made_with.columns("ours")["model"]
        'site@0123abcd'
    """

    images: Mapping[str, Provenance] = field(default_factory=dict)

    def record(self) -> dict[str, object]:
        """The keys `software` and `models` of a JSON output. An image that no model made has null."""
        models = {
            name: {
                "model": made.model,
                "weights": made.weights,
                "strength": made.strength,
                "matched": made.is_matched,
                "software": made.software,
            }
            if made.model
            else None
            for name, made in self.images.items()
        }
        return {"software": __version__, "models": models}

    def columns(self, image: str) -> dict[str, str | None]:
        """The last columns, `model` and `software`, of a table's row about the image of this name."""
        return {"model": self.images.get(image, Provenance()).model_id, "software": __version__}

    def __str__(self) -> str:
        """For the foot of a page, as in "VesselWallDenoise 0.2.0, model site@0123abcd"."""
        models = dict.fromkeys(f"model {made.model_id}" for made in self.images.values() if made.model)
        return ", ".join([SOFTWARE, *models])
