"""Generating one local model's reply to each of a file's contexts."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from mc3d.cli.offline.checkpoint import Checkpoint
from mc3d.cli.output.console import progress
from mc3d.files.draws import seeded_draw
from mc3d.judges.expert import READING_VERSION, Failure, JudgeError, Pair, Turn, fingerprint_of
from mc3d.judges.fitting import Context, Fitted, check_probe, fit
from mc3d.judges.loader import model_loader
from mc3d.judges.runner import Decoding, Draw, Encoder, Runner, Tokens, Written
from mc3d.judges.specs import ModelSpec

CONTEXTS_AT_ONCE = 32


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
    """Whether the model had room for all of the context."""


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

    Replies in the checkpoint are reused. A context gets no reply if the model cannot read it, or has no room for the
    parts that are never left out.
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
    no_room = f"Its limit of {limit} tokens leaves no room for a context. Lower --max-new-tokens."
    check_probe(_fit_prompt(encoder, "Hi", generation.instruction, room), no_room)
    decoding = Decoding(
        max_new_tokens=generation.max_new_tokens,
        temperature=generation.temperature,
        one_line=not encoder.uses_chat_template,
    )
    description = {**runner.identity, **asdict(generation), "name": name, "limit": limit, "reading": READING_VERSION}
    fingerprint = "replies-" + fingerprint_of(description)
    replies = {key: GeneratedReply(*saved) for key, saved in checkpoint.read(fingerprint, contexts).items()}
    unanswered = [key for key in contexts if key not in replies]
    with progress(f"Writing with {name}", len(unanswered)) as advance:
        advance(0)
        for start in range(0, len(unanswered), CONTEXTS_AT_ONCE):
            keys = unanswered[start : start + CONTEXTS_AT_ONCE]
            fitted = {key: _fit_prompt(encoder, contexts[key], generation.instruction, room) for key in keys}
            prompts = {key: prompt for key, prompt in fitted.items() if isinstance(prompt, Fitted)}
            draws = [Draw(prompt.inputs[0], seeded_draw(generation.seed, name, key)) for key, prompt in prompts.items()]
            new_replies = {}
            for (key, prompt), output in zip(prompts.items(), runner.generate(draws, decoding), strict=True):
                if not isinstance(output, Written):
                    raise JudgeError("Its output is not a number. Try --dtype bfloat16 or float32.")
                new_replies[key] = GeneratedReply(output.text, output.cut, not prompt.shortened)
            checkpoint.add(fingerprint, new_replies)
            replies |= new_replies
            advance(len(keys))
    return replies


def _fit_prompt(encoder: Encoder, context: Context, instruction: str | None, room: int) -> Fitted[Tokens] | Failure:
    """Return a prompt with as much of the context as fits in `room` tokens, or why the model cannot reply to it."""
    opening = [Turn(None, instruction)] if instruction else []
    return fit(Pair(context), lambda turns: [encoder.conversation([*opening, *turns])], encoder, room)
