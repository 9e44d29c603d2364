"""The name of a derived series, by which a reader tells it from its source and from its siblings."""

from urllib.parse import quote

from pydicom.charset import convert_encodings, encode_string

from ...provenance import Provenance, short_digest
from .frames import Frame

MAX_BYTES = 64
_MAX_MODEL_LENGTH = 28
_LONGEST_TRAIT = 16


def series_description(source: Frame | None, traits: dict[str, str], provenance: Provenance) -> str:
    """What was done, the source's description, and which of its series' volumes it is.

    What was done comes first, since series lists cut long names short. If the whole does not fit, the
    settings give way to a code that stands for the whole, and then the middle of the description does.

    Example:
        Denoised (self-supervised 50%) pd+t2 echo 2
        Denoised 7f3a T1_SPACE_vessel_wall_ca..ression_0.5mm_iso_POST
    """
    original = " ".join([source.text("SeriesDescription"), *_volume_words(source, traits)]) if source else ""
    done, settings = "Copy", ""
    if provenance.model:
        done = "Removed noise" if provenance.is_removed_noise else "Denoised"
        settings = quote(provenance.model, safe=" ")
        if len(settings) > _MAX_MODEL_LENGTH:
            settings = f"{settings[: _MAX_MODEL_LENGTH - 5]} {short_digest(settings)[:4]}"
        settings += "" if provenance.strength in (None, 1) else f" {provenance.strength:.0%}"
        settings = f" ({settings}{' matched' * provenance.is_matched})"
    name = " ".join(f"{done}{settings} {original}".split())
    start, kept = f"{done} {short_digest(name)[:4]}", min(len(original), MAX_BYTES)
    encodings = convert_encodings(source.values("SpecificCharacterSet") if source else None)
    while len(encode_string(name, encodings)) > MAX_BYTES:
        head, tail = original[: kept // 2], original[len(original) - (kept + 1) // 2 :]
        ends = original if kept == len(original) else f"{head}..{tail}"
        name, kept = f"{start} {ends}", kept - 1
    return name


def _volume_words(source: Frame, traits: dict[str, str]) -> list[str]:
    """A classic series' other volumes are in other files, so there only the slice's own header can tell."""
    if traits and source.groups:
        return [word for word in traits.values() if len(word) <= _LONGEST_TRAIT and "\\" not in word]
    numbers = {"echo": "EchoNumbers", "time": "TemporalPositionIdentifier"}
    words = [
        f"{word} {source.text(key)}"
        for word, key in numbers.items()
        if len(source.values(key)) == 1 and source.number(key, 1) > 1
    ]
    return words + [part.lower() for part in source.values("ComplexImageComponent") if part != "MAGNITUDE"]
