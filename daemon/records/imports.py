"""Imports of labelled pairs."""

from datetime import datetime

from pydantic import BaseModel, Field

from mc3d.daemon.records.calibrations import Calibration


class ImportReceipt(BaseModel):
    """What became of one batch of an import."""

    added: int = 0
    known: int = Field(default=0, description="Pairs that were stored before.")
    overruled: int = Field(default=0, description="Labels that someone has corrected since. The corrections stay.")
    shortened: int = Field(default=0, description="Pairs that an expert scored with part of the context left out.")


class ImportResult(BaseModel):
    """What finishing an import did."""

    id: int
    sampled: int = Field(description="Pairs that joined the calibration sample, ties included.")
    calibrations: list[Calibration]


class ImportReport(ImportResult, ImportReceipt):
    """What became of all the batches of an import, and what finishing it did."""


class ImportSummary(BaseModel):
    """One import, for a list."""

    id: int
    random: bool
    pairs: int
    started_at: datetime
    finished_at: datetime | None
    withdrawn_at: datetime | None


class Withdrawal(BaseModel):
    """What withdrawing an import did."""

    removed: int = Field(description="Pairs that left the calibration sample.")
    retired: list[int] = Field(description="The active calibrations that used its labels.")
    calibrations: list[Calibration] = Field(description="Their replacements, where enough labels are left.")
