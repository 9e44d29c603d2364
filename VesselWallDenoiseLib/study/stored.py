"""The JSON files of a study's folder, which carry a format version."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ..errors import InputError
from ..io import atomic_write

Parsed = TypeVar("Parsed")


def write_json(path: Path, content: dict[str, Any], version: int = 1) -> None:
    """Replace the file in one step, with `format_version` as its first key."""
    with atomic_write(path, overwrite=True) as draft:
        text = json.dumps({"format_version": version, **content}, indent=1, allow_nan=False)
        draft.write_text(text + "\n", encoding="utf-8")


def read_json(path: Path, parse: Callable[[dict[str, Any]], Parsed], version: int = 1) -> Parsed:
    """What `parse` makes of the file. Raises InputError if it is damaged, or newer than `version`."""
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > version:
            raise InputError(f"{path} was written by a newer release. Update VesselWallDenoise.")
        return parse(content)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is missing or damaged. Restore it from a copy, or move it away.") from error
