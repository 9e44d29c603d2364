"""The rows of every batch that wrote to a folder.

Each run appends to a hidden file of its own, so shards need no lock and a killed run loses nothing. An entry
counts how often its scan's row has changed, so the latest is known without trusting any computer's clock.
"""

import json
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import OutputError
from ..io.outputs import output_errors

Row = dict[str, Any]

FORMAT_VERSION = 1
_FOLDER = ".vwdenoise"


class Journal:
    """Each scan's latest row, by a key that stands for the scan. An empty row means that it has none."""

    def __init__(self, output_dir: Path) -> None:
        self._folder = output_dir / _FOLDER
        self._own = self._folder / f"{secrets.token_hex(6)}.jsonl"
        self._sizes: dict[Path, int] = {}
        self._latest: dict[str, tuple[int, Row]] = {}
        self.reload()

    def rows(self) -> dict[str, Row]:
        """In order of key."""
        return {key: row for key, (_, row) in sorted(self._latest.items()) if row}

    def get(self, key: str) -> Row:
        return self._latest.get(key, (0, {}))[1]

    def set(self, key: str, row: Row) -> None:
        revision, earlier = self._latest.get(key, (0, {}))
        if row == earlier:
            return
        entry = {"format_version": FORMAT_VERSION, "key": key, "revision": revision + 1, "row": row}
        with output_errors(self._own):
            self._folder.mkdir(parents=True, exist_ok=True)
            with self._own.open("a", encoding="ascii") as stream:
                print(json.dumps(entry), file=stream)
        self._latest[key] = revision + 1, row

    def reload(self) -> bool:
        """Read what all runs have written. False if that is no more than at the last reading."""
        with output_errors(self._folder):
            sizes = {file: file.stat().st_size for file in sorted(self._folder.glob("[!.]*.jsonl"))}
            if sizes == self._sizes:
                return False
            for line in (line for file in sizes for line in file.read_bytes().splitlines()):
                with suppress(ValueError):  # a run was killed in mid-line, or is writing it now
                    self._take(json.loads(line))
        self._sizes = sizes
        return True

    def _take(self, entry: dict[str, Any]) -> None:
        if entry["format_version"] > FORMAT_VERSION:
            raise OutputError(f"A newer version wrote {self._folder}. Update VesselWallDenoise.")
        revision, row = self._latest.get(entry["key"], (0, {}))
        # Of two runs that changed a row at once, the one that has more to say made the result.
        if (entry["revision"], len(entry["row"])) > (revision, len(row)):
            self._latest[entry["key"]] = entry["revision"], entry["row"]
