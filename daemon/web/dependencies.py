"""What the routes ask of a request."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request

from mc3d.daemon.records.errors import Unavailable
from mc3d.daemon.service.admission import ClientGone
from mc3d.daemon.service.service import Service
from mc3d.daemon.web.bodies import BoundedRoute
from mc3d.daemon.web.errors import DOCUMENTED


def api_router(prefix: str = "/v1") -> APIRouter:
    return APIRouter(prefix=prefix, route_class=BoundedRoute, responses=DOCUMENTED)


async def _ready_service(request: Request) -> Service:
    service: Service | None = request.app.state.service
    if service is None:
        raise Unavailable("The models are still loading.")
    return service


async def _client_gone(request: Request) -> ClientGone:
    async def gone() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    return gone


Ready = Annotated[Service, Depends(_ready_service)]
Gone = Annotated[ClientGone, Depends(_client_gone)]
Number = Annotated[int, Path(gt=0, lt=2**63)]
Limit = Annotated[int, Query(gt=0, le=10_000)]
Before = Annotated[int | None, Query(gt=0, lt=2**63, description="Only ids below this one.")]
