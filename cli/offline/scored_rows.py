"""Scores as a file's rows carry them."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from mc3d.cli.files.fields import BY_EXPERT
from mc3d.cli.files.pairs import FilePair
from mc3d.cli.offline.score_table import outcomes_in
from mc3d.daemon.records.pairs import Pair
from mc3d.daemon.verdicts import ExpertResults
from mc3d.judges.expert import ExpertResult, Failure, Score

SCORED_TEXT = "scored_text"
"""The field that says which text a row's scores are of."""


@dataclass(frozen=True)
class ScoredFile:
    rows: list[dict[str, Any]]
    """To write."""
    pairs: list[FilePair]
    """The same, as reading them back would give them."""
    abstentions: dict[str, Counter[str]]
    """By expert, then by reason."""
    computed: int
    reused: int
    """Of models' scores, those that the file or the checkpoint had."""

    def notes(self) -> Iterator[str]:
        if self.reused:
            yield f"{self.reused} of {self.reused + self.computed} scores were known already, and were not redone."
        for name, reasons in self.abstentions.items():
            counts = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
            yield f"Expert {name} abstained on {reasons.total()} of {len(self.rows)} pairs: {counts}."


def text_digest(row: FilePair) -> str:
    """Stands for all that a model's score of this pair can depend on."""
    seen = asdict(replace(row.pair.for_experts(), supplied={}))
    return hashlib.sha256(json.dumps(seen, sort_keys=True).encode()).hexdigest()[:24]


def carried_outcome(row: FilePair, digest: str, name: str, fingerprint: str) -> ExpertResult | None:
    """The row's own score, if this very expert made it of this very text."""
    key = name.casefold()
    makers = {written.casefold(): maker for written, maker in row.fingerprints.items()}
    if makers.get(key) != fingerprint or (row.pair.model_extra or {}).get(SCORED_TEXT) != digest:
        return None
    if key not in row.pair.for_experts().supplied:
        return None
    outcome = outcomes_in([row], [name])[0][name]
    lost_its_logit = isinstance(outcome, Score) and outcome.probability is not None and key not in row.logits
    return None if lost_its_logit else outcome


def with_scores(
    row: FilePair, outcomes: ExpertResults, fingerprints: Mapping[str, str], digest: str | None
) -> tuple[dict[str, Any], FilePair]:
    """The row with these experts' scores in place of any that they had. `digest` is None where no model scored."""
    fields = row.as_json() | {"logits": dict(row.logits)}
    if digest and fields.get(SCORED_TEXT) != digest:
        # Another panel's scores may be of other text. The new digest must not vouch for them.
        fields.pop("fingerprints", None)
        fields[SCORED_TEXT] = digest
    rescored = {name.casefold() for name in outcomes}
    found: dict[str, dict[str, Any]] = {}
    for field in BY_EXPERT:
        before = fields.pop(field, None)
        kept = before.items() if isinstance(before, dict) else ()
        found[field] = {name: value for name, value in kept if name.casefold() not in rescored}
    for name, outcome in outcomes.items():
        for field, value in _fields_of(outcome).items():
            found[field][name] = value
    found["fingerprints"].update(fingerprints)

    label = {} if row.written_label is None else {"label": row.written_label}
    written = {"id": row.id} | fields | label | {field: values for field, values in found.items() if values}
    pair = Pair.model_validate({name: value for name, value in written.items() if name not in ("label", "logits")})
    logits = {name.casefold(): logit for name, logit in found["logits"].items()}
    return written, replace(row, pair=pair, logits=logits)


def count_abstentions(columns: Mapping[str, Sequence[ExpertResult]]) -> dict[str, Counter[str]]:
    counts = {
        name: Counter(outcome.value for outcome in column if isinstance(outcome, Failure))
        for name, column in columns.items()
    }
    return {name: reasons for name, reasons in counts.items() if reasons}


def _fields_of(outcome: ExpertResult) -> dict[str, object]:
    if isinstance(outcome, Failure):
        return {"abstentions": outcome.value}
    if outcome.probability is not None:
        return {"probabilities": outcome.probability, "logits": outcome.logit}
    return {"scores": outcome.value} | ({} if outcome.logit == outcome.value else {"logits": outcome.logit})
