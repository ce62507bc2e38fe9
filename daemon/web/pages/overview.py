"""How each stream stands, for those without Grafana."""

from fastapi import Request, Response

from mc3d.crc.terms import Terms
from mc3d.daemon.records.calibrations import short_form
from mc3d.daemon.records.leaderboard import DEFAULT_PAIRS
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.web.access import roles
from mc3d.daemon.web.dependencies import Ready
from mc3d.daemon.web.pages.charts import drift_chart, risk_scale
from mc3d.daemon.web.pages.renderer import page, page_router

CALIBRATIONS_SHOWN, CALIBRATIONS_MARKED = 10, 100

router = page_router()


@router.get("/", openapi_extra=roles("submit", "review"))
def overview(request: Request, service: Ready, stream: str | None = None) -> Response:
    """Every stream in brief, and one in full."""
    status, now = service.status(), service.runtime.clock()
    busy = (name for name, own in status.streams.items() if own.traffic)
    name = service.runtime.snapshot.stream_named(stream or next(busy, None))
    shown, history = status.streams[name], service.history.history(name, CALIBRATIONS_MARKED, None)
    readings = service.history.drift_history(name) + ([(now, shown.drift)] if shown.drift else [])
    return page(
        request,
        "overview.html",
        status=status,
        name=name,
        stream=shown,
        now=utc_datetime(now),
        terms=short_form(Terms.of(shown)),
        scale=risk_scale(shown),
        chart=drift_chart(readings, [made.created_at.timestamp() for made in history]),
        history=history[:CALIBRATIONS_SHOWN],
        reviews=service.review_queue.status().streams,
        board=service.outcomes.leaderboard(name, None, DEFAULT_PAIRS),
    )
