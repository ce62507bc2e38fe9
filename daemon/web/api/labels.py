"""People's labels."""

from pydantic import BaseModel

from mc3d.daemon.records.pairs import NewLabel
from mc3d.daemon.records.results import LabelReceipt
from mc3d.daemon.web.dependencies import Ready, api_router

router = api_router()


class LabelBatch(BaseModel):
    labels: list[NewLabel]


@router.post("/labels")
def add_labels(batch: LabelBatch, service: Ready) -> LabelReceipt:
    """Store labels. They may come late, twice, or corrected."""
    return service.labelling.label(batch.labels)
