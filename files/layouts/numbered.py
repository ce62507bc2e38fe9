"""Layouts that number their replies and labels: AlpacaEval, PandaLM and Auto-J."""

import re
from collections.abc import Sequence, Set

from mc3d.crc import Label
from mc3d.files.conversation_columns import take_own_question
from mc3d.files.fields import REPLIES, Fields, Row, lacks_replies, plain_name
from mc3d.files.labels import majority, normal_spelling
from mc3d.files.layouts.layout import Layout, rename_fields
from mc3d.files.numbers import NUMBER
from mc3d.files.source import Source

PANDALM_LABELS: dict[str, Label] = {"0": "tie", "1": "A", "2": "B"}
AUTO_J_LABELS: dict[str, Label] = {"0": "A", "1": "B", "2": "tie"}
VOTE = re.compile(r"annotator\d+|label_\d+")
NUMBERED_REPLIES = (("response1", "response2"), ("response_1", "response_2"), ("output_1", "output_2"))
TEXTS = ("prompt", "instruction", "input", *(name for names in NUMBERED_REPLIES for name in names))


def _matches_alpacaeval(names: Set[str], _: Sequence[Row]) -> bool:
    has_its_other_fields = not names.isdisjoint(("instruction", "context", "preference"))
    return names >= {"output_1", "output_2"} and has_its_other_fields and lacks_replies(names)


def _check_preferences(rows: list[Row], source: Source) -> list[Row]:
    """Raise a Problem if a `preference` of 0 is ambiguous, and otherwise return the rows unchanged.

    Other files have AlpacaEval's columns, but use 0 for the first output and 1 for the second.
    """
    preferences = [
        (place, normal_spelling(value))
        for place, row in rows
        for name, value in row.items()
        if plain_name(name) == "preference"
    ]
    zeros = [place for place, text in preferences if text == "0"]
    if zeros and {text for _, text in preferences} <= {"", "0", "0.5", "1"} and not (source.layout or source.labels):
        raise zeros[0].problem(
            "a `preference` of 0 is a tie in AlpacaEval, but this file has none above 1, so 0 may mean output_1. "
            "Pass --layout alpacaeval, or --label-map 0=A,1=B."
        )
    return rows


def _from_alpacaeval(fields: Fields, _: Source) -> Fields:
    take_own_question(fields, "instruction")
    rename_fields(fields, response_a="output_1", response_b="output_2", model_a="generator_1", model_b="generator_2")
    return rename_fields(fields, label="preference")


def _preference(text: str) -> Label | None:
    """Return the label for an AlpacaEval preference. A weighted annotator gives any number from 1 to 2."""
    if text in ("0", "1.5"):
        return "tie"
    if NUMBER.fullmatch(text) and 1 <= float(text) <= 2:
        return "A" if float(text) < 1.5 else "B"
    return None


def _matches_pandalm(names: Set[str], _: Sequence[Row]) -> bool:
    return names >= {"response1", "response2", "cmp_key"} and any(map(VOTE.fullmatch, names)) and lacks_replies(names)


def _matches_numbered_replies(names: Set[str], rows: Sequence[Row]) -> bool:
    numbered = any(names >= set(replies) for replies in NUMBERED_REPLIES)
    return numbered and lacks_replies(names) and not _matches_pandalm(names, rows)


def _from_numbered(fields: Fields, _: Source) -> Fields:
    take_own_question(fields, "prompt", "instruction")
    for first, second in NUMBERED_REPLIES:
        rename_fields(fields, response_a=first, response_b=second)
    for name in REPLIES:
        if isinstance(fields.get(name), bool):  # PandaLM's test set has the reply "True" as a boolean.
            fields[name] = str(fields[name])
    if votes := [vote for name, vote in fields.items() if VOTE.fullmatch(plain_name(name))]:
        fields.setdefault("label", majority(votes))
    models = str(fields.get("cmp_key")).split("_")
    if len(models) == 2:
        fields = dict(zip(("model_a", "model_b"), models, strict=True)) | fields
    return fields


ALPACAEVAL = Layout(
    _matches_alpacaeval,
    text_fields=("instruction", "input", "output_1", "output_2"),
    other_fields=("preference", "generator_1", "generator_2"),
    prepare=_check_preferences,
    convert=_from_alpacaeval,
    label_of=_preference,
)
NUMBERED = Layout(_matches_numbered_replies, TEXTS, ("cmp_key",), convert=_from_numbered)
"""The layout of any other file with numbered replies. --layout or --label-map must say what its labels mean."""
PANDALM = Layout(_matches_pandalm, TEXTS, ("cmp_key",), convert=_from_numbered, label_of=PANDALM_LABELS.get)
AUTO_J = Layout(lambda *_: False, TEXTS, convert=_from_numbered, label_of=AUTO_J_LABELS.get)
