"""Running a comparison: gathering its labels, reading them, and having a daemon ask people for the rest."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from mc3d.client.api import Api
from mc3d.client.batches import Advance
from mc3d.client.comparison import Comparison, Result
from mc3d.client.lineup import Lineup
from mc3d.crc import Label, gate
from mc3d.crc.scored import Flags
from mc3d.daemon.records.errors import Problem
from mc3d.files.breakdown import masks_by_value

MOST_IN_REVIEW = 10_000
"""How many pairs one run sends to review. Nobody labels more before the next run."""
NEXT_IDS = 20


@dataclass
class Evidence:
    """What is known of a comparison's pairs, by their ids."""

    labels: Mapping[str, Label]
    scores: Mapping[str, Sequence[float]]
    standings: Counter[str] = field(default_factory=Counter)
    """How far a daemon has got with the pairs that have no label of their own."""
    in_review: bool = False


class Gate:
    """The question whether a candidate is better than a baseline, or worse by no more than `tolerance`."""

    def __init__(self, lineup: Lineup, tolerance: float, by: str | None) -> None:
        if not 0 <= tolerance < 0.5:
            raise Problem("The tolerance must be at least 0 and below 0.5. With 0.05, a win rate above 45% passes.")
        self._lineup, self._tolerance, self._by = lineup, tolerance, by
        self._parts = masks_by_value(lineup.rows, by) if by else {}

    def from_rows(self) -> Evidence:
        """Return what the rows themselves hold."""
        return Evidence(self._lineup.own_labels, self._lineup.own_scores())

    def from_daemon(self, api: Api, advance: Advance, *, stop: bool = False) -> Evidence:
        """Have the daemon judge the pairs, and return what it knows.

        It sends the unlabelled pairs to review while more labels are of use, unless told to `stop`.
        """
        lineup = self._lineup
        if not (api.status().runs_models or any(row.pair.suppliers() for row in lineup.whole)):
            raise Problem(
                "The daemon's experts are supplied, and these pairs have no scores. "
                "`mc3d compare --offline --out FILE` writes the pairs, so that you can add scores or labels."
            )
        decisions = api.judge(lineup.whole, advance)
        scores = {each.id: [score for score in each.scores.values() if score is not None] for each in decisions}
        evidence = self._with_daemons_labels(api, scores)
        if stop or not self._wants_labels(self.answer(evidence)):
            api.release_compared(lineup.whole)
            return evidence
        api.queue_compared(lineup.unlabelled(evidence.labels)[:MOST_IN_REVIEW])
        evidence = self._with_daemons_labels(api, scores)
        evidence.in_review = True
        return evidence

    def answer(self, evidence: Evidence) -> Comparison:
        """Return what the evidence shows."""
        lineup, duels = self._lineup, self._lineup.duels(evidence.labels, evidence.scores)
        identical = np.array([row.id in lineup.identical for row in lineup.rows])
        reading = gate.read(duels)
        whole = self._result(duels, reading, identical)
        parts = {}
        for value, mask in self._parts.items():
            part = duels.only(mask)
            parts[value] = self._result(part, gate.read(part, gate.DELTA / len(self._parts)), identical[mask])
        if any(part.decision == "worse" for part in parts.values()):
            whole.decision = "worse"
        unlabelled = lineup.unlabelled(evidence.labels)
        return Comparison(
            **dict(whole),
            baseline=lineup.baseline,
            candidate=lineup.candidate,
            tolerance=self._tolerance,
            by=self._by,
            parts=parts,
            more_labels=gate.labels_wanted(duels, reading, self._tolerance) if whole.decision == "undecided" else None,
            unlabelled=len(unlabelled),
            awaiting_reviewers=evidence.standings["partly_labelled"],
            disputed=evidence.standings["disputed"],
            lacking_a_reply=int(np.isnan(duels.wins).sum()) - len(unlabelled),
            without_text=evidence.standings["without_text"],
            other_pairs=lineup.other_pairs,
            in_review=evidence.in_review,
            next_ids=[row.id for row in unlabelled[:NEXT_IDS]],
        )

    def _with_daemons_labels(self, api: Api, scores: Mapping[str, Sequence[float]]) -> Evidence:
        own = self._lineup.own_labels
        standings = api.standings(self._lineup.unlabelled(own))
        labels = own | {each.id: each.label for each in standings if each.label}
        return Evidence(labels, scores, Counter(each.standing for each in standings))

    def _wants_labels(self, comparison: Comparison) -> bool:
        """Return whether there are pairs to label, and the gate, or a part that could still fail it, is undecided."""
        results = [comparison, *comparison.parts.values()]
        is_open = comparison.decision != "worse" and any(result.decision == "undecided" for result in results)
        return is_open and comparison.unlabelled > 0

    def _result(self, duels: gate.Duels, reading: gate.Reading, identical: Flags) -> Result:
        is_gap = np.isnan(duels.wins)
        by_people = ~is_gap & ~identical
        return Result(
            decision=gate.decide(reading, self._tolerance),
            win_rate=reading.estimate,
            lower=reading.lower,
            upper=reading.upper,
            pairs=len(is_gap),
            conversations=len(np.unique(duels.conversation)),
            labels_used=int(by_people[: reading.pairs].sum()),
            identical=int(identical[: reading.pairs].sum()),
            gaps=int(is_gap[: reading.pairs].sum()),
            labels_out_of_turn=int(by_people[reading.pairs :].sum()),
            panel_helped=reading.with_panel,
        )
