"""Scoring a file's pairs with no daemon."""

import asyncio
import gc
import logging
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple
from pathlib import Path

from mc3d.cli.files.pairs import FilePair
from mc3d.cli.offline import scored_rows
from mc3d.cli.offline.checkpoint import DEFAULT_FOLDER, Checkpoint
from mc3d.cli.offline.score_table import outcomes_in
from mc3d.cli.offline.scored_rows import ScoredFile
from mc3d.cli.output.console import progress
from mc3d.config.experts import ExpertSettings
from mc3d.config.settings import LimitSettings, Settings
from mc3d.daemon.assembly import expert_specs, unmet_needs
from mc3d.daemon.verdicts import ExpertResults
from mc3d.judges.expert import Expert, ExpertResult, Failure, JudgeError, Score
from mc3d.judges.loader import by_models, load_experts
from mc3d.judges.panel import Panel
from mc3d.judges.specs import ExpertSpec, SuppliedSpec
from mc3d.judges.worker import ROUND_PAIRS

log = logging.getLogger(__name__)


def require_needs(experts: Sequence[ExpertSettings], rows: Sequence[FilePair]) -> None:
    for row in rows:
        for fault in unmet_needs(experts, row.pair, None):
            raise row.place.problem(fault)


def score_rows(panel: Panel, rows: Sequence[FilePair], advance: Callable[[int], None]) -> Iterator[ExpertResults]:
    """By a panel that is loaded whole."""
    advance(0)
    found: dict[int, ExpertResults] = {}
    with asyncio.Runner() as runner:
        for batch in _rounds(rows):
            outcomes = runner.run(panel.score([rows[index].pair.for_experts() for index in batch]))
            found.update(zip(batch, outcomes, strict=True))
            advance(len(batch))
    return (found[index] for index in range(len(rows)))


def score_file(rows: Sequence[FilePair], settings: Settings, checkpoint: Path | None = DEFAULT_FOLDER) -> ScoredFile:
    """The voters' scores, with one model in memory at a time. What the rows or the checkpoint have is not redone."""
    require_needs(settings.voters, rows)
    specs = expert_specs(settings.model_copy(update={"experts": settings.voters}))
    run = _Run(rows, Checkpoint(checkpoint), len(specs))
    for sharing in by_models(specs):
        run.score_with(sharing, settings.limits)

    columns = {spec.name: run.columns[spec.name] for spec in specs}
    fingerprints = {name: run.fingerprints[name] for name in columns}
    read_text = not all(isinstance(spec, SuppliedSpec) for spec in specs)
    written = [
        scored_rows.with_scores(
            row,
            {name: column[index] for name, column in columns.items()},
            fingerprints,
            run.digests[index] if read_text else None,
        )
        for index, row in enumerate(rows)
    ]
    return ScoredFile(
        rows=[fields for fields, _ in written],
        pairs=[pair for _, pair in written],
        abstentions=scored_rows.count_abstentions(columns),
        computed=run.computed,
        reused=run.reused,
    )


class _Run:
    """Keeps experts' results, and never an expert."""

    def __init__(self, rows: Sequence[FilePair], checkpoint: Checkpoint, experts: int) -> None:
        self._rows, self._checkpoint, self._experts = rows, checkpoint, experts
        self.digests = [scored_rows.text_digest(row) for row in rows]
        self.columns: dict[str, list[ExpertResult]] = {}
        self.fingerprints: dict[str, str] = {}
        self.computed = self.reused = 0
        self._has_loaded = False

    def score_with(self, specs: Sequence[ExpertSpec], limits: LimitSettings) -> None:
        if not isinstance(specs[0], SuppliedSpec):
            if self._has_loaded:
                gc.collect()  # The last model holds cycles, and would stay in memory beside this one.
            self._has_loaded = True
        for spec, expert in zip(
            specs, load_experts(specs, limits.batch_tokens, limits.prefix_cache_bytes), strict=True
        ):
            for twin, fingerprint in self.fingerprints.items():
                if fingerprint == expert.fingerprint:
                    raise JudgeError(f"Experts {twin} and {expert.name} are one judge twice. Vary the prompt.")
            self.fingerprints[expert.name] = expert.fingerprint
            if isinstance(spec, SuppliedSpec):
                self.columns[expert.name] = [found[expert.name] for found in outcomes_in(self._rows, [expert.name])]
            else:
                self.columns[expert.name] = self._column(expert)

    def _column(self, expert: Expert) -> list[ExpertResult]:
        kept = self._checkpoint.read(expert.fingerprint, set(self.digests))
        known = {digest: Failure(item) if isinstance(item, str) else Score(*item) for digest, item in kept.items()}
        for row, digest in zip(self._rows, self.digests, strict=True):
            if carried := scored_rows.carried_outcome(row, digest, expert.name, expert.fingerprint):
                known[digest] = carried
        reused = sum(digest in known for digest in self.digests)
        self.reused += reused
        self.computed += len(self._rows) - reused

        waiting = {digest: row for digest, row in zip(self.digests, self._rows, strict=True) if digest not in known}
        digests, rows = list(waiting), list(waiting.values())
        with progress(
            f"Scoring with {expert.name} ({len(self.fingerprints)} of {self._experts})", len(rows)
        ) as advance:
            advance(0)
            for batch in _rounds(rows):
                outcomes = _outcomes(expert, [rows[index] for index in batch])
                new = {digests[index]: outcome for index, outcome in zip(batch, outcomes, strict=True)}
                self._checkpoint.add(
                    expert.fingerprint,
                    {digest: astuple(item) if isinstance(item, Score) else item for digest, item in new.items()},
                )
                known |= new
                advance(len(batch))
        return [known[digest] for digest in self.digests]


def _rounds(rows: Sequence[FilePair]) -> list[list[int]]:
    """The rows' numbers, in rounds of like length that keep a conversation together, so that little is padding."""

    def size(index: int) -> tuple[int, bytes, int]:
        pair = rows[index].pair
        context = pair.context_content()
        return len(context), context, len(pair.response_a or "") + len(pair.response_b or "")

    order = sorted(range(len(rows)), key=size)
    rounds = [order[start : start + ROUND_PAIRS] for start in range(0, len(order), ROUND_PAIRS)]
    random.Random(0).shuffle(rounds)  # Short ones first would promise too early an end.
    return rounds


def _outcomes(expert: Expert, rows: Sequence[FilePair]) -> list[ExpertResult]:
    """Only what would repeat. Where the expert fails, the rows are tried singly to name the one at fault."""
    try:
        outcomes = expert.score([row.pair.for_experts() for row in rows])
        if all(isinstance(outcome, Score) or outcome.would_repeat for outcome in outcomes):
            return outcomes
    except Exception:
        if len(rows) == 1:
            log.exception("Expert %s failed on a pair.", expert.name)
    if len(rows) == 1:
        raise rows[0].place.problem(f"expert {expert.name} failed on it. The log above says where.")
    return [outcome for row in rows for outcome in _outcomes(expert, [row])]
