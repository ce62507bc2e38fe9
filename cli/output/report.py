"""The HTML page that `mc3d report` writes."""

from datetime import datetime

from mc3d.cli.output.console import number, percent, with_interval
from mc3d.cli.output.html import templates
from mc3d.cli.output.views import describe_event
from mc3d.daemon.records.evidence import Replacement, Report
from mc3d.daemon.records.findings import part_of
from mc3d.daemon.records.head_wording import head_note
from mc3d.daemon.records.status import RiskStatus

REPLACED_BY: dict[Replacement, str] = {
    "same_reviewer": "the same reviewer gave another label",
    "undo": "the reviewer undid it",
    "majority": "other reviewers outvoted it",
    "ruling": "a ruling overturned it",
    "import": "an import gave another label",
    "withdrawal": "its import was withdrawn",
}


def render(report: Report) -> str:
    """Return the report as one HTML page that loads nothing else."""
    environment = templates()
    environment.filters |= {
        "percent": percent,
        "number": number,
        "utc": _utc,
        "span": _span,
        "describe": describe_event,
        "head_note": head_note,
        "part_of": part_of,
        "interval": _interval,
    }
    return environment.get_template("report.html").render(report=report, replaced_by=REPLACED_BY)


def _interval(risk: RiskStatus | None) -> str:
    return with_interval(risk.estimate, risk.lower, risk.upper) if risk else "not measured"


def _utc(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S}"


def _span(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.1f} seconds"
