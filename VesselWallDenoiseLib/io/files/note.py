"""The line in an output's header that says that we made it. Users' files hold it: keep it readable."""

import re
from dataclasses import replace
from urllib.parse import quote, unquote

from ...volume import Provenance

_NOTE = re.compile(
    r"(?P<kind>Denoised|Noise removed) by VesselWallDenoise"
    r"(?:, strength (?P<strength>\d(?:\.\d+)?))?(?P<matched>, noise matched)?"
    r", model (?P<model>[\w.~%-]+)(?:@(?P<weights>[0-9a-f]{8}))?",
    re.ASCII,
)


def note_of(provenance: Provenance) -> str:
    """One line of ASCII whatever the model is called, or "" if no model ran."""
    if not provenance.model:
        return ""
    kind = "Noise removed" if provenance.is_removed_noise else "Denoised"
    strength = "" if provenance.strength is None else f", strength {round(provenance.strength, 4):g}"
    matched = ", noise matched" if provenance.is_matched else ""
    model = quote(provenance.model, safe="") + (f"@{provenance.weights}" if provenance.weights else "")
    return f"{kind} by VesselWallDenoise{strength}{matched}, model {model}"


def with_note(provenance: Provenance, text: str) -> Provenance:
    """`provenance`, with what a note anywhere in `text` says."""
    if not (note := _NOTE.search(text)):
        return provenance
    return replace(
        provenance,
        model=unquote(note["model"]),
        weights=note["weights"],
        strength=float(note["strength"]) if note["strength"] else None,
        is_matched=bool(note["matched"]),
        is_removed_noise=note["kind"] != "Denoised",
    )
