"""Recognising the files that mc3d writes which are not rows, and so hold no labels."""

import re
from pathlib import Path
from typing import Literal

from mc3d.daemon.records.json_text import parse_json

Kind = Literal["calibration", "report", "evaluation", "plot"]

LARGEST_BYTES = 2**26
JSON_KEYS: dict[Kind, set[str]] = {
    "calibration": {"stream", "alpha", "lambda0", "thresholds"},
    "report": {"start", "end", "written_at", "streams"},
}
"""Some of the keys that every release has written."""
PAGE = rb"<!doctype html>.{,500}<title>mc3d "
BEGINNINGS: dict[Kind, re.Pattern[bytes]] = {
    "report": re.compile(PAGE + b"report", re.DOTALL),
    "evaluation": re.compile(PAGE + b"evaluation", re.DOTALL),
    "plot": re.compile(rb"(\x89PNG|%PDF|<\?xml).*Matplotlib", re.DOTALL),
}


def kind_of(path: Path) -> Kind | None:
    """Return the kind of document that mc3d wrote to a file, or None if the file is anything else."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_BYTES)
        for kind, beginning in BEGINNINGS.items():
            if beginning.match(content):
                return kind
        document = parse_json(content)
    except (OSError, ValueError):
        return None
    keys = set(document) if isinstance(document, dict) else set()
    return next((kind for kind, required in JSON_KEYS.items() if required <= keys), None)
