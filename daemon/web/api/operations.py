"""What Prometheus and a supervisor ask. These answer while the models load, and never wait for the store."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

router = APIRouter(default_response_class=PlainTextResponse)


@router.get("/metrics")
async def metrics(request: Request) -> Response:
    """Prometheus's text format."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.head("/-/healthy", include_in_schema=False)
@router.get("/-/healthy", responses={503: {"description": "A model worker or the monitor has died."}})
async def healthy(request: Request) -> Response:
    """200 unless the daemon needs a restart."""
    service = request.app.state.service
    if problems := service and service.problems():
        return PlainTextResponse("\n".join(problems) + "\n", 503)
    return PlainTextResponse("mc3d is healthy.\n")


@router.head("/-/ready", include_in_schema=False)
@router.get("/-/ready", responses={503: {"description": "The models are loading."}})
async def ready(request: Request) -> Response:
    """200 once the models are loaded, calibrated or not."""
    if request.app.state.service is None:
        return PlainTextResponse("The models are still loading.\n", 503)
    return PlainTextResponse("mc3d is ready.\n")
