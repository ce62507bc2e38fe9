"""Gathering a row's conversation from the columns that hold it, in the same way for every layout.

A column that fits none of these rules is left alone, and `unseen_columns` tells the user which option shows it.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from mc3d.daemon.records.message_parts import as_list
from mc3d.daemon.records.messages import ASSISTANTS
from mc3d.files.cells import as_text, structure_in
from mc3d.files.fields import REPLIES, Fields, bare_name, lacks_replies
from mc3d.files.message_cells import Shape, is_conversation, is_documents, is_lines, is_request, value_in
from mc3d.files.turns import Turns, as_context, as_turns, bare_text, is_part_of, joined, read_turns

QUESTIONS = (
    *("prompt", "question", "instruction", "query", "input"),
    *("user_prompt", "user_question", "user_query", "user_input", "user_message"),
)
CONTINUED_IN = {"instruction": ("input",)}
"""The columns that hold the rest of a question."""
WHOLE_CONVERSATIONS = ("messages", "conversations", "conversation")
HISTORIES = ("history", "chat_history", "conversation_history", "message_history", "previous_turns")
COLUMNS_BY_FIELD = {
    "system": ("system", "system_prompt", "system_message", "system_instruction", "system_instructions"),
    "tools": ("tools", "functions"),
    # Not ground_truth, gold or answer, which often hold the label.
    "reference": (
        *("reference", "references", "reference_answer", "gold_answer"),
        *("retrieved_contexts", "retrieval_context", "retrieved_documents"),
    ),
}
"""The columns that fill each of a pair's fields beside its context."""
COLUMNS: dict[str, Shape | None] = {
    **dict.fromkeys(QUESTIONS, is_conversation),
    **{name: is_documents for names in COLUMNS_BY_FIELD.values() for name in names},
    **dict.fromkeys((*WHOLE_CONVERSATIONS, *HISTORIES)),
}
"""The structure that a table's cell may hold, for each column. Earlier turns are parsed later, in every format."""


def gather(fields: Fields) -> None:
    """Move the columns that hold a row's conversation into `context`, `system`, `tools` and `reference`.

    The context comes from one place: the layout, a request, a question or a whole conversation, in that order.
    """
    _take_request(fields)
    _take_question(fields, QUESTIONS)
    for column in _columns(fields, WHOLE_CONVERSATIONS):
        _take_whole_conversation(fields, column)
    for column in _columns(fields, HISTORIES):
        _take_history(fields, column)
    for field, names in COLUMNS_BY_FIELD.items():
        _take_beside_context(fields, field, names)


def take_own_question(fields: Fields, *names: str) -> None:
    """Fill the context from a layout's own columns before any other. If all are empty, the context is empty too."""
    # A null `prompt` says that the replies begin with the question. A null `instruction` is only empty.
    if any(fields[name] is not None or name in CONTINUED_IN for name in fields.keys() & names):
        _take_question(fields, (*names, *QUESTIONS))
        fields.setdefault("context", "")


def _take_request(fields: Fields) -> None:
    """Take the messages, system prompt and tools of a request, as in the `input` of OpenAI's preference format."""
    column = next(iter(_columns(fields, ("context", "input"))), "context")
    if not is_request(body := structure_in(fields.get(column))):
        return
    del fields[column]
    request = dict(body)
    fields["context"] = _without_reply(read_turns(request.pop("messages"), f"{column}.messages"), fields)
    for name in _columns(request, ("system", *COLUMNS_BY_FIELD["tools"])):
        fields[name] = fields.get(name) or request.pop(name)
    if request:
        fields[f"original_{column}"] = request


def _take_question(fields: Fields, names: tuple[str, ...]) -> None:
    """Make the first of these columns that has text the context, unless the row has one."""
    if "context" in fields:
        return
    for column in _columns(fields, names):
        columns = [column, *_columns(fields, CONTINUED_IN.get(bare_name(column), ()))]
        if any(fields[name] not in (None, "", []) for name in columns):
            fields["context"] = _one_after_another([as_context(fields.pop(name), name) for name in columns])
            return


def _one_after_another(parts: Sequence[Any]) -> str | Turns:
    if all(isinstance(part, str) for part in parts):
        return "\n\n".join(filter(None, parts))
    return [turn for part in filter(None, parts) for turn in as_turns(part)]


def _take_whole_conversation(fields: Fields, column: str) -> None:
    """Make a column such as `messages` the context, unless the row has one, or it ends in a third reply."""
    if "context" in fields or not is_conversation(messages := value_in(fields[column], column, is_conversation)):
        return
    turns = _without_reply(read_turns(messages, column), fields)
    if turns and (not _ends_with_assistant(turns) or lacks_replies(fields.keys())):
        del fields[column]
        fields["context"] = turns


def _take_history(fields: Fields, column: str) -> None:
    """Put a column of text or messages at the start of the context, after its system turn."""
    history = _exchanges_as_messages(structure_in(value_in(fields[column], column, is_conversation)))
    if not (is_conversation(history) or is_lines(as_list(history))):
        return
    earlier, context = as_context(history, column), as_context(fields.get("context"), "context")
    del fields[column]
    if not earlier:
        return
    if isinstance(earlier, list) and is_part_of(context, earlier):
        earlier = _without_reply(earlier, fields)
    if isinstance(context, list) and context[0].role == "system":
        fields["context"] = joined(context[:1], joined(earlier, context[1:]))
    else:
        fields["context"] = joined(earlier, context)


def _exchanges_as_messages(history: Any) -> Any:
    """Return [question, answer] lists, as LLaMA-Factory has them, as messages. Any other value is unchanged."""
    messages = []
    for exchange in as_list(history):
        match exchange:
            case [str() | None as question, str() | None as answer]:
                messages += [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
            case _:
                return history
    return [message for message in messages if message["content"]]


def _without_reply(turns: Turns, fields: Fields) -> Turns:
    """Return turns without the last if it is an assistant's turn in a reply, which would give the winner away."""
    replies = [turn for name in REPLIES for turn in read_turns(fields.get(name) or [], name, "assistant")]
    ends_in_reply = _ends_with_assistant(turns) and bare_text(turns[-1]) in map(bare_text, replies)
    return turns[:-1] if ends_in_reply else turns


def _ends_with_assistant(turns: Turns) -> bool:
    return any(turn.role.casefold() in ASSISTANTS for turn in turns[-1:])


def _take_beside_context(fields: Fields, field: str, names: tuple[str, ...]) -> None:
    """Fill `system`, `tools` or `reference` from all of its columns that the row has."""
    values: list[Any] = []
    for value in map(fields.pop, _columns(fields, names)):
        if value not in (None, "", [], {}, *values):
            # Any other value becomes text, which reads the same from every format.
            values.append(value if is_documents(value) else str(as_text(value)))
    if values:
        fields[field] = values[0] if len(values) == 1 else [item for value in values for item in as_list(value)]


def _columns(fields: Fields, names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the row's columns that have these names in any spelling, in the order of the names."""
    return _named(tuple(fields), names)


@lru_cache(maxsize=1024)
def _named(columns: tuple[str, ...], names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(column for name in names for column in columns if bare_name(column) == bare_name(name))
