"""A client for a running daemon: `Client().judge(frame)`. What this module exports is public; docs/client.md shows it.

`client.Client` hands a caller's `tables` to the reader in `mc3d.files`, and its pairs to `api.Api`. That has one method
for each request, and the commands use it too. It sends `batches` through a `transport`, which retries.
"""

from mc3d.client.client import Client
from mc3d.client.comparison import Comparison
from mc3d.client.errors import Refused, Unconfirmed, Unreachable
from mc3d.client.tables import Reading
from mc3d.daemon.records.calibrations import Calibration
from mc3d.daemon.records.errors import Problem
from mc3d.daemon.records.imports import ImportReport
from mc3d.daemon.records.labels import LabelReceipt
from mc3d.daemon.records.outcomes import FinalOutcome, OutcomeWithText
from mc3d.daemon.records.status import Status
from mc3d.files.python_rows import BadRow

__all__ = [
    "BadRow",
    "Calibration",
    "Client",
    "Comparison",
    "FinalOutcome",
    "ImportReport",
    "LabelReceipt",
    "OutcomeWithText",
    "Problem",
    "Reading",
    "Refused",
    "Status",
    "Unconfirmed",
    "Unreachable",
]
