"""The error debt: the errors on audits beyond those that α allows, which later calibrations pay back.

A calibration lags behind traffic that keeps changing, so a change that is too slow for an alarm keeps the risk a little
above α. In debt, the next calibration is fitted at a level below α. It is never fitted above α, so the promise stands.
"""

from typing import NamedTuple

import numpy as np

from mc3d.monitor.sample import Sample
from mc3d.monitor.state import DebtBalance, DebtLedger
from mc3d.monitor.window import Window

SHORTEST_TERM = 1000
"""The fewest labels over which a debt is paid back."""
CREDIT = 0.25
"""The most credit that good times can earn, as a share of the errors that α allows in a term.

With none, every unlucky spell would cost acceptance. With no limit, a good year would excuse a bad month.
"""
LOWEST_LEVEL = 0.5
"""The lowest level, as a share of α. A large debt then takes longer to pay, but never stops all verdicts."""
OPEN_WINDOWS = 2
"""The windows' worth of labels that are counted afresh at each check, so that late and corrected ones count too."""


class Debt(NamedTuple):
    """A reading of the debt."""

    errors: float
    """The wrong verdicts beyond those that α allows. Below zero, it is a credit."""
    level: float
    """The level at which to fit the next calibration."""
    ledger: DebtLedger
    """What to store for the next check."""


def measure(window: Window, stored: DebtLedger, alpha: float) -> Debt:
    """Add the newer audits to the stored balance, in order of arrival, and return the debt."""
    # A calibration shows its effect only after the labels that are in flight. A shorter term would overshoot.
    term = max(SHORTEST_TERM, 2 * window.size, 2 * window.in_flight)
    oldest = int(window.sample.position.min(initial=window.next_position))
    opening = stored.closed if stored.closed.position >= oldest else stored.latest
    audits = window.all_served

    def balance_at(position: int) -> DebtBalance:
        position = max(position, opening.position)
        counted = audits.take((audits.position >= opening.position) & (audits.position < position))
        return DebtBalance(_errors_after(counted, opening.errors, alpha, CREDIT * alpha * term), position)

    newest = window.sample.position[window.decisive & window.settled & ~window.sample.imported]
    open_labels = OPEN_WINDOWS * window.size
    closed = balance_at(int(newest[-open_labels]) if len(newest) > open_labels else oldest)
    latest = balance_at(int(newest.max(initial=oldest - 1)) + 1)
    # The labels that are not yet settled flatter the panel, so they may add to the debt but not pay it.
    errors = max(latest.errors, balance_at(window.next_position).errors)
    level = max(alpha - max(errors, 0) / term, LOWEST_LEVEL * alpha)
    return Debt(errors, level, DebtLedger(closed, latest))


def _errors_after(audits: Sample, errors: float, alpha: float, most_credit: float) -> float:
    """Return the debt after these audits: each adds 1 − α if it is wrong and −α if not, down to `most_credit`."""
    totals = errors + np.cumsum(np.append(0.0, audits.wrong - alpha))
    # Stopping at the limit after each step is the same as forgiving the deepest fall below it.
    errors = float(totals[-1] + max(0.0, -most_credit - totals.min()))
    # Rounding errors depend on when the checks ran, and could turn a debt of 0 into one allowed error fewer.
    return round(errors, 9)
