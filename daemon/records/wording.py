"""Counts and lists, as a sentence has them."""

from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 audit" or "2,000 audits"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def named(noun: str, names: Iterable[str]) -> str:
    """Return words such as "stream a" or "streams a, b and c". There must be a name."""
    *others, last = names
    return f"{noun}s {', '.join(others)} and {last}" if others else f"{noun} {last}"
