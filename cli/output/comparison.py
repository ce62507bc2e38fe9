"""A comparison in words, for a terminal or for a pull request."""

import re
from collections.abc import Iterator

from mc3d.cli.output.console import percent, print_table, say
from mc3d.client.comparison import Comparison, Result

DECISIONS = {"better": "better", "no_worse": "within the tolerance", "worse": "worse", "undecided": "undecided"}
PART_COLUMNS = ["win rate", "interval", "labels used", "decision"]


def print_comparison(comparison: Comparison) -> None:
    """Print the decision, the win rate, what became of the labels, and what to do next."""
    say(_headline(comparison))
    for sentence in _findings(comparison):
        say(sentence)
    if comparison.by:
        say()
        print_table(
            [comparison.by, *PART_COLUMNS], [[value, *_cells(part)] for value, part in comparison.parts.items()]
        )
        say()
    for sentence in _next_steps(comparison):
        say(sentence)


def as_markdown(comparison: Comparison) -> str:
    """Return the same as Markdown, in which names from the user's file stay text."""
    comparison = comparison.model_copy(
        update={
            "baseline": _as_code(comparison.baseline),
            "candidate": _as_code(comparison.candidate),
            "by": comparison.by and _as_code(comparison.by),
            "parts": {_as_code(value): part for value, part in comparison.parts.items()},
            "next_ids": list(map(_as_code, comparison.next_ids)),
        }
    )
    lines = [f"### {_headline(comparison)}", "", *(f"- {sentence}" for sentence in _findings(comparison)), ""]
    if comparison.by:
        header = [comparison.by, *PART_COLUMNS]
        rows = [header, ["---"] * len(header), *([value, *_cells(part)] for value, part in comparison.parts.items())]
        lines += ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows] + [""]
    return "\n".join([*lines, " ".join(_next_steps(comparison))]).rstrip()


def _headline(comparison: Comparison) -> str:
    candidate, baseline = comparison.candidate, comparison.baseline
    allowed = f"{100 * comparison.tolerance:g} points"
    if comparison.decision == "better":
        return f"Pass: {candidate} is better than {baseline}."
    if comparison.decision == "no_worse":
        return f"Pass: {candidate} is no worse than {baseline}, within {allowed}."
    if comparison.decision == "undecided":
        return f"Undecided: the labels do not show whether {candidate} passes against {baseline}."
    worse = f"Fail: {candidate} is worse than {baseline}" + (f" by more than {allowed}" if comparison.tolerance else "")
    parts = [value for value, part in comparison.parts.items() if part.decision == "worse"]
    if parts and comparison.upper >= 0.5 - comparison.tolerance:
        return f"{worse} where {comparison.by} is {' or '.join(parts)}."
    return f"{worse}."


def _findings(comparison: Comparison) -> Iterator[str]:
    rate = "no estimate yet" if comparison.win_rate is None else percent(comparison.win_rate)
    yield f"Win rate of {comparison.candidate}: {rate} (95% interval: {_interval(comparison)}). A tie is half a win."
    sizes = f"Pairs: {comparison.pairs:,}"
    if comparison.conversations < comparison.pairs:
        sizes += f". Conversations, which each count once: {comparison.conversations:,}"
    others = f" Pairs of other models, left out: {comparison.other_pairs:,}." if comparison.other_pairs else ""
    helped = " The panel's scores narrowed the interval." if comparison.panel_helped else ""
    yield f"{sizes}. Labels used: {comparison.labels_used:,}.{helped}{others}"
    counts = {
        "Pairs with identical replies, counted as ties": comparison.identical,
        "Gaps among the pairs used, each counted against the decision being tested": comparison.gaps,
        "Labels not used, because too many pairs before them in the random order have none": (
            comparison.labels_out_of_turn
        ),
        "Pairs whose labels are not used, because they wait for another reviewer's": comparison.awaiting_reviewers,
        "Pairs whose labels are not used, because reviewers disagree and nobody has ruled": comparison.disputed,
        "Pairs to which only one model replied, which stay gaps until both have": comparison.lacking_a_reply,
        "Pairs that the desk cannot show, because the daemon has no text for them": comparison.without_text,
    }
    yield from (f"{what}: {count:,}." for what, count in counts.items() if count)


def _next_steps(comparison: Comparison) -> Iterator[str]:
    if comparison.more_labels:
        bar, pairs = percent(0.5 - comparison.tolerance), _rounded(comparison.more_labels)
        yield f"To put the interval on one side of {bar} takes labels on about {pairs:,} more pairs."
        if comparison.lacking_a_reply:
            yield "Add the missing replies first. Where a model failed, give it an empty reply."
        elif comparison.more_labels > comparison.unlabelled:
            yield f"Pairs left to label: {comparison.unlabelled:,}. Add conversations, or raise `--tolerance`."
    elif comparison.in_review:
        yield f"Some values of {comparison.by} are undecided, so review goes on. `--stop` ends it."
    if comparison.in_review:
        yield "Have people label the pairs at /review, or with `mc3d export`. Then run this again."
    elif comparison.more_labels and comparison.next_ids:
        yield f"Label these first: {', '.join(comparison.next_ids[:3])}. `--out FILE` writes all pairs in that order."


def _cells(part: Result) -> list[str]:
    return [percent(part.win_rate), _interval(part), f"{part.labels_used:,}", DECISIONS[part.decision]]


def _interval(result: Result) -> str:
    return f"{percent(result.lower)} to {percent(result.upper)}"


def _rounded(count: int) -> int:
    """Round to two digits, as the forecast is rough."""
    return int(float(f"{count:.2g}"))


def _as_code(text: str) -> str:
    """Return text as a code span on one line, in which nothing is markup, a link or a mention."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * ("`" in text)
    return f"{fence}{padding}{' '.join(text.split())}{padding}{fence}"
