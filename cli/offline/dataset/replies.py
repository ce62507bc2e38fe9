"""One local model's reply to each of a file's contexts."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from mc3d.cli.offline.checkpoint import Checkpoint
from mc3d.cli.offline.sample import draw
from mc3d.cli.output.console import progress
from mc3d.judges.expert import JudgeError, Pair, Turn, fingerprint_of
from mc3d.judges.loader import model_loader
from mc3d.judges.prompts import fit_turns
from mc3d.judges.runner import Decoding, Draw, Encoder, Runner, Tokens
from mc3d.judges.specs import ModelSpec
from mc3d.judges.turns import as_turns

CONTEXTS_AT_ONCE = 32

Context = str | tuple[Turn, ...]


@dataclass(frozen=True, kw_only=True)
class Writing:
    """What is the same for every model."""

    max_new_tokens: int
    temperature: float
    seed: int
    instruction: str | None = None


class Reply(NamedTuple):
    text: str
    cut: bool
    saw_all: bool
    """Whether the model had room for every turn of the context."""


def model_name(source: str) -> str:
    """A hub's name as it is, and a folder's without its path."""
    return Path(source).resolve().name if Path(source).is_dir() else source


def replies_of(
    model: ModelSpec, contexts: Mapping[str, Context], writing: Writing, checkpoint: Checkpoint, batch_tokens: int
) -> dict[str, Reply]:
    """By the contexts' keys, without those whose last turn does not fit."""
    name = model_name(model.source)
    try:
        return _replies(name, model_loader(batch_tokens).runner(model), contexts, writing, checkpoint)
    except JudgeError as error:
        raise JudgeError(f"{model.source} cannot write replies. {error}") from error


def _replies(
    name: str, runner: Runner, contexts: Mapping[str, Context], writing: Writing, checkpoint: Checkpoint
) -> dict[str, Reply]:
    encoder, limit = runner.encoder(chat_template=True), runner.length_limit(None)
    room = limit - writing.max_new_tokens
    if room <= 0 or not _prompt(encoder, "Hi", writing.instruction, room):
        raise JudgeError(f"It takes {limit} tokens, and none is left for a context. Lower --max-new-tokens.")
    decoding = Decoding(
        max_new_tokens=writing.max_new_tokens, temperature=writing.temperature, one_line=not encoder.uses_chat_template
    )
    fingerprint = "replies-" + fingerprint_of({**runner.identity, **asdict(writing), "name": name, "limit": limit})
    replies = {key: Reply(*kept) for key, kept in checkpoint.read(fingerprint, contexts).items()}
    waiting = [key for key in contexts if key not in replies]
    with progress(f"Writing with {name}", len(waiting)) as advance:
        advance(0)
        for start in range(0, len(waiting), CONTEXTS_AT_ONCE):
            keys = waiting[start : start + CONTEXTS_AT_ONCE]
            prompts = {key: fit for key in keys if (fit := _prompt(encoder, contexts[key], writing.instruction, room))}
            draws = [Draw(tokens, draw(writing.seed, name, key)) for key, (tokens, _) in prompts.items()]
            new = {}
            for (key, (_, saw_all)), written in zip(prompts.items(), runner.generate(draws, decoding), strict=True):
                if written is None:
                    raise JudgeError("Its output is not a number. Try --dtype bfloat16 or float32.")
                new[key] = Reply(written.text, written.cut, saw_all)
            checkpoint.add(fingerprint, new)
            replies |= new
            advance(len(keys))
    return replies


@dataclass(frozen=True)
class _Prompt:
    tokens: Tokens
    turns: Sequence[Turn]

    def __len__(self) -> int:
        return len(self.tokens)


def _prompt(encoder: Encoder, context: Context, instruction: str | None, room: int) -> tuple[Tokens, bool] | None:
    """With as many of the newest turns as fit, and whether that is all of them."""
    opening = [Turn(None, instruction)] if instruction else []
    fitted = fit_turns(Pair(context), room, lambda turns: [_Prompt(encoder.conversation([*opening, *turns]), turns)])
    if not fitted or not any(turn.content.strip() for turn in fitted[0].turns):
        return None
    return fitted[0].tokens, len(fitted[0].turns) == len(as_turns(context))
