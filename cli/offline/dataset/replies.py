"""Generating one local model's reply to each of a file's contexts."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from mc3d.cli.offline.checkpoint import Checkpoint
from mc3d.cli.offline.sample import seeded_draw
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
class GenerationSettings:
    """The settings that all the models generate with. The fields' names are hashed into the checkpoint's file name."""

    max_new_tokens: int
    temperature: float
    seed: int
    instruction: str | None = None


class GeneratedReply(NamedTuple):
    """A model's reply to one context. The checkpoint stores the fields in this order."""

    text: str
    cut_off: bool
    """Whether the reply was stopped by `max_new_tokens`."""
    saw_whole_context: bool
    """Whether the model had room for every turn of the context."""


def model_name(source: str) -> str:
    """Return a model's name: its name on the hub, or the last part of its folder's path."""
    return Path(source).resolve().name if Path(source).is_dir() else source


def generate_replies(
    model: ModelSpec,
    contexts: Mapping[str, Context],
    generation: GenerationSettings,
    checkpoint: Checkpoint,
    batch_tokens: int,
) -> dict[str, GeneratedReply]:
    """Load the model and return its replies, under the same keys as the contexts.

    Replies in the checkpoint are reused. A context whose last turn does not fit in the model gets no reply.
    """
    name = model_name(model.source)
    try:
        return _generate(name, model_loader(batch_tokens).runner(model), contexts, generation, checkpoint)
    except JudgeError as error:
        raise JudgeError(f"{model.source} cannot write replies. {error}") from error


def _generate(
    name: str, runner: Runner, contexts: Mapping[str, Context], generation: GenerationSettings, checkpoint: Checkpoint
) -> dict[str, GeneratedReply]:
    encoder, limit = runner.encoder(chat_template=True), runner.length_limit(None)
    room = limit - generation.max_new_tokens
    if room <= 0 or _fit_prompt(encoder, "Hi", generation.instruction, room) is None:
        raise JudgeError(f"Its limit of {limit} tokens leaves no room for a context. Lower --max-new-tokens.")
    decoding = Decoding(
        max_new_tokens=generation.max_new_tokens,
        temperature=generation.temperature,
        one_line=not encoder.uses_chat_template,
    )
    fingerprint = "replies-" + fingerprint_of({**runner.identity, **asdict(generation), "name": name, "limit": limit})
    replies = {key: GeneratedReply(*saved) for key, saved in checkpoint.read(fingerprint, contexts).items()}
    unanswered = [key for key in contexts if key not in replies]
    with progress(f"Writing with {name}", len(unanswered)) as advance:
        advance(0)
        for start in range(0, len(unanswered), CONTEXTS_AT_ONCE):
            keys = unanswered[start : start + CONTEXTS_AT_ONCE]
            fitted = {key: _fit_prompt(encoder, contexts[key], generation.instruction, room) for key in keys}
            prompts = {key: prompt for key, prompt in fitted.items() if prompt is not None}
            draws = [Draw(prompt.tokens, seeded_draw(generation.seed, name, key)) for key, prompt in prompts.items()]
            new_replies = {}
            for (key, prompt), output in zip(prompts.items(), runner.generate(draws, decoding), strict=True):
                if output is None:
                    raise JudgeError("Its output is not a number. Try --dtype bfloat16 or float32.")
                has_every_turn = len(prompt.turns) == len(as_turns(contexts[key]))
                new_replies[key] = GeneratedReply(output.text, output.cut, has_every_turn)
            checkpoint.add(fingerprint, new_replies)
            replies |= new_replies
            advance(len(keys))
    return replies


@dataclass(frozen=True)
class _Prompt:
    """A prompt's tokens, and the turns of the context that it includes."""

    tokens: Tokens
    turns: Sequence[Turn]

    def __len__(self) -> int:
        return len(self.tokens)


def _fit_prompt(encoder: Encoder, context: Context, instruction: str | None, room: int) -> _Prompt | None:
    """Return a prompt with as many of the newest turns as fit in `room` tokens, or None if no text fits."""
    opening = [Turn(None, instruction)] if instruction else []
    fitted = fit_turns(Pair(context), room, lambda turns: [_Prompt(encoder.conversation([*opening, *turns]), turns)])
    if not fitted or not any(turn.content.strip() for turn in fitted[0].turns):
        return None
    return fitted[0]
