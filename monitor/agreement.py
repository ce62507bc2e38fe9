"""Measures of agreement between reviewers."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

Answers = Mapping[str, str]
"""One pair's answers, by reviewer. There must be at least two."""


def between(pairs: Sequence[Answers]) -> tuple[float, float | None]:
    """Return how often another reviewer of a pair gave the same answer, and Krippendorff's alpha for nominal data.

    The alpha is None if all answers are the same, since chance alone would then explain the agreement.
    """
    matched = fmean(share for answers in pairs for share in _matching_shares(answers).values())
    totals = Counter(answer for answers in pairs for answer in answers.values())
    by_chance = sum(count * (count - 1) for count in totals.values()) / (totals.total() * (totals.total() - 1))
    alpha = (matched - by_chance) / (1 - by_chance) if len(totals) > 1 else None
    return matched, alpha


def of_each(pairs: Sequence[Answers]) -> dict[str, tuple[int, float]]:
    """Return, for each reviewer, the number of pairs that they answered and how often the others agreed with them."""
    by_reviewer = defaultdict(list)
    for answers in pairs:
        for reviewer, share in _matching_shares(answers).items():
            by_reviewer[reviewer].append(share)
    return {reviewer: (len(shares), fmean(shares)) for reviewer, shares in sorted(by_reviewer.items())}


def _matching_shares(answers: Answers) -> dict[str, float]:
    """Return, for each reviewer of one pair, the share of the other reviewers who gave the same answer."""
    counts = Counter(answers.values())
    return {reviewer: (counts[answer] - 1) / (len(answers) - 1) for reviewer, answer in answers.items()}
