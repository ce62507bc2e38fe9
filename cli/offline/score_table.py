"""Conversion of a scored file's rows to experts' results, and to the arrays that calibration takes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mc3d.crc.calibration import sides_of
from mc3d.crc.margins import POOLING, Strategy
from mc3d.crc.scored import Labelled, numbers_for
from mc3d.daemon.assembly import missing_score
from mc3d.daemon.verdicts import ExpertResults, logit_of, value_of
from mc3d.files.pairs import FilePair, require_current_scores
from mc3d.files.scored_text import stale_experts
from mc3d.judges.expert import PROBABILITY_CLIP, ExpertResult, Score


def results_in(rows: Sequence[FilePair], experts: Sequence[str]) -> list[ExpertResults]:
    """Return the experts' results as each row records them. Raises if a row lacks one, or has one for other text."""
    require_current_scores(rows, experts)
    results: list[ExpertResults] = []
    for row in rows:
        supplied = row.pair.results_by_folded_name()
        if missing := [name for name in experts if name.casefold() not in supplied]:
            raise row.place.problem(missing_score(missing[0], None))
        results.append({name: _with_saved_logit(supplied[name.casefold()], row, name) for name in experts})
    return results


def stale_in(rows: Sequence[FilePair]) -> set[str]:
    """Return the case-folded names of the experts that have a result for other text in any row."""
    return {name for row in rows for name in stale_experts(row.pair)}


def labelled_columns(rows: Sequence[FilePair], experts: Sequence[str]) -> Labelled:
    """Return the rows' scores and labels as arrays. A missing label counts as a tie."""
    return columns_of(rows, results_in(rows, experts), experts)


def columns_of(rows: Sequence[FilePair], results_by_row: Sequence[ExpertResults], experts: Sequence[str]) -> Labelled:
    """Return these results of the rows, and their labels, as arrays."""
    return Labelled(
        scores=np.array([[value_of(row[name]) for name in experts] for row in results_by_row], dtype=np.float64),
        logits=np.array([[logit_of(row[name]) for name in experts] for row in results_by_row], dtype=np.float64),
        key=numbers_for(row.id for row in rows),
        group=numbers_for(_conversation_name(row) for row in rows),
        side=sides_of([row.label or "tie" for row in rows]),
    )


def require_logits(rows: Sequence[FilePair], experts: Sequence[str], strategy: Strategy) -> None:
    """Raise if the strategy pools logits, and a row has a model's probability near 0 or 1 without its logit.

    The logit cannot be recovered from such a probability. A rule that was fitted on the clipped value would not hold
    for the logits that the model really gives.
    """
    if strategy not in POOLING:
        return
    wanted = {name.casefold() for name in experts}
    for row in rows:
        scored_by_models = wanted.intersection(name.casefold() for name in row.fingerprints)
        without_logit = scored_by_models - row.logits.keys()
        for name, result in row.pair.supplied_results().items():
            if name.casefold() in without_logit and _is_saturated(result):
                raise row.place.problem(
                    f"{strategy} needs logits.{name}, because the probability is too close to 0 or 1. "
                    "Run `mc3d score` to add it."
                )


def _conversation_name(row: FilePair) -> str:
    conversation = row.conversation
    return conversation.hex() if isinstance(conversation, bytes) else conversation


def _is_saturated(result: ExpertResult) -> bool:
    probability = result.probability if isinstance(result, Score) else None
    return probability is not None and not PROBABILITY_CLIP < probability < 1 - PROBABILITY_CLIP


def _with_saved_logit(result: ExpertResult, row: FilePair, expert: str) -> ExpertResult:
    if isinstance(result, Score) and result.probability is not None and expert.casefold() in row.logits:
        return replace(result, logit=row.logits[expert.casefold()])
    return result
