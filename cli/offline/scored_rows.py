"""Reading and writing the fields in which a scored file's rows record experts' results."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from mc3d.cli.offline.readings import Reading
from mc3d.cli.offline.score_table import results_in
from mc3d.daemon.records.pairs import Pair
from mc3d.daemon.verdicts import ExpertResults, shortened_by
from mc3d.files.fields import BY_EXPERT, SCORED_TEXT
from mc3d.files.pairs import FilePair
from mc3d.files.scored_text import entry_for, scored_input, stale_experts
from mc3d.judges.expert import ExpertResult, Failure, Score


@dataclass(frozen=True)
class ScoredFile:
    """A file's rows after scoring, with counts of the work done."""

    rows: list[dict[str, Any]]
    """The rows to write."""
    pairs: list[FilePair]
    """The same rows, as they would be read back from the written file."""
    abstentions: dict[str, Counter[str]]
    """The number of abstentions, by expert and then by reason."""
    shortened: dict[str, int]
    """The number of pairs that each expert scored with part of the context left out."""
    removed: Counter[str]
    """The number of results that were for other text and were not replaced, by expert."""
    computed: int
    """The number of results for which a model had to run."""
    reused: int
    """The number of models' results that the file or the checkpoint already had."""
    reading: Reading | None
    """The results of the learned expert, if there is one. The rows have none of them."""

    def notes(self) -> Iterator[str]:
        """Yield sentences that tell the user about reused and removed scores, abstentions and shortened contexts."""
        if self.reused:
            yield f"{self.reused} of {self.reused + self.computed} scores were known already, and were reused."
        for name, count in self.removed.items():
            yield (
                f"Expert {name} had scored other text in {count} of {len(self.rows)} pairs, so those results were "
                "removed. To have them again, add that expert to the settings and run `mc3d score`."
            )
        for name, reasons in self.abstentions.items():
            counts = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
            yield f"Expert {name} abstained on {reasons.total()} of {len(self.rows)} pairs: {counts}."
        yield from describe_shortened(self.shortened, len(self.rows))


def describe_shortened(counts: Mapping[str, int], pairs: int) -> Iterator[str]:
    """Yield a sentence for each expert that saw shortened contexts, from its count of them."""
    for name, count in counts.items():
        yield f"Expert {name} saw a shortened context in {count} of {pairs} pairs."


def text_digest(row: FilePair, *, keep_thoughts: bool) -> str:
    """Return a hash of everything in the row that a model's score can depend on."""
    model_input = asdict(replace(row.pair.for_experts(keep_thoughts=keep_thoughts), supplied={}))
    return hashlib.sha256(json.dumps(model_input, sort_keys=True).encode()).hexdigest()[:24]


def reusable_result(row: FilePair, digest: str, name: str, fingerprint: str) -> ExpertResult | None:
    """Return the result that the row already has from an expert, if its fingerprint and text digest still match."""
    folded_name = name.casefold()
    saved_fingerprints = {expert.casefold(): saved for expert, saved in row.fingerprints.items()}
    if saved_fingerprints.get(folded_name) != fingerprint or scored_input(row.pair, name) != digest:
        return None
    if folded_name not in row.pair.suppliers() or folded_name in stale_experts(row.pair):
        return None
    result = results_in([row], [name])[0][name]
    lost_its_logit = isinstance(result, Score) and result.probability is not None and folded_name not in row.logits
    return None if lost_its_logit else result


def with_results(
    row: FilePair, results: ExpertResults, fingerprints: Mapping[str, str], digests: Mapping[str, str]
) -> tuple[dict[str, Any], FilePair]:
    """Return the row with these results added, both as fields to write and as it would be read back.

    They replace any older ones from the same experts. Other experts' results are removed if they are for other text.
    `digests` has the row's `text_digest` for each of these experts that runs a model.
    """
    fields = row.as_json() | {"logits": dict(row.logits)}
    stale = stale_experts(row.pair)
    outdated = stale | {name.casefold() for name in results}
    expert_fields: dict[str, dict[str, Any]] = {}
    for field in BY_EXPERT:
        old_values = fields.pop(field, None)
        old_items = old_values.items() if isinstance(old_values, dict) else ()
        # A model's score that is passed on as a supplied one is still a score of the text that the model read.
        dropped = stale | {name.casefold() for name in digests} if field == SCORED_TEXT else outdated
        expert_fields[field] = {name: value for name, value in old_items if name.casefold() not in dropped}
    for name, result in results.items():
        for field, value in _result_fields(result).items():
            expert_fields[field][name] = value
    expert_fields["fingerprints"].update(fingerprints)
    expert_fields[SCORED_TEXT] |= {name: entry_for(row.pair, digest) for name, digest in digests.items()}
    shortened_before = [name for name in shortened_by(row.pair.supplied_results()) if name.casefold() not in outdated]
    if (shortened := shortened_before + shortened_by(results)) or isinstance(fields.get("shortened"), list):
        fields["shortened"] = shortened

    written = {"id": row.id} | fields
    if row.written_label is not None:
        written["label"] = row.written_label
    written |= {field: values for field, values in expert_fields.items() if values}
    pair = Pair.model_validate({name: value for name, value in written.items() if name not in ("label", "logits")})
    logits = {name.casefold(): logit for name, logit in expert_fields["logits"].items()}
    return written, replace(row, pair=pair, logits=logits)


def count_abstentions(results_by_expert: Mapping[str, Sequence[ExpertResult]]) -> dict[str, Counter[str]]:
    """Count each expert's abstentions by reason, leaving out the experts that have none."""
    counts = {
        name: Counter(result.value for result in results if isinstance(result, Failure))
        for name, results in results_by_expert.items()
    }
    return {name: reasons for name, reasons in counts.items() if reasons}


def count_shortened(results_by_expert: Mapping[str, Sequence[ExpertResult]]) -> dict[str, int]:
    """Count each expert's scores of a shortened context, leaving out the experts that have none."""
    return Counter(
        name
        for name, results in results_by_expert.items()
        for result in results
        if isinstance(result, Score) and result.shortened
    )


def _result_fields(result: ExpertResult) -> dict[str, object]:
    if isinstance(result, Failure):
        return {"abstentions": result.value}
    if result.probability is not None:
        return {"probabilities": result.probability, "logits": result.logit}
    if result.logit == result.value:
        return {"scores": result.value}
    return {"scores": result.value, "logits": result.logit}
