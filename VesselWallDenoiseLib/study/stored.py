"""The JSON files of a study's folder, which carry a format version."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ..errors import InputError
from ..io import atomic_write

Parsed = TypeVar("Parsed")
_WRONG_CONTENT = "a key is missing, or its value is of another kind"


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
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Restore it from a copy.") from error
    except (ValueError, OverflowError, KeyError, TypeError, AttributeError) as error:
        cause = (
            f"line {error.lineno} is no JSON" if isinstance(error, json.JSONDecodeError) else _WRONG_CONTENT
        )
        raise InputError(f"{path} is damaged: {cause}. Restore it from a copy, or move it away.") from error
