"""The note in an output's header: a sentence for people, then the provenance's record for programs.

    Denoised by VesselWallDenoise, strength 0.5, model site@0123abcd [format_version=1 content=denoised ...]

Outputs of 0.1.0 have only the sentence, and so has a NIfTI file from which a tool dropped the extensions.
"""

import re
from urllib.parse import parse_qsl, quote, unquote

from ...provenance import SOFTWARE, Provenance

NOTE_KEY = "ITK_FileNotes"  # in NRRD and MetaImage
SUMMARY_LENGTH = 79  # NIfTI's description field
_SUMMARY = re.compile(
    r"(?P<content>Denoised|Noise removed) by VesselWallDenoise"
    r"(?:, strength (?P<strength>\d(?:\.\d+)?))?(?P<matched>, noise matched)?"
    r", model (?P<model>[\w.~%-]+)(?:@(?P<weights>[0-9a-f]{8}))?",
    re.ASCII,
)
_RECORD = re.compile(r" \[(format_version=\d+ content=[\w.~%= -]+)", re.ASCII)


def summary_of(provenance: Provenance) -> str:
    """The sentence, in at most 79 ASCII characters. A long model name is cut, and never its checksum."""
    if not provenance.model:
        return f"Written by {SOFTWARE}"
    start = f"{'Noise removed' if provenance.is_removed_noise else 'Denoised'} by VesselWallDenoise"
    if provenance.is_matched:
        start += ", noise matched"
    elif provenance.strength is not None:
        start += f", strength {round(provenance.strength, 4):g}"
    model, end = quote(provenance.model, safe=""), f"@{provenance.weights}" if provenance.weights else ""
    room = SUMMARY_LENGTH - len(f"{start}, model {end}")
    return f"{start}, model {model if len(model) <= room else model[: room - 1] + '~'}{end}"


def note_of(provenance: Provenance) -> str:
    """The whole note, as one line of ASCII, or only the software's version if no model ran."""
    if not provenance.model:
        return summary_of(provenance)
    record = " ".join(f"{key}={quote(value, safe='')}" for key, value in provenance.to_record().items())
    return f"{summary_of(provenance)} [{record}]"


def with_note(provenance: Provenance, text: str) -> Provenance:
    """`provenance`, with what the fullest note anywhere in `text` says."""
    notes = list(_SUMMARY.finditer(text))
    for note in notes:
        if record := _RECORD.match(text, note.end()):
            return provenance.with_record(dict(parse_qsl(record[1], separator=" ")))
    if not notes:
        return provenance
    note = max(notes, key=lambda found: len(found[0]))  # 0.1.0 also left a cut copy in NIfTI's description
    return provenance.with_record(
        {
            "content": "denoised" if note["content"] == "Denoised" else "removed_noise",
            "strength": note["strength"] or ("1" if note["matched"] else ""),
            "matched": "yes" if note["matched"] else "no",
            "weights": note["weights"],
            "model": unquote(note["model"]),
        }
    )
