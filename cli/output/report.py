"""The HTML page that `mc3d report` writes."""

from datetime import datetime

from mc3d.cli.output.console import number, percent
from mc3d.cli.output.html import templates
from mc3d.cli.output.views import describe_event
from mc3d.daemon.records.evidence import Report


def render(report: Report) -> str:
    """Return the report as one HTML page that loads nothing else."""
    environment = templates()
    environment.filters |= {
        "percent": percent,
        "number": number,
        "utc": _utc,
        "span": _span,
        "describe": describe_event,
    }
    return environment.get_template("report.html").render(report=report)


def _utc(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S}"


def _span(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.1f} seconds"
