"""The finding that opens a report: what the audits show, in plain words, and for which share of the pairs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from mc3d.daemon.records.evidence import Conclusion, Finding, PromiseReport, StreamReport
from mc3d.daemon.records.outcomes import LAPSE_IN_WORDS
from mc3d.daemon.records.status import RiskStatus
from mc3d.daemon.records.wording import counted, named

IN_WORDS: dict[Conclusion, str] = {
    "above": "above the limit",
    "consistent": "too close to the limit to tell",
    "under": "under the limit",
    "unmeasured": "not measured",
}
"""What each conclusion says about the risk, worst first."""
HEADLINES: dict[Conclusion, str] = {
    "above": "wrong verdicts were more frequent than promised",
    "unmeasured": "the risk was not measured",
    "consistent": "the audits are consistent with the promise, but do not prove it",
    "under": "wrong verdicts stayed under the promised limit",
}
"""In the order in which a finding gives them, so that it never opens with comfort about a few of the pairs."""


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
        headline=" ".join(_headline({name: stream for name, stream in streams.items() if stream.pairs})),
        details=details,
        pairs=pairs,
        pairs_covered=covered,
        share_covered=covered / pairs if pairs else None,
    )


def part_of(part: int, whole: int) -> str:
    """Return words such as "2,000 of 10,000 pairs (20%)". A part never rounds to 0% or to 100%."""
    if part == whole:
        return "the 1 pair" if whole == 1 else f"all {whole:,} pairs"
    percent = 100 * part / whole
    share = f"{round(percent, 1):g}"
    if 0 < percent < 0.1:
        share = "under 0.1"
    elif percent > 99.9:
        share = "over 99.9"
    return f"{part:,} of {counted(whole, 'pair')} ({share}%)"


def _headline(streams: Mapping[str, StreamReport]) -> Iterator[str]:
    """Yield the sentences that open the finding on these streams, all of which had pairs."""
    if not streams:
        yield "No pair was decided in this period."
        return
    several = len(streams) > 1
    yield from _conclusions_by_stream(streams) if several else _conclusions(*streams.values())
    for name, stream in streams.items():
        for sentence in _caveats(stream):
            yield _sentence(f"in stream {name}, {sentence}" if several else sentence)


def _pairs_by_conclusion(stream: StreamReport) -> Counter[Conclusion]:
    """Return the number of pairs for which each conclusion holds. All that no label speaks for are `unmeasured`."""
    pairs = Counter[Conclusion]()
    for promise in stream.promises:
        pairs[promise.conclusion] += promise.pairs_covered
    pairs["unmeasured"] = stream.pairs - pairs.total()
    return pairs


def _leading_conclusions(stream: StreamReport) -> list[Conclusion]:
    """Return the stream's conclusions in the finding's order, with `unmeasured` only if that holds for most pairs."""
    pairs = _pairs_by_conclusion(stream)
    if 2 * pairs["unmeasured"] <= stream.pairs:
        del pairs["unmeasured"]
    return [conclusion for conclusion in HEADLINES if pairs[conclusion]]


def _conclusions(stream: StreamReport) -> Iterator[str]:
    pairs, leading = _pairs_by_conclusion(stream), _leading_conclusions(stream)
    if not stream.promises:
        yield f"No verdict was served: every pair was deferred ({stream.pairs:,} in all)."
    elif leading == ["unmeasured"]:
        yield f"The risk was not measured: no label speaks for any pair ({stream.pairs:,} in all)."
    else:
        for conclusion in leading:
            yield _sentence(f"{HEADLINES[conclusion]}, for {part_of(pairs[conclusion], stream.pairs)}")
        if pairs["unmeasured"] and "unmeasured" not in leading:
            yield f"This finding says nothing about the other {pairs['unmeasured']:,}."


def _conclusions_by_stream(streams: Mapping[str, StreamReport]) -> Iterator[str]:
    """Yield one sentence for each conclusion, which names the streams that have it as their first."""
    names = defaultdict[Conclusion, list[str]](list)
    for name, stream in streams.items():
        names[_leading_conclusions(stream)[0]].append(name)
    for conclusion in sorted(names, key=list(HEADLINES).index):
        alike = [streams[name] for name in names[conclusion]]
        pairs = sum(_pairs_by_conclusion(stream)[conclusion] for stream in alike)
        share = part_of(pairs, sum(stream.pairs for stream in alike))
        yield f"In {named('stream', names[conclusion])}, {HEADLINES[conclusion]}, for {share}."


def _caveats(stream: StreamReport) -> Iterator[str]:
    """Yield a clause for each thing that the stream's conclusion would hide: replaced labels, and bad segments."""
    on_first_labels = {each.conclusion_on_first_labels for each in stream.promises if each.depends_on_replaced_labels}
    if first := next((conclusion for conclusion in IN_WORDS if conclusion in on_first_labels), None):
        yield f"replaced labels changed the conclusion: on the labels first given, the risk was {IN_WORDS[first]}"
    segments = [each for promise in stream.promises for each in promise.segments.items()]
    if above := {name for name, segment in segments if segment.conclusion == "above"}:
        yield f"the risk was above the limit in {named('segment', sorted(above))}"
    if at_first := {name for name, segment in segments if segment.conclusion_on_first_labels == "above"} - above:
        yield f"the labels first given put {named('segment', sorted(at_first))} above the limit"
    if deferred := stream.deferred_segments:
        yield f"the panel's risk went above the limit in {named('segment', deferred)}, so pairs there were deferred"


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def _details(stream: StreamReport) -> Iterator[str]:
    for promise in stream.promises:
        yield from _promise_details(promise, stream)
    served = sum(promise.pairs for promise in stream.promises)
    beyond_audit = sum(promise.pairs_beyond_audit for promise in stream.promises)
    covered = sum(promise.pairs_covered for promise in stream.promises)
    taught = sum(promise.pairs_taught for promise in stream.promises)
    not_covered = {
        "came while every pair was being deferred": stream.pairs - served,
        "had no chance of an audit": beyond_audit,
        "were of conversations that had gone to teach the head that decided them": taught,
        "came at times whose audits are not labelled enough to count": served - beyond_audit - taught - covered,
    }
    if reasons := [f"{count:,} {why}" for why, count in not_covered.items() if count]:
        yield f"Of the pairs that the finding does not cover, {'; '.join(reasons)}."
    if lapses := stream.verdicts_without_promise:
        causes = "; ".join(f"{count:,} {LAPSE_IN_WORDS[lapse]}" for lapse, count in lapses.items())
        yield f"Some verdicts were served without the promise: {causes}."


def _promise_details(promise: PromiseReport, stream: StreamReport) -> Iterator[str]:
    among = "the accepted pairs" if promise.guarantee == "accepted_error" else "the pairs"
    limit = f"The promised limit was α = {100 * promise.alpha:g}% of {among}."
    if promise.risk:
        covered = part_of(promise.pairs_covered, stream.pairs)
        yield f"{limit} For {covered}, the risk was {_with_interval(promise.risk)}."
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
        unlabelled = sum(side.audits - side.labelled for side in (stream.accepted_coverage, stream.deferred_coverage))
        yield (
            f"Audits with no label: {unlabelled:,} in the period, and {promise.audits_unlabelled:,} among the pairs "
            "that this risk covers. The risk takes those to be like the rest. If people skipped the hard pairs, it is "
            "higher."
        )
    for name, segment in promise.segments.items():
        if name in stream.deferred_segments and segment.risk and segment.panel_risk:
            yield (
                f"The segment {name} was deferred for a time. The risk of the panel's verdicts there was "
                f"{_with_interval(segment.panel_risk)}. As served, with no deferred pair counted as wrong, it was "
                f"{_with_interval(segment.risk)}."
            )
        if segment.risk and segment.conclusion == "above":
            yield f"In the segment {name}, the risk was {_with_interval(segment.risk)}, which is above the limit."
        elif segment.risk_on_first_labels and segment.conclusion_on_first_labels == "above":
            yield (
                f"In the segment {name}, the risk was {_with_interval(segment.risk_on_first_labels)} on the labels "
                "first given, which is above the limit. On today's labels it is not."
            )


def _with_interval(risk: RiskStatus) -> str:
    return f"{risk.estimate:.1%} (95% interval {risk.lower:.1%} to {risk.upper:.1%})"
