"""Joining two runs into pairs. A run is a file of one model's replies."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from mc3d.daemon.records.canonical import CANONICAL
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.pairs import BESIDE_CONTEXT, Pair
from mc3d.files import formats
from mc3d.files.draws import seeded_draw
from mc3d.files.fields import BY_EXPERT, REPLIES, Fields, Place, bare_name, list_names, names_in, printable
from mc3d.files.pairs import FilePair, identify_pairs, validated
from mc3d.files.readers import read_as_written, read_rows
from mc3d.files.source import Source

REPLY_COLUMNS = {
    *("responsea", "response", "reply", "output", "completion", "generation", "prediction"),
    *("actualoutput", "modeloutput", "modelresponse", "modelanswer"),
}
"""The bare names of a column of replies. `answer` often holds the gold answer, with which any two runs would tie."""
MODEL_COLUMNS = {"model", "modelname", "modelid", "generator"}
ABOUT_ONE_REPLY = {"id", "label", "reviewer", "model_a", "model_b", *REPLIES, *BY_EXPERT}
"""The fields of a run's row that do not carry over to a pair."""


class RunRow(NamedTuple):
    """One reply of a run, with all else that its row holds."""

    place: Place
    id: str | None
    reply: Any
    system_turns: list[Fields]
    """The turns with which the context opens. They may be what differs between the runs."""
    question: str | None
    """The rest of the context, in a form that is equal for equal conversations."""
    fields: Fields


class Joined(NamedTuple):
    """The pairs of two runs, and the names of their models."""

    pairs: list[FilePair]
    baseline: str
    candidate: str


def join_runs(
    baseline_run: Source, candidate_run: Source, baseline: str | None, candidate: str | None, stream: str | None
) -> Joined:
    """Return a pair for each row of either run, with its sides drawn at random.

    Rows are matched by id if the runs have any in common, and otherwise by context. A row that has no match gives a
    pair that lacks one reply. A model that is given no name gets the one in its run, or else that of its file.
    """
    first, second = _read_run(baseline_run), _read_run(candidate_run)
    names = _names_of(first), _names_of(second)
    for name, own, other in ((baseline, *names), (candidate, *names[::-1])):
        if name and name.casefold() in {each.casefold() for each in other} - {each.casefold() for each in own}:
            raise Problem(f"The runs seem to be in the wrong order for {printable(name)}. Give the baseline's first.")
    distinct = [both for both in zip(*names, strict=True) if all(both) and both[0].casefold() != both[1].casefold()]
    defaults = distinct[0] if distinct else ("baseline", "candidate")
    baseline, candidate = baseline or defaults[0], candidate or defaults[1]
    if baseline.casefold() == candidate.casefold():
        raise Problem("The baseline and the candidate have the same name. Name two different models.")
    by_id = not ({row.id for row in first} - {None}).isdisjoint(row.id for row in second)
    runs = {baseline: _by_key(first, by_id=by_id), candidate: _by_key(second, by_id=by_id)}
    if runs[baseline].keys().isdisjoint(runs[candidate]):
        raise Problem(f"{baseline_run} and {candidate_run} have no id and no context in common.")
    rows = []
    for key in runs[baseline] | runs[candidate]:
        # By name, so that exchanging the roles gives the same pairs.
        models = sorted(runs, reverse=bool(seeded_draw(0, *sorted(runs), key) % 2))
        replies = [runs[model].get(key) for model in models]
        sides = dict(zip(("model_a", "model_b"), models, strict=True))
        sides |= {field: row.reply for field, row in zip(REPLIES, replies, strict=True) if row}
        present = [runs[model][key] for model in sorted(runs) if key in runs[model]]
        rows.append((present[0].place, _shared_fields(present[0], present[-1]) | sides))
    return Joined(list(identify_pairs(rows, stream)), baseline, candidate)


def _read_run(source: Source) -> list[RunRow]:
    if "response_a" not in source.columns and (column := _reply_column(source)):
        source = replace(source, columns={**source.columns, "response_a": column})
    rows = []
    for place, written in read_rows(source, needs="contexts"):
        pair = validated(Pair, place, {name: value for name, value in written.items() if (name, value) != ("id", "")})
        fields = pair.model_dump(exclude_unset=True)
        if pair.response_b is not None:
            raise Problem(f"{source} holds pairs. Give one file of pairs, or two files of replies.")
        if "response_a" not in source.columns:
            fields["response_a"] = _take_last_reply(place, fields)
        context, system_turns = fields.get("context"), []
        while isinstance(context, list) and context and context[0]["role"] in ("system", "developer"):
            system_turns.append(context.pop(0))
        reply = fields.get("response_a") or ""
        shared = {name: value for name, value in fields.items() if name not in ABOUT_ONE_REPLY and value is not None}
        rows.append(RunRow(place, pair.id, reply, system_turns, _question(context), shared))
    return rows


def _reply_column(source: Source) -> str | None:
    """Return the column that holds a run's replies, if it has one."""
    set_aside = set(map(bare_name, (*source.columns.values(), *source.metadata)))
    names = names_in(source.held.rows if source.held else read_as_written(source, formats.format_to_read(source)))
    columns = [name for name in names if bare_name(name) in REPLY_COLUMNS - set_aside]
    if len(columns) > 1:
        raise Problem(f"{source} may have its replies in {list_names(columns)}. Name one with --map response_a=COLUMN.")
    return columns[0] if columns else None


def _take_last_reply(place: Place, fields: Fields) -> list[Fields]:
    """Remove from a row's conversation all that follows the user's last turn, and return it."""
    turns = fields.get("context")
    asked = [index for index, turn in enumerate(turns) if turn["role"] == "user"] if isinstance(turns, list) else []
    if not isinstance(turns, list) or not asked or asked[-1] == len(turns) - 1:
        raise place.problem("it has no `response`, and no conversation that ends in one. Pass --map response_a=COLUMN.")
    fields["context"] = turns[: asked[-1] + 1]
    return turns[asked[-1] + 1 :]


def _question(context: str | list[Fields] | None) -> str | None:
    turns = [{"role": "user", "content": context}] if isinstance(context, str) else context or []
    said = [(turn["role"], unicodedata.normalize("NFC", turn["content"]).split()) for turn in turns]
    return CANONICAL.encode(said) if any(words for _, words in said) else None


def _names_of(run: Sequence[RunRow]) -> tuple[str, str]:
    """Return the names that a run's first row and its file give its model. The first is empty if there is none."""
    named = [value for name, value in run[0].fields.items() if bare_name(name) in MODEL_COLUMNS]
    return str(named[0]).strip() if named else "", run[0].place.path.stem


def _by_key(run: Sequence[RunRow], *, by_id: bool) -> dict[Hashable, RunRow]:
    """Return the rows by what they are matched on. Where a context recurs, its replies are matched in order."""
    rows: dict[Hashable, RunRow] = {}
    occurrences = Counter[str]()
    for row in run:
        name = row.id if by_id else row.question
        if name is None:
            raise row.place.problem(f"it has no {'id' if by_id else 'context'} by which to find it in the other file.")
        occurrences[name] += 1
        if by_id and occurrences[name] > 1:
            raise row.place.problem(f"row {rows[name, 1].place.row} has the same id. Give each reply its own.")
        rows[name, occurrences[name]] = row
    return rows


def _shared_fields(first: RunRow, second: RunRow) -> Fields:
    """Return what two rows say of their conversation. What only one model was given is left out, to be fair to both."""
    if first.question and second.question and first.question != second.question:
        raise second.place.problem(
            f"its id, {printable(second.id or '')}, has another context in {first.place.path}. "
            "To match the rows by their contexts, pass --metadata id."
        )
    fields = second.fields | first.fields
    if first.question and second.question:
        for name in BESIDE_CONTEXT:
            if first.fields.get(name) != second.fields.get(name):
                fields.pop(name, None)
    if first.system_turns and (first.system_turns == second.system_turns or not second.question):
        fields["context"] = [*first.system_turns, *fields["context"]]
    # Such as the model's name, or how long it took.
    differing = {name for name, value in first.fields.items() if second.fields.get(name, value) != value}
    kept = {name: value for name, value in fields.items() if name not in differing or name in Pair.model_fields}
    return kept | ({"original_id": first.id} if first.id and first.id == second.id else {})
