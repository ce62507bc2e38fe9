"""Measures of how well each expert agrees with the labels, and of what a shadow would add to the panel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mc3d.crc.calibration import fit
from mc3d.crc.margins import Floats, without_abstentions
from mc3d.crc.rule import verdicts_of
from mc3d.crc.scored import Integers, Labelled
from mc3d.crc.terms import Terms
from mc3d.monitor.sample import Sample, rank_among_equals, resampling_units

RESAMPLES = 200
COPIES_APART = 2**40
"""The step that gives each resampled copy of a pair a different key and group."""


@dataclass(frozen=True)
class LabelAgreement:
    """One expert's agreement with the labels, on the pairs on which it took a side."""

    labels: int
    """The number of those pairs."""
    agreement: float
    """The share of them on which people took the same side."""
    position_bias: float
    """The share of them on which the expert prefers A, minus the share on which people do."""


@dataclass(frozen=True)
class Gain:
    """The change in acceptance, at the same α, if a shadow were given a vote."""

    labels: int
    acceptance: float
    """The share of the labelled pairs that the panel accepts without the shadow."""
    added: float
    """The change in that share if the shadow joined the panel. The next two fields are its 95% interval."""
    added_lower: float
    added_upper: float
    in_place_of: dict[str, float]
    """The change in that share if the shadow replaced a voting expert, by that expert's name."""


def agreement_with_labels(scores: Floats, sides: Floats) -> LabelAgreement | None:
    """Return one expert's agreement with the labels, or None if it never took a side."""
    leaning = np.sign(without_abstentions(scores))
    took_side = leaning != 0
    if not took_side.any():
        return None
    leaning, sides = leaning[took_side], sides[took_side]
    return LabelAgreement(
        len(sides), float(np.mean(leaning == sides)), float(np.mean(leaning > 0) - np.mean(sides > 0))
    )


def gain_from(shadow: Floats, shadow_logits: Floats, experts: Sequence[str], labels: Sample, terms: Terms) -> Gain:
    """Measure what a shadow would add, by calibrating on `labels` with it and without it.

    The 95% interval comes from resampling conversations.
    """
    scores, logits = np.column_stack([labels.scores, shadow]), np.column_stack([labels.logits, shadow_logits])
    together = Labelled(scores=scores, logits=logits, key=labels.key, group=labels.group, side=labels.side)
    all_rows = np.arange(len(labels))
    panel, shadow_column = list(range(len(experts))), len(experts)

    def acceptance(columns: list[int], rows: Integers) -> float:
        names, pairs = tuple(map(str, columns)), together.of_experts(columns).take(rows)
        # A conversation that is drawn twice must count as two. Otherwise a guarantee that takes one pair from each
        # conversation would lose the second copy.
        copy = rank_among_equals(rows) * COPIES_APART
        pairs = replace(pairs, key=pairs.key ^ copy, group=pairs.group ^ copy)
        outgrows_single = terms.strategy == "single" and len(columns) > 1
        rule = fit(names, pairs, replace(terms, strategy="mc3") if outgrows_single else terms)
        return float(np.mean(verdicts_of(rule, names, pairs) != 0))

    def added(rows: Integers) -> float:
        return acceptance([*panel, shadow_column], rows) - acceptance(panel, rows)

    cluster = resampling_units(labels.group)
    cluster_count = int(cluster.max()) + 1
    random = np.random.default_rng(0)
    resampled = []
    for _ in range(RESAMPLES):
        copies = np.bincount(random.integers(cluster_count, size=cluster_count), minlength=cluster_count)
        resampled.append(added(np.repeat(all_rows, copies[cluster])))
    lower, upper = np.quantile(resampled, [0.025, 0.975])

    without_shadow = acceptance(panel, all_rows)
    in_place_of = {}
    for replaced, name in enumerate(experts):
        columns = [shadow_column if column == replaced else column for column in panel]
        in_place_of[name] = acceptance(columns, all_rows) - without_shadow
    return Gain(len(labels), without_shadow, added(all_rows), float(lower), float(upper), in_place_of)
