"""Scoring a file's pairs with no daemon."""

import asyncio
import gc
import logging
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple
from itertools import groupby
from pathlib import Path

from mc3d.cli.offline.checkpoint import DEFAULT_FOLDER, Checkpoint
from mc3d.cli.offline.readings import Reading
from mc3d.cli.offline.score_table import results_in
from mc3d.cli.offline.scored_rows import (
    ScoredFile,
    count_abstentions,
    count_shortened,
    reusable_result,
    text_digest,
    with_results,
)
from mc3d.cli.output.console import progress
from mc3d.config.experts import ExpertSettings
from mc3d.config.settings import LimitSettings, Settings
from mc3d.daemon.assembly import expert_specs, unmet_needs
from mc3d.daemon.verdicts import ExpertResults
from mc3d.files.pairs import FilePair, require_current_scores
from mc3d.files.scored_text import stale_experts
from mc3d.judges.expert import Expert, ExpertResult, Failure, JudgeError, Score
from mc3d.judges.light_install import require_loadable
from mc3d.judges.loader import close_servers, group_by_models, load_experts
from mc3d.judges.panel import Panel
from mc3d.judges.specs import ExpertSpec, SuppliedSpec
from mc3d.judges.worker import ROUND_PAIRS

log = logging.getLogger(__name__)


def require_expert_inputs(experts: Sequence[ExpertSettings], rows: Sequence[FilePair]) -> None:
    """Raise for the first row that lacks something that an expert needs, such as text or a supplied score."""
    for row in rows:
        for unmet_need in unmet_needs(experts, row.pair, None):
            raise row.place.problem(unmet_need)
    require_current_scores(rows, [expert.name for expert in experts if expert.score == "supplied"])


def score_rows(
    panel: Panel, rows: Sequence[FilePair], advance: Callable[[int], None], *, keep_thoughts: bool
) -> Iterator[ExpertResults]:
    """Score the rows with a panel whose models are all loaded, and return the results in the rows' order."""
    advance(0)
    results: dict[int, ExpertResults] = {}
    with asyncio.Runner() as runner:
        for batch in _batches(rows):
            pairs = [rows[index].pair.for_experts(keep_thoughts=keep_thoughts) for index in batch]
            batch_results = runner.run(panel.score(pairs))
            results.update(zip(batch, batch_results, strict=True))
            advance(len(batch))
    return (results[index] for index in range(len(rows)))


def score_file(rows: Sequence[FilePair], settings: Settings, checkpoint: Path | None = DEFAULT_FOLDER) -> ScoredFile:
    """Score the rows with the voting experts, keeping one model in memory at a time.

    Results that the rows or the checkpoint already have are reused. A learned expert's go into neither.
    """
    require_expert_inputs(settings.voters, rows)
    specs = expert_specs(settings.model_copy(update={"experts": settings.voters}))
    require_loadable(specs)
    scorer = _FileScorer(
        rows, Checkpoint(checkpoint), len(specs), settings.learner, keep_thoughts=settings.keep_thoughts
    )
    for specs_sharing_a_model in group_by_models(specs):
        scorer.score_with(specs_sharing_a_model, settings.limits)

    results_by_expert = {spec.name: scorer.results[spec.name] for spec in specs}
    learner = settings.learner
    fingerprints = {name: scorer.fingerprints[name] for name in results_by_expert if name != learner}
    models = [spec.name for spec in specs if spec.name != learner and not isinstance(spec, SuppliedSpec)]
    rescored = {name.casefold() for name in models}
    scored = [
        with_results(
            row,
            {name: results_by_expert[name][index] for name in fingerprints},
            fingerprints,
            dict.fromkeys(models, scorer.digests[index]),
        )
        for index, row in enumerate(rows)
    ]
    return ScoredFile(
        rows=[fields for fields, _ in scored],
        pairs=[pair for _, pair in scored],
        abstentions=count_abstentions(results_by_expert),
        shortened=count_shortened(results_by_expert),
        removed=Counter(name for row in rows for name in sorted(stale_experts(row.pair) - rescored)),
        computed=scorer.computed,
        reused=scorer.reused,
        reading=Reading(learner, scorer.fingerprints[learner], results_by_expert[learner]) if learner else None,
    )


class _FileScorer:
    """A collector of experts' results. It keeps no reference to an expert, so that each model can be freed."""

    def __init__(
        self,
        rows: Sequence[FilePair],
        checkpoint: Checkpoint,
        expert_count: int,
        learner: str | None,
        *,
        keep_thoughts: bool,
    ) -> None:
        self._rows, self._checkpoint, self._expert_count = rows, checkpoint, expert_count
        self._learner, self._keep_thoughts = learner, keep_thoughts
        self.digests = [text_digest(row, keep_thoughts=keep_thoughts) for row in rows]
        self.results: dict[str, list[ExpertResult]] = {}
        self.fingerprints: dict[str, str] = {}
        self.computed = self.reused = 0
        self._has_loaded_a_model = False

    def score_with(self, specs: Sequence[ExpertSpec], limits: LimitSettings) -> None:
        """Load experts that share a model, and record their results for every row."""
        if not isinstance(specs[0], SuppliedSpec):
            if self._has_loaded_a_model:
                gc.collect()  # The previous model has reference cycles, and would stay in memory beside this one.
            self._has_loaded_a_model = True
        experts = load_experts(specs, limits.batch_tokens, limits.prefix_cache_bytes)
        try:
            self._record_results(specs, experts)
        finally:
            close_servers(experts)

    def _record_results(self, specs: Sequence[ExpertSpec], experts: Sequence[Expert]) -> None:
        for spec, expert in zip(specs, experts, strict=True):
            for twin, fingerprint in self.fingerprints.items():
                if fingerprint == expert.fingerprint:
                    raise JudgeError(
                        f"Experts {twin} and {expert.name} are identical, so the panel would count one judge twice. "
                        "Give one of them a different prompt."
                    )
            self.fingerprints[expert.name] = expert.fingerprint
            if isinstance(spec, SuppliedSpec):
                self.results[expert.name] = [row[expert.name] for row in results_in(self._rows, [expert.name])]
            else:
                self.results[expert.name] = self._reuse_or_score(expert)

    def _reuse_or_score(self, expert: Expert) -> list[ExpertResult]:
        is_private = expert.name == self._learner
        checkpoint = Checkpoint(None) if is_private else self._checkpoint
        known = {} if is_private else self._known_results(expert)
        reused = sum(digest in known for digest in self.digests)
        self.reused += reused
        self.computed += len(self._rows) - reused

        unscored = {digest: row for digest, row in zip(self.digests, self._rows, strict=True) if digest not in known}
        digests, rows = list(unscored), list(unscored.values())
        title = f"Scoring with {expert.name} ({len(self.fingerprints)} of {self._expert_count})"
        with progress(title, len(rows)) as advance:
            advance(0)
            for batch in _batches(rows):
                results = _score_batch(expert, [rows[index] for index in batch], keep_thoughts=self._keep_thoughts)
                new = {digests[index]: result for index, result in zip(batch, results, strict=True)}
                checkpoint.add(
                    expert.fingerprint,
                    {digest: astuple(item) if isinstance(item, Score) else item for digest, item in new.items()},
                )
                known |= new
                advance(len(batch))
        return [known[digest] for digest in self.digests]

    def _known_results(self, expert: Expert) -> dict[str, ExpertResult]:
        """Return the expert's results that the checkpoint or the rows already have, by text digest."""
        saved = self._checkpoint.read(expert.fingerprint, set(self.digests))
        known = {digest: Failure(item) if isinstance(item, str) else Score(*item) for digest, item in saved.items()}
        for row, digest in zip(self._rows, self.digests, strict=True):
            if result := reusable_result(row, digest, expert.name, expert.fingerprint):
                known[digest] = result
        return known


def _batches(rows: Sequence[FilePair]) -> list[list[int]]:
    """Return the rows' indices in batches of similar length, to save padding.

    Rows with one context share a batch if they fit in one, so that a reply which several of them have is read once.
    """

    def sort_key(index: int) -> tuple[int, bytes, int]:
        pair = rows[index].pair
        context = pair.context_content()
        return len(context), context, len(pair.response_a or "") + len(pair.response_b or "")

    order = sorted(range(len(rows)), key=sort_key)
    batches: list[list[int]] = []
    for _, same_context in groupby(order, lambda index: rows[index].pair.context_content()):
        indices = list(same_context)
        if batches and len(batches[-1]) + len(indices) <= ROUND_PAIRS:
            batches[-1] += indices
        else:
            batches += [indices[start : start + ROUND_PAIRS] for start in range(0, len(indices), ROUND_PAIRS)]
    random.Random(0).shuffle(batches)  # With the short ones first, the progress bar would underestimate the time left.
    return batches


def _score_batch(expert: Expert, rows: Sequence[FilePair], *, keep_thoughts: bool) -> list[ExpertResult]:
    """Score the rows, returning only scores and the failures that would happen again, such as `too_long`.

    After any other failure the rows are retried one at a time, so that the error can name the row at fault.
    """
    try:
        results = expert.score([row.pair.for_experts(keep_thoughts=keep_thoughts) for row in rows])
        if all(isinstance(result, Score) or result.would_repeat for result in results):
            return results
    except Exception:
        if len(rows) == 1:
            log.exception("Expert %s failed on a pair.", expert.name)
    if len(rows) == 1:
        raise rows[0].place.problem(f"expert {expert.name} failed on it. See the log above for details.")
    return [result for row in rows for result in _score_batch(expert, [row], keep_thoughts=keep_thoughts)]
