"""The JSON files of a study's folder, which carry a format version."""

import json
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..io import atomic_write

FORMAT_VERSION = 1


def write_json(path: Path, content: dict[str, Any]) -> None:
    with atomic_write(path, overwrite=True) as draft:
        text = json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1, allow_nan=False)
        draft.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path, *keys: str) -> dict[str, Any]:
    """The content, which must have these keys."""
    try:
        content = json.loads(path.read_bytes())
        if content.pop("format_version") > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer release. Update VesselWallDenoise.")
        return {key: content[key] for key in keys}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is missing or damaged. Restore it from a copy, or move it away.") from error
