"""Imports: start one, send its pairs in batches, and finish it."""

from pydantic import BaseModel, ConfigDict, Field

from mc3d.daemon.records.imports import ImportReceipt, ImportResult, ImportSummary, Withdrawal
from mc3d.daemon.records.pairs import LabelledPair
from mc3d.daemon.web.dependencies import Gone, PathId, ReadyService, SignedBody, TokenName, api_router

router = api_router()


class NewImport(BaseModel):
    """A request to start an import."""

    model_config = ConfigDict(extra="forbid")

    random: bool = Field(description="Whether the pairs are a random sample of the traffic, fit to calibrate on.")


class OpenImport(BaseModel):
    """An import that takes pairs."""

    id: int


class LabelledBatch(BaseModel):
    """One batch of an import."""

    pairs: list[LabelledPair]


class ImportList(BaseModel):
    """Every import."""

    imports: list[ImportSummary]


@router.post("/imports")
def start_import(new: NewImport, service: ReadyService) -> OpenImport:
    """Start an import."""
    return OpenImport(id=service.imports.start(random=new.random))


@router.post("/imports/{id}/pairs")
async def add_to_import(
    id: PathId, batch: LabelledBatch, service: ReadyService, token: TokenName, gone: Gone
) -> ImportReceipt:
    """Score and store labelled pairs. Live pairs go first."""
    return await service.imports.add(id, batch.pairs, token, gone)


@router.post("/imports/{id}/finish")
def finish_import(id: PathId, service: ReadyService, signed: SignedBody) -> ImportResult:
    """Make the import's labels count, and calibrate each stream that gained some and has enough."""
    return service.imports.finish(id, signed)


@router.post("/imports/{id}/withdraw")
def withdraw_import(id: PathId, service: ReadyService, signed: SignedBody) -> Withdrawal:
    """Stop an import's labels from counting, and replace or retire each calibration that used them."""
    return service.imports.withdraw(id, signed)


@router.get("/imports")
def list_imports(service: ReadyService) -> ImportList:
    """List imports, newest first."""
    return ImportList(imports=service.imports.summaries())
