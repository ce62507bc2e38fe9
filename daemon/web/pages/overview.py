"""The overview page: each stream's status, for those without Grafana."""

from fastapi import Request, Response

from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import short_form
from mc3d.daemon.records.leaderboard import DEFAULT_PAIRS
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.web.access import roles
from mc3d.daemon.web.dependencies import ReadyService
from mc3d.daemon.web.pages.charts import drift_chart, risk_scale
from mc3d.daemon.web.pages.renderer import page, page_router

CALIBRATIONS_SHOWN, CALIBRATIONS_MARKED = 10, 100

router = page_router()


@router.get("/", openapi_extra=roles("submit", "review"))
def overview(request: Request, service: ReadyService, stream: str | None = None) -> Response:
    """Show every stream in brief, and one in full."""
    status, now = service.status(), service.now()
    with_traffic = (name for name, facts in status.streams.items() if facts.traffic)
    name = service.stream_named(stream or next(with_traffic, None))
    shown, history = status.streams[name], service.calibrations.history(name, CALIBRATIONS_MARKED, None)
    readings = service.drift_history.readings(name)
    if shown.drift:
        readings.append((now, shown.drift))
    return page(
        request,
        "overview.html",
        status=status,
        name=name,
        stream=shown,
        now=utc_datetime(now),
        terms=short_form(Terms.of(shown)),
        scale=risk_scale(shown),
        chart=drift_chart(readings, [calibration.created_at.timestamp() for calibration in history]),
        history=history[:CALIBRATIONS_SHOWN],
        reviews=service.review_queue.status().streams,
        board=service.leaderboards.get(name, None, DEFAULT_PAIRS),
    )
