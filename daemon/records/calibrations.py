"""A calibration's terms in plain words."""

from mc3d.crc.guarantees import fewest_labels
from mc3d.crc.terms import Terms
from mc3d.daemon.records.decisions import Calibration


def promise_of(terms: Terms) -> str:
    """Without a full stop."""
    level = f"at most {100 * terms.alpha:g}%"
    among = "the accepted pairs" if terms.among_accepted else "all pairs"
    how = "On average" if terms.delta is None else f"With {100 * (1 - terms.delta):g}% confidence,"
    return f"{how} {level} of {among}, ties aside, get a wrong verdict"


def short_form(terms: Terms) -> str:
    parts = [f"{terms.strategy}{' with tie-breaking' * terms.tie_break} at α = {terms.alpha:g}"]
    if terms.guarantee != "expected":
        parts.append(terms.guarantee)
        parts.append(f"a deferral at {terms.deferral_cost:g}" if terms.delta is None else f"δ = {terms.delta:g}")
    return ", ".join(parts)


def labels_needed(terms: Terms) -> str:
    return f"{fewest_labels(terms)} labels{' from as many conversations' * (terms.delta is not None)}"


def why_all_deferred(made: Calibration) -> str:
    """For a calibration with no threshold."""
    terms, had = Terms.of(made), made.threshold_labels or made.n
    if terms.among_accepted and had >= fewest_labels(terms):
        return (
            f"Every pair is deferred: on {had} independent labels, no threshold can be shown to keep the error among "
            f"accepted pairs under {terms.alpha:g}. That takes better experts, more labels or a higher α."
        )
    counted = f", of which {had} could set the threshold" * (had < made.n)
    return (
        f"Every pair is deferred: α = {terms.alpha:g} takes {labels_needed(terms)}, and there were {made.n}{counted}."
    )
