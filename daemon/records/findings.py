"""The finding that opens a report: what the audits show, in plain words, and for which share of the pairs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from mc3d.daemon.records.evidence import Conclusion, Finding, PromiseReport, StreamReport
from mc3d.daemon.records.outcomes import LAPSE_IN_WORDS
from mc3d.daemon.records.status import RiskStatus

IN_WORDS: dict[Conclusion, str] = {
    "above": "above the limit",
    "consistent": "too close to the limit to tell",
    "under": "under the limit",
    "unmeasured": "not measured",
}
"""What each conclusion says about the risk, worst first."""
HEADLINES: dict[Conclusion, str] = {
    "above": "Wrong verdicts were more frequent than promised",
    "consistent": "The audits are consistent with the promise, but do not prove it",
    "under": "Wrong verdicts stayed under the promised limit",
}


def conclusion_from(risk: RiskStatus | None, alpha: float) -> Conclusion:
    """Return on which side of α the risk's whole interval lies, if on either."""
    if risk is None:
        return "unmeasured"
    if risk.lower > alpha:
        return "above"
    return "under" if risk.upper <= alpha else "consistent"


def finding_for(streams: Mapping[str, StreamReport]) -> Finding:
    """Return the finding on these streams together."""
    pairs = sum(stream.pairs for stream in streams.values())
    promises = [promise for stream in streams.values() for promise in stream.promises]
    covered = sum(promise.pairs_covered for promise in promises)
    details = [
        f"Stream {name}: {sentence}" if len(streams) > 1 else sentence
        for name, stream in streams.items()
        for sentence in _details(stream)
    ]
    return Finding(
        headline=" ".join(_headline(promises, pairs)),
        details=details,
        pairs=pairs,
        pairs_covered=covered,
        share_covered=covered / pairs if pairs else None,
    )


def part_of(part: int, whole: int) -> str:
    """Return words such as "2,000 of 10,000 pairs (20%)". A part never rounds to 0% or to 100%."""
    if part == whole:
        return f"all {whole:,} pairs"
    share = f"{min(max(round(100 * part / whole, 1), 0.1), 99.9):g}" if part else "0"
    return f"{part:,} of {whole:,} pairs ({share}%)"


def _headline(promises: Sequence[PromiseReport], pairs: int) -> Iterator[str]:
    if not pairs:
        yield "No pair was decided in this period."
        return
    covered = Counter[Conclusion]()
    for promise in promises:
        covered[promise.conclusion] += promise.pairs_covered
    for conclusion, words in HEADLINES.items():
        if covered[conclusion]:
            yield f"{words}, for {part_of(covered[conclusion], pairs)}."
    if not promises:
        yield f"No verdict was served: all {pairs:,} pairs were deferred."
    elif not covered.total():
        yield f"The risk was not measured: no label speaks for any of the {pairs:,} pairs."
    elif covered.total() < pairs:
        yield f"This finding says nothing about the other {pairs - covered.total():,}."

    on_first_labels = {each.conclusion_on_first_labels for each in promises if each.depends_on_replaced_labels}
    for conclusion, words in IN_WORDS.items():
        if conclusion in on_first_labels:
            yield f"The finding depends on labels that were replaced: on the labels first given, the risk is {words}."
            break
    segments = [segment for promise in promises for segment in promise.segments.values()]
    if any(segment.conclusion == "above" for segment in segments):
        yield "On a part of the traffic, named below, the risk was above the limit."
    elif any(segment.conclusion_on_first_labels == "above" for segment in segments):
        yield "On the labels first given, a part of the traffic, named below, was above the limit."


def _details(stream: StreamReport) -> Iterator[str]:
    for promise in stream.promises:
        yield from _promise_details(promise, stream.pairs)
    served = sum(promise.pairs for promise in stream.promises)
    beyond_audit = sum(promise.pairs_beyond_audit for promise in stream.promises)
    covered = sum(promise.pairs_covered for promise in stream.promises)
    not_covered = {
        "came while every pair was being deferred": stream.pairs - served,
        "had no chance of an audit": beyond_audit,
        "come from times whose audits are not labelled enough to count": served - beyond_audit - covered,
    }
    if reasons := [f"{count:,} {why}" for why, count in not_covered.items() if count]:
        yield f"Of the pairs that the finding does not cover, {'; '.join(reasons)}."
    if lapses := stream.verdicts_without_promise:
        causes = "; ".join(f"{count:,} {LAPSE_IN_WORDS[lapse]}" for lapse, count in lapses.items())
        yield f"Some verdicts were served without the promise: {causes}."


def _promise_details(promise: PromiseReport, pairs: int) -> Iterator[str]:
    among = "the accepted pairs" if promise.guarantee == "accepted_error" else "the pairs"
    limit = f"The promised limit was α = {100 * promise.alpha:g}% of {among}."
    if promise.risk:
        yield f"{limit} For {part_of(promise.pairs_covered, pairs)}, the risk was {_with_interval(promise.risk)}."
    else:
        yield f"{limit} No label that counts measures the risk under it."
    if promise.depends_on_replaced_labels:
        first = promise.risk_on_first_labels
        measured = f"{_with_interval(first)}, which is " if first else ""
        yield (
            f"Labels replaced: {promise.labels_replaced:,}. On the labels first given, the risk was {measured}"
            f"{IN_WORDS[promise.conclusion_on_first_labels]}."
        )
    if promise.risk and promise.audits_unlabelled:
        yield (
            f"The risk takes {promise.audits_unlabelled:,} audits that have no label to be like the rest. "
            "If people skipped the hard pairs, it is higher."
        )
    for name, segment in promise.segments.items():
        if segment.risk and segment.conclusion == "above":
            yield f"In the segment {name}, the risk was {_with_interval(segment.risk)}, which is above the limit."
        elif segment.risk_on_first_labels and segment.conclusion_on_first_labels == "above":
            yield (
                f"In the segment {name}, the risk was {_with_interval(segment.risk_on_first_labels)} on the labels "
                "first given, which is above the limit. On today's labels it is not."
            )


def _with_interval(risk: RiskStatus) -> str:
    return f"{risk.estimate:.1%} (95% interval {risk.lower:.1%} to {risk.upper:.1%})"
