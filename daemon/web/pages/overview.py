"""The overview page: each stream's status, for those without Grafana."""

from fastapi import Request, Response

from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import short_form
from mc3d.daemon.records.leaderboard import DEFAULT_PAIRS
from mc3d.daemon.records.readings import Reading
from mc3d.daemon.records.status import Status
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.web.access import roles
from mc3d.daemon.web.dependencies import ReadyService
from mc3d.daemon.web.pages.charts import drift_chart, risk_chart, risk_scale
from mc3d.daemon.web.pages.renderer import page, page_router

CALIBRATIONS_SHOWN, CALIBRATIONS_MARKED = 10, 100
INCIDENTS_SHOWN = 10

router = page_router()


@router.get("/", openapi_extra=roles("submit", "review"))
def overview(request: Request, service: ReadyService, stream: str | None = None) -> Response:
    """Show every stream in brief, and one in full: by default, the one in most trouble."""
    status, now = service.status(), service.now()
    with_traffic = (name for name, facts in status.streams_in_use.items() if facts.traffic or facts.calibration)
    name = service.stream_named(stream or next(with_traffic, None))
    shown, history = status.streams[name], service.calibrations.history(name, CALIBRATIONS_MARKED, None)
    readings = [*service.drift_history.readings(name), (now, Reading.of(shown))]
    calibrated_at = [calibration.created_at.timestamp() for calibration in history]
    return page(
        request,
        "overview.html",
        title=_title(status),
        status=status,
        name=name,
        stream=shown,
        now=utc_datetime(now),
        terms=short_form(Terms.of(shown)),
        scale=risk_scale(shown),
        risk_chart=risk_chart([(at, reading.risk) for at, reading in readings], calibrated_at),
        drift_chart=drift_chart([(at, reading.drift) for at, reading in readings], calibrated_at),
        incidents=service.incidents.of(name, shown, readings)[:INCIDENTS_SHOWN],
        history=history[:CALIBRATIONS_SHOWN],
        reviews=service.review_queue.status().streams,
        board=service.leaderboards.get(name, None, DEFAULT_PAIRS),
    )


def _title(status: Status) -> str:
    """Return the page's title, which leads with whatever is wrong, so that a tab in the background shows it."""
    troubles = ["Daemon unhealthy"] if status.problems else []
    for name, stream in status.streams_in_use.items():
        if stream.concerns:
            gravest = stream.concerns[0].label
            troubles.append(f"{gravest} ({name})" if len(status.streams) > 1 else stream.headline)
    title = " · ".join([*troubles, "Overview"])
    return title[0].upper() + title[1:]
