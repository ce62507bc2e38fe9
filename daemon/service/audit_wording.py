"""A stream's budget, and the estimate of its first calibration, in plain words."""

from collections.abc import Iterator

from mc3d.daemon.records.status import AuditStatus
from mc3d.monitor.forecast import Basis

RESTS_ON: dict[Basis, str] = {
    "audit_pace": "at the pace at which audits are drawn",
    "label_pace": "at the pace at which people are labelling",
    "if_labelled": "if people label the audits as they come",
    "too_slow": "but at that pace the stream will be stale at once: it needs more labels a day",
}
NO_DATE: dict[Basis, str] = {
    "no_traffic": "no pairs are coming",
    "too_early": "too few pairs have come to tell their pace",
    "no_labelling": "it waits for labels, and nobody has labelled an audit lately",
    "unfit_labels": "more labels of this kind will not help",
    "window_too_small": "the window is too small for α",
}


def describe_forecast(audit: AuditStatus) -> Iterator[str]:
    """Yield a sentence on when a cold start will end, unless the stream's state already tells."""
    at, basis = audit.first_calibration_at, audit.first_calibration_basis
    if at and basis in RESTS_ON:
        yield f"The first calibration is expected around {at:%Y-%m-%d} (UTC), {RESTS_ON[basis]}."
    elif basis in NO_DATE:
        yield f"No date for the first calibration: {NO_DATE[basis]}."


def describe_budget(audit: AuditStatus) -> str:
    """Return what is spent of today's budget, after a space, or nothing if there is no budget."""
    budget = audit.budget
    if not budget:
        return ""
    spent = f" Today's budget: {budget.spent} of {audit.per_day} spent"
    if not budget.shared_with and budget.spent == audit.today:
        return f"{spent}."
    return f"{spent}, {audit.today} of them here. This stream's share is {budget.share:.0f} a day."


def describe_spent_budget(audit: AuditStatus) -> Iterator[str]:
    """Yield what to do, if the budget allows the stream no more audits today."""
    if audit.budget and audit.per_day and not audit.budget.left:
        rest = "is spent" if audit.budget.spent >= audit.per_day else "is spent or kept for other streams"
        yield f"Today's budget {rest}, so no pair is audited until midnight, UTC. If that recurs, raise audit.per_day."
