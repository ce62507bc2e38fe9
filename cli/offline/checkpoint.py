"""Models' results, kept on disk as they come, so that no run repeats another's work."""

import json
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from mc3d.cli.output.console import note

DEFAULT_FOLDER = Path(".mc3d_cache")


class Checkpoint:
    """One file for each fingerprint, only ever appended to. With no folder it keeps nothing.

    Each line has a checksum, so one that a crash or a second writer has torn is passed over and computed again.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def read(self, fingerprint: str, keys: Collection[str]) -> dict[str, Any]:
        found = {}
        try:
            if self._folder and (path := self._folder / fingerprint).exists():
                with path.open("rb") as file:
                    for line in file:
                        checksum, _, entry = line.rstrip(b"\n").partition(b" ")
                        if entry and checksum == _checksum(entry):
                            key, result = json.loads(entry)
                            if key in keys:
                                found[key] = result
        except OSError as error:
            self._give_up(error)
        return found

    def add(self, fingerprint: str, results: Mapping[str, Any]) -> None:
        if not self._folder:
            return
        entries = [json.dumps(item).encode() for item in results.items()]
        try:
            if not self._folder.exists():
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                (self._folder / ".gitignore").write_text("*\n")
            with (self._folder / fingerprint).open("ab") as file:
                # The first line break ends whatever a killed run left unfinished.
                file.write(b"\n" + b"".join(b"%s %s\n" % (_checksum(entry), entry) for entry in entries))
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        note(
            f"{self._folder}: {error.strerror}. The work goes on, but cannot resume if it is interrupted. "
            "--checkpoint names another folder."
        )
        self._folder = None


def _checksum(entry: bytes) -> bytes:
    return b"%08x" % zlib.crc32(entry)
