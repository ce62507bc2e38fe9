"""People's labels."""

from pydantic import BaseModel

from mc3d.daemon.records.labels import LabelReceipt, NewLabel, PendingAudit
from mc3d.daemon.web.access import roles
from mc3d.daemon.web.dependencies import Limit, Ready, Token, api_router

router = api_router()


class LabelBatch(BaseModel):
    labels: list[NewLabel]


class AuditList(BaseModel):
    audits: list[PendingAudit]


@router.post("/labels", openapi_extra=roles("review"))
def add_labels(batch: LabelBatch, service: Ready, token: Token) -> LabelReceipt:
    """Store labels. They may come late, twice, or corrected."""
    return service.labels.label(batch.labels, token)


@router.get("/audits", openapi_extra=roles("review"))
def list_audits(service: Ready, stream: str | None = None, limit: Limit = 1000) -> AuditList:
    """The audits that wait for a label, oldest first."""
    return AuditList(audits=service.history.pending_audits(stream, limit))
