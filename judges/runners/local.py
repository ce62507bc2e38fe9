"""Running a transformers language model in this process."""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from statistics import fmean
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from mc3d.judges.batches import Budget
from mc3d.judges.expert import JudgeError
from mc3d.judges.runner import Continuation, Decoding, Draw, Encoder, ReplyStates, Tokens, Written
from mc3d.judges.runners import devices, self_check
from mc3d.judges.runners.cache import cache_size
from mc3d.judges.runners.generation import Writer
from mc3d.judges.runners.head import SelectiveHead, install_head
from mc3d.judges.runners.limits import length_limit
from mc3d.judges.runners.padded import PaddedReader
from mc3d.judges.runners.plain import PlainReader
from mc3d.judges.runners.shared import SharingReader, can_share
from mc3d.judges.runners.states import catching_states
from mc3d.judges.runners.tokens import TransformersEncoder

TokenMeasure = Callable[[Tensor, Tensor], Tensor]
"""A function from the logits at some positions, and the tokens at those positions, to one number for each."""
ANY_TOKEN = [0]
"""A dummy reply of one token, which asks only for the logits after the prompt."""
WRITERS_AT_ONCE = 16
"""About how many long answers share a batch, even beyond its budget. A step for many costs little more than for one."""


class Reader(Protocol):
    """A way to put several sequences through a model at once."""

    def order(self, item: Continuation) -> Any:
        """Return a sort key that brings together the sequences that are cheap to read together."""

    def fit(self, items: list[Continuation], tokens: int) -> int:
        """Return how many of the first items fit in one pass of that many tokens: at least one."""

    def logits(self, items: list[Continuation]) -> Tensor:
        """Return the logits that predict each token of each reply, one row for each token."""

    def as_loaded(self) -> AbstractContextManager[None]:
        """Return a context in which the model behaves as transformers loaded it, so that `generate` works."""


class LocalRunner:
    """A `Runner` in this process. Threads take turns with it, as those of an old and a new panel do in a reload."""

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        revision: str,
        batch_tokens: int,
        cache_bytes: int | None,
        *,
        plain: bool = False,
    ) -> None:
        """Take over a model. Unless `plain`, rebuild it for speed, and raise `Mismatch` if that changes its results."""
        devices.avoid_cudnn_attention()
        self.device, self.footprint = str(model.device), devices.footprint_of(model)
        self.identity: dict[str, str] = {"revision": revision, "dtype": str(model.dtype)}
        self._model = model.eval()
        self._tokenizer = tokenizer
        self._budget = Budget(batch_tokens, torch.OutOfMemoryError)
        self._turn = threading.RLock()
        self._encoder_decoder = bool(model.config.is_encoder_decoder)
        decoder_start = self._find_decoder_start() if self._encoder_decoder else []
        self._writer = Writer(model, tokenizer, decoder_start)
        self._head = SelectiveHead(model.get_output_embeddings().weight, None)
        self._reader: Reader = PlainReader(model, self._head, decoder_start)
        if plain:
            self.identity["path"] = "plain"
        else:
            self._speed_up(decoder_start, cache_bytes)

    def set_limits(self, batch_tokens: int, cache_bytes: int | None) -> None:
        """Change the size of batches, and of the prefix cache."""
        with self._turn:
            if batch_tokens != self._budget.max_tokens:
                self._budget = Budget(batch_tokens, torch.OutOfMemoryError)
            if isinstance(self._reader, SharingReader):
                self._reader.resize_cache(cache_size(cache_bytes, self._model.device))

    def encoder(self, chat_template: bool) -> Encoder:
        return TransformersEncoder(self._tokenizer, chat_template=chat_template, encoder_decoder=self._encoder_decoder)

    def length_limit(self, requested: int | None) -> int:
        return length_limit(self._model, self._tokenizer, requested)

    def warm_up(self) -> None:
        """Run a full batch, so that no request waits while a GPU loads its kernels and allocates its memory."""
        length = min(self.length_limit(None) - 1, self._budget.max_tokens, 512)
        token_ids = range(min(self._budget.max_tokens // length, len(self._head.weight)))
        self.next_token_logits([[token_id] * length for token_id in token_ids], ANY_TOKEN)

    def next_token_logits(self, prompts: Sequence[Tokens], candidates: Tokens) -> list[list[float]]:
        items = [Continuation(prompt, ANY_TOKEN) for prompt in prompts]
        return self._in_batches(lambda batch: self._logits(batch, candidates).tolist(), items)

    def next_token_mass(self, prompt: Tokens, candidates: Tokens) -> float:
        with self._turn:
            logits = self._logits([Continuation(prompt, ANY_TOKEN)], None)[0]
        return float(logits.softmax(dim=0)[candidates].sum())

    def reply_logprobs(self, continuations: Sequence[Continuation]) -> list[list[float]]:
        return self._by_token(continuations, _logprobs)

    def reply_divergences(self, continuations: Sequence[Continuation]) -> list[list[float]]:
        return self._by_token(
            continuations, lambda logits, _: logits.logsumexp(dim=1) - logits.mean(dim=1) - math.log(logits.shape[1])
        )

    def reply_top_logprobs(self, continuations: Sequence[Continuation], k: int) -> list[list[float]]:
        if k > (vocabulary := self._model.config.get_text_config().vocab_size):
            raise JudgeError(f"`top_k` is {k}, but the model's vocabulary has only {vocabulary} tokens. Lower it.")
        return self._by_token(
            continuations, lambda logits, _: logits.topk(k).values.mean(dim=1) - logits.logsumexp(dim=1)
        )

    def reply_states(self, continuations: Sequence[Continuation], depths: Sequence[float]) -> list[ReplyStates]:
        # A reader leaves out the last token, from which nothing is predicted. The dummy makes it read the real last.
        items = [Continuation(item.prompt, item.reply + ANY_TOKEN) for item in continuations]
        rows = self._in_batches(partial(self._mean_states, depths), items)
        return [ReplyStates(row[1:], row[0], len(item.reply)) for row, item in zip(rows, continuations, strict=True)]

    def generate(self, draws: Sequence[Draw], decoding: Decoding) -> list[Written | None]:
        discount = max(1, WRITERS_AT_ONCE * decoding.max_new_tokens // self._budget.max_tokens)
        with self._turn, self._reader.as_loaded():
            self._head.positions = self._head.rows = None
            return self._budget.in_padded_batches(
                partial(self._writer.write, decoding),
                draws,
                lambda draw: math.ceil((len(draw.prompt) + decoding.max_new_tokens) / discount),
            )

    def _speed_up(self, decoder_start: Tokens, cache_bytes: int | None) -> None:
        model, layer = self._model, self._model.get_output_embeddings()
        if type(layer) is not nn.Linear:
            raise self_check.Mismatch("Its output layer is quantised, or has an adapter.")
        samples = self_check.samples(lambda text: self._tokenizer(text, add_special_tokens=False)["input_ids"])
        plain = [self._logits([sample], None) for sample in samples]
        self._head = install_head(model, layer)
        self._reader = PaddedReader(model, self._head, decoder_start)
        if can_share(model.config) and len(self.footprint) == 1:
            self._reader = SharingReader(model, self._head, cache_size(cache_bytes, model.device))

        def fast() -> list[Tensor]:
            """Read two samples together, and then the third, whose opening may come from the cache."""
            first_two = torch.split(self._logits(samples[:2], None), [len(sample.reply) for sample in samples[:2]])
            return [*first_two, self._logits(samples[2:], None)]

        self_check.require_agreement(model, plain, fast)
        if isinstance(self._reader, SharingReader):
            self._reader.forget()

    def _by_token(self, continuations: Sequence[Continuation], measure: TokenMeasure) -> list[list[float]]:
        return self._in_batches(partial(self._measure_replies, measure), continuations)

    def _in_batches(
        self, run: Callable[[list[Continuation]], list[list[float]]], items: Sequence[Continuation]
    ) -> list[list[float]]:
        with self._turn:
            results = self._budget.in_batches(run, items, self._reader.order, self._reader.fit)
            if len(items) > 1:
                # No mask hides a NaN, so one sequence's overflow spoils the rest of its batch. Read those again alone.
                for row, item in enumerate(items):
                    if any(map(math.isnan, results[row])):
                        results[row] = run([item])[0]
        return results

    def _measure_replies(self, measure: TokenMeasure, batch: list[Continuation]) -> list[list[float]]:
        targets = torch.tensor([token for item in batch for token in item.reply], device=self._model.device)
        # Only a reply longer than the budget takes several passes. Its logits at once would fill the device.
        step = self._budget.max_tokens
        parts = [slice(start, start + step) for start in range(0, len(targets), step)]
        measures = torch.cat([measure(self._logits(batch, None, part), targets[part]) for part in parts]).cpu()
        return [part.tolist() for part in torch.split(measures, [len(item.reply) for item in batch])]

    def _mean_states(self, depths: Sequence[float], batch: list[Continuation]) -> list[list[float]]:
        """Return for each reply, without its dummy token, the mean log-probability and then the mean states."""
        lengths = [len(item.reply) for item in batch]

        def at_outputs(hidden: Tensor) -> Tensor:
            # The plain reader sets no positions, and reads one sequence at a time.
            return hidden[0, -lengths[0] :] if self._head.positions is None else hidden[self._head.positions]

        with catching_states(self._model, depths, at_outputs) as caught:
            logprobs = self._measure_replies(_logprobs, batch)
        # The first output of each reply is at the prompt's last token.
        by_reply = torch.split(torch.cat(caught, dim=1), lengths)
        means = torch.stack([states[1:].mean(dim=0) for states in by_reply]).tolist()
        return [[fmean(each[:-1]), *states] for each, states in zip(logprobs, means, strict=True)]

    @torch.inference_mode()
    def _logits(self, batch: list[Continuation], rows: Tokens | None, part: slice = slice(None)) -> Tensor:
        self._head.rows, self._head.part = rows, part
        return self._reader.logits(batch).to(self._model.device)

    def _find_decoder_start(self) -> Tokens:
        """Return the tokens that the decoder reads before its first word: its start token and, for BART, a BOS."""
        target = self._tokenizer(text_target="A", return_special_tokens_mask=True)
        leading: Tokens = target["input_ids"][: target["special_tokens_mask"].index(0)]
        start: int | None = self._model.generation_config.decoder_start_token_id
        return leading if start is None else [start, *leading]


def _logprobs(logits: Tensor, tokens: Tensor) -> Tensor:
    return -cross_entropy(logits, tokens, reduction="none")
