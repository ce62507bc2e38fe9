"""Imports of labelled pairs."""

from datetime import datetime

from pydantic import BaseModel, Field

from mc3d.daemon.records.calibrations import Calibration


class ImportReceipt(BaseModel):
    added: int = 0
    known: int = Field(default=0, description="Pairs that were stored before.")
    overruled: int = Field(default=0, description="Labels that had been given before and replaced. They stay so.")


class ImportResult(BaseModel):
    id: int
    sampled: int = Field(description="Pairs that joined the calibration sample, ties included.")
    calibrations: list[Calibration]


class ImportSummary(BaseModel):
    id: int
    random: bool
    pairs: int
    started_at: datetime
    finished_at: datetime | None
    withdrawn_at: datetime | None


class Withdrawal(BaseModel):
    removed: int = Field(description="Pairs that left the calibration sample.")
    retired: list[int] = Field(description="Active calibrations that rested on it.")
    calibrations: list[Calibration] = Field(description="Those that replace them, where enough labels are left.")
