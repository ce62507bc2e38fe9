"""The application. It serves health and metrics at once, and the API when `state.service` is set."""

from importlib.metadata import version

from fastapi import FastAPI

from mc3d.config.settings import LimitSettings
from mc3d.daemon.records.request_limits import scale_for
from mc3d.daemon.service.credentials import Credentials
from mc3d.daemon.telemetry.metrics import Metrics
from mc3d.daemon.telemetry.replica import RequestFacts
from mc3d.daemon.web.api import (
    calibrations,
    comparisons,
    evidence,
    health,
    imports,
    labels,
    leaderboard,
    operations,
    outcomes,
    pairs,
    reload,
    review,
    status,
)
from mc3d.daemon.web.bodies import limits_in_force
from mc3d.daemon.web.errors import install_handlers
from mc3d.daemon.web.exchanges import Exchanges
from mc3d.daemon.web.memory import Memory
from mc3d.daemon.web.pages import assets, overview, review_desk, sign_in


def create_app(limits: LimitSettings, metrics: Metrics, credentials: Credentials) -> FastAPI:
    """Return the application, with every route and page."""
    app = FastAPI(
        title="mc3d",
        version=version("mc3d"),
        summary="Which of two replies is better: A, B, or defer to a person.",
        # The interactive pages load scripts from another host, and traces would carry ids and errors out.
        docs_url=None,
        redoc_url=None,
        openapi_url=None,  # It is served by a route that asks for a token.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.limits = limits
    app.state.metrics = metrics
    app.state.credentials = credentials
    app.state.service = None
    memory = Memory(lambda: scale_for(limits_in_force(app.state).body_bytes))
    metrics.replica.requests = lambda: RequestFacts(memory.held, memory.refusals)
    app.add_middleware(Exchanges, memory=memory)
    install_handlers(app)
    app.include_router(pairs.traffic)  # First, since routes are tried in order.
    for routes in (pairs, labels, imports, calibrations, status, operations, evidence, reload, health):
        app.include_router(routes.router)
    app.include_router(review.desk)
    for routes in (review, outcomes, comparisons, leaderboard, overview, review_desk, sign_in, assets):
        app.include_router(routes.router)
    return app
