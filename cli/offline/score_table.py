"""A scored file's rows as the experts' outcomes, and as columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mc3d.cli.files.pairs import FilePair
from mc3d.crc.calibration import sides_of
from mc3d.crc.margins import POOLING, Strategy
from mc3d.crc.scored import Labelled, numbers_for
from mc3d.daemon.verdicts import ExpertResults, logit_of, value_of
from mc3d.judges.expert import PROBABILITY_CLIP, ExpertResult, Score


def outcomes_in(rows: Sequence[FilePair], experts: Sequence[str]) -> list[ExpertResults]:
    found: list[ExpertResults] = []
    for row in rows:
        supplied = {name.casefold(): outcome for name, outcome in row.pair.supplied_results().items()}
        if missing := [name for name in experts if name.casefold() not in supplied]:
            raise row.place.problem(f"it has no scores.{missing[0]} or probabilities.{missing[0]}.")
        found.append({name: _with_logit(supplied[name.casefold()], row, name) for name in experts})
    return found


def columns_of(rows: Sequence[FilePair], experts: Sequence[str]) -> Labelled:
    outcomes = outcomes_in(rows, experts)
    return Labelled(
        scores=np.array([[value_of(row[name]) for name in experts] for row in outcomes], dtype=np.float64),
        logits=np.array([[logit_of(row[name]) for name in experts] for row in outcomes], dtype=np.float64),
        key=numbers_for(row.id for row in rows),
        group=numbers_for(own.hex() if isinstance(own := row.conversation, bytes) else own for row in rows),
        side=sides_of([row.label or "tie" for row in rows]),
    )


def require_logits(rows: Sequence[FilePair], experts: Sequence[str], strategy: Strategy) -> None:
    """A model's logit cannot be had from a probability near 0 or 1, and a rule fitted on the cut one would not hold."""
    wanted = {name.casefold() for name in experts} if strategy in POOLING else set()
    for row in rows if wanted else ():
        from_models = wanted.intersection(name.casefold() for name in row.fingerprints) - row.logits.keys()
        for name, outcome in row.pair.supplied_results().items():
            if name.casefold() in from_models and _is_saturated(outcome):
                raise row.place.problem(f"{strategy} needs logits.{name} here. `mc3d score` writes it.")


def _is_saturated(outcome: ExpertResult) -> bool:
    probability = outcome.probability if isinstance(outcome, Score) else None
    return probability is not None and not PROBABILITY_CLIP < probability < 1 - PROBABILITY_CLIP


def _with_logit(outcome: ExpertResult, row: FilePair, expert: str) -> ExpertResult:
    if isinstance(outcome, Score) and outcome.probability is not None and expert.casefold() in row.logits:
        return replace(outcome, logit=row.logits[expert.casefold()])
    return outcome
