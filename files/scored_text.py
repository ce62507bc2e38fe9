"""The field `scored_text`, which records for each model's result in a row what text the model scored.

An expert's entry is two hashes, joined by a hyphen. The first is of the row's own text, and tells whether someone has
edited it since. The second is of the model's exact input, and tells `mc3d score` whether it can reuse the result.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from mc3d.daemon.records.canonical import CANONICAL
from mc3d.daemon.records.pairs import BESIDE_CONTEXT, Pair
from mc3d.files.cells import structure_in
from mc3d.files.fields import REPLIES, SCORED_TEXT, TEXT, Fields
from mc3d.judges.scores.supplied import SuppliedExpert
from mc3d.judges.specs import SuppliedSpec

HASHED_FIELDS = (*TEXT, *BESIDE_CONTEXT)
ROW_DIGEST = re.compile(r"[0-9a-f]{24}")
"""The `scored_text` of earlier releases: one hash for all of a row's experts."""


def entry_for(pair: Pair, input_digest: str) -> str:
    """Return the entry for a model that has scored this pair's text."""
    return f"{_text_hash(pair)}-{input_digest}"


def scored_input(pair: Pair, expert: str) -> str | None:
    """Return the digest of the input that an expert's model scored, if the row records it."""
    return _entries(pair).get(expert.casefold(), "").partition("-")[2] or None


def stale_experts(pair: Pair) -> set[str]:
    """Return the case-folded names of the experts whose results in the row are for other text than it has now.

    A row whose text has been removed has none, since there is nothing to compare.
    """
    entries = _entries(pair)
    if not (entries and _has_text(pair)):
        return set()
    text_hash = _text_hash(pair)
    return {name for name in pair.suppliers() if name in entries and entries[name].partition("-")[0] != text_hash}


def is_supplied(expert: str, fingerprint: object) -> bool:
    """Return whether a fingerprint is that of a supplied expert. One with a `version` cannot be recognised."""
    return fingerprint == SuppliedExpert(SuppliedSpec(name=expert)).fingerprint


def with_entries_by_expert(fields: Fields, written: Fields) -> Fields:
    """Return the row with an entry for each model, if it has one hash for all of them as earlier releases wrote.

    That hash is compared with the row as it is `written`, since its cells and columns may now be read as other text.
    """
    digest, fingerprints = fields.get(SCORED_TEXT), fields.get("fingerprints")
    if not digest or isinstance(digest, dict) or not isinstance(fingerprints, dict):
        return fields
    try:
        pair = Pair.model_validate({name: fields.get(name) for name in HASHED_FIELDS})
    except ValidationError:
        return fields  # The fault is reported when the whole row is validated.
    # A spreadsheet rounds the rare hash that looks like a number, which then tells nothing.
    if not (ROW_DIGEST.fullmatch(str(digest)) and _has_text(pair)):
        return {name: value for name, value in fields.items() if name != SCORED_TEXT}
    writers = [str(fields[name]) for name in ("model_a", "model_b") if fields.get(name)]
    entry = entry_for(pair, digest) if digest in _row_digests(written, writers) else digest
    models = [name for name, fingerprint in fingerprints.items() if not is_supplied(name, fingerprint)]
    return fields | {SCORED_TEXT: dict.fromkeys(models, entry)}


def _entries(pair: Pair) -> dict[str, str]:
    entries = (pair.model_extra or {}).get(SCORED_TEXT)
    if not isinstance(entries, dict):
        return {}
    return {name.casefold(): entry for name, entry in entries.items() if entry and isinstance(entry, str)}


def _has_text(pair: Pair) -> bool:
    """Return whether a pair has a context and both replies, which are not all empty."""
    texts = [getattr(pair, name) for name in TEXT]
    return None not in texts and any(texts)


def _text_hash(pair: Pair) -> str:
    """Return a hash of a pair's text that no format or setting changes. Spreadsheets and Git change line endings."""
    values = pair.model_dump(include=set(HASHED_FIELDS))
    texts = {
        name: value.replace("\r\n", "\n") if isinstance(value, str) else value
        for name, value in values.items()
        if value
    }
    return hashlib.sha256(CANONICAL.encode(texts).encode()).hexdigest()[:16]


def _row_digests(written: Fields, writers: list[str]) -> Iterator[str]:
    """Yield each hash that an earlier release could have given this text, before a program changed its line endings."""
    context = written.get("context")
    contexts = [context, turns or ""] if isinstance(turns := structure_in(context), list) else [context]
    for ending in (None, "\n", "\r\n"):
        replies = {name: _with_line_endings(str(written.get(name)), ending) for name in REPLIES}
        for reading in contexts:
            seen = {"context": _with_line_endings(reading, ending), **replies, "supplied": {}, "writers": writers}
            yield hashlib.sha256(json.dumps(seen, sort_keys=True).encode()).hexdigest()[:24]


def _with_line_endings(value: Any, ending: str | None) -> Any:
    return re.sub(r"\r?\n", ending, value) if ending and isinstance(value, str) else value
