"""What has become of one pair, and why it got its verdict."""

from functools import partial

import numpy as np

from mc3d.crc import Verdict, margins
from mc3d.crc.scored import Lottery, draws
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.decisions import Decision, PairHistory
from mc3d.daemon.records.errors import Conflict, NotFound
from mc3d.daemon.records.labels import StoredLabel, resolve
from mc3d.daemon.records.operations import Explanation, Vote
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import calibrations, decisions, labels, outcome_log, pairs
from mc3d.daemon.store.database import Transaction
from mc3d.daemon.store.pairs import KnownPair
from mc3d.daemon.store.pseudonyms import pseudonyms_in


class PairHistories:
    """The lookups of a single pair by its id."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def get(self, pair_id: str) -> PairHistory:
        """Return a pair's decision, its labels and its final outcome."""
        return self._runtime.store.read(partial(_history, pair_id))

    def explain(self, pair_id: str) -> Explanation:
        """Return each expert's part in a pair's verdict, under the calibration that decided it."""
        return self._runtime.store.read(partial(_explain, pair_id))


def _find(transaction: Transaction, pair_id: str) -> tuple[KnownPair, Decision | None]:
    pair = pairs.find(transaction, [pair_id]).get(pair_id)
    if pair is None:
        raise NotFound("No pair has that id.")
    return pair, decisions.find(transaction, {pair_id: pair.seq}).get(pair_id)


def _history(pair_id: str, transaction: Transaction) -> PairHistory:
    pair, decision = _find(transaction, pair_id)
    if decision:
        fields = decision.model_dump()
    else:
        fields = dict.fromkeys(Decision.model_fields)
        fields.update(id=pair_id, stream=pair.stream, audit=False, needs_label=False)
        fields.update(scores={}, skipped=[], shortened=[])
    rows = labels.histories(transaction, [pair.seq], whole=True)[pair.seq]
    valid = [row for row in rows if not (row.withdrawn or row.undone)]
    outcome = outcome_log.of_pair(transaction, pair.seq)
    return PairHistory(
        **fields,
        label=resolve(valid)[0].label if valid else None,
        labels=[
            StoredLabel.model_validate(row._asdict() | {"by": row.token, "created_at": utc_datetime(row.created_at)})
            for row in rows
        ],
        outcome=outcome and outcome.model_copy(update={"id": pair_id}),  # An erased pair's is a pseudonym.
    )


def _explain(pair_id: str, transaction: Transaction) -> Explanation:
    pair, decision = _find(transaction, pair_id)
    if decision is None:
        raise Conflict("That pair was only imported, so there is no decision to explain.")
    if decision.calibration_id:
        calibration = calibrations.get(transaction, decision.calibration_id)
        votes = _votes(transaction, pair.seq, decision, calibration)
    else:
        calibration = None
        votes = [
            Vote(expert=name, score=score, failure=None, contribution=None, threshold=None, vote=None)
            for name, score in decision.scores.items()
        ]
    history = labels.histories(transaction, [pair.seq])[pair.seq]
    return Explanation(
        decision=decision,
        calibration=calibration,
        panel_verdict=decisions.panel_verdict(transaction, pair.seq),
        votes=votes,
        label=resolve(history)[0].label if history else None,
    )


def _votes(transaction: Transaction, seq: int, decision: Decision, calibration: Calibration) -> list[Vote]:
    failures, logits = pairs.failures(transaction, seq), pairs.logits(transaction, [seq])
    [draw] = draws(pseudonyms_in(transaction).numbers([decision.id]), Lottery.TIES)
    votes = []
    for name, score in decision.scores.items():
        fingerprint, failure, contribution = calibration.score_fingerprints[name], None, None
        if score is None and name not in decision.skipped:
            failure = failures.get(fingerprint, "error")  # Rescoring replaces an outage, and so leaves no failure.
        logit = logits.get((seq, fingerprint))
        if score is not None and logit is not None and name in calibration.weights:
            contribution = calibration.weights[name] * logit
        votes.append(
            Vote(
                expert=name,
                score=score,
                failure=failure,
                contribution=contribution,
                threshold=calibration.thresholds[name],
                vote=_vote(calibration, draw, name, score),
            )
        )
    return votes


def _vote(calibration: Calibration, tie_draw: float, expert: str, score: float | None) -> Verdict | None:
    """Return the side that one expert took, or None under a strategy that counts no votes.

    It repeats the arithmetic of the decision, so that a score which equals its threshold rounds the same way.
    """
    if calibration.strategy == "average" or calibration.weights:
        return None
    unit = calibration.lambda0[expert] if calibration.strategy == "mc3" else 1.0
    margin = np.array(score / unit if score is not None and unit else 0.0)
    vote: Verdict = margins.verdicts(margins.sides_taken(margin, calibration.rule.t, calibration.tie_share, tie_draw))
    return vote
