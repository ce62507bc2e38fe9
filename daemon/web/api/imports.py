"""Imports: start one, send its pairs in batches, and finish it."""

from typing import Annotated

from fastapi import Path
from pydantic import BaseModel, ConfigDict, Field

from mc3d.daemon.records.pairs import LabelledPair
from mc3d.daemon.records.results import ImportReceipt, ImportResult
from mc3d.daemon.web.dependencies import Gone, Ready, api_router

router = api_router()

ImportId = Annotated[int, Path(gt=0, lt=2**63)]


class NewImport(BaseModel):
    model_config = ConfigDict(extra="forbid")

    random: bool = Field(description="Whether the pairs are a random sample of the traffic, fit to calibrate on.")


class OpenImport(BaseModel):
    id: int


class LabelledBatch(BaseModel):
    pairs: list[LabelledPair]


@router.post("/imports")
def start_import(new: NewImport, service: Ready) -> OpenImport:
    """Start an import."""
    return OpenImport(id=service.importing.start(random=new.random))


@router.post("/imports/{id}/pairs")
async def add_to_import(id: ImportId, batch: LabelledBatch, service: Ready, gone: Gone) -> ImportReceipt:
    """Score and store labelled pairs. Live pairs go first."""
    return await service.importing.add(id, batch.pairs, gone)


@router.post("/imports/{id}/finish")
def finish_import(id: ImportId, service: Ready) -> ImportResult:
    """Make the import's labels count, and calibrate each stream that gained some and has enough."""
    return service.importing.finish(id)
