"""Which labels count. Calibration, drift and risk see no label but through `select_window`."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mc3d.crc.margins import Floats

Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]

HORIZON = 4
"""How many windows' worth of labels back a selection looks. Thinning needs the slack."""

SHORTEST_RUN = 50

NO_CALIBRATION = 0


@dataclass(frozen=True)
class Sample:
    """A stream's audits and imported pairs, labelled or not, as columns in order of arrival.

    Pairs that were labelled for any other reason are no random sample, and are never in it.
    """

    arrived_at: Floats
    imported: Flags
    group: Integers
    draw: Floats
    """The audit draw over the audit probability: uniform on [0, 1), and fixed before scoring."""
    calibration: Integers
    """The calibration that decided the pair; NO_CALIBRATION for imports and in a cold start."""
    same_promise: Flags
    """Whether that calibration had today's panel and α."""
    verdict: Floats
    """As served: +1 for A, −1 for B, 0 for defer."""
    scores: Floats
    scored: Flags
    """Whether every expert of today's panel scored it, or abstained for a reason that would repeat."""
    side: Floats
    """The label: +1 for A, −1 for B, 0 for a tie or none."""
    labelled_at: Floats
    """NaN until there is a label."""
    label_id: Integers

    def __len__(self) -> int:
        return len(self.side)

    def take(self, rows: NDArray[Any] | slice) -> Self:
        return replace(self, **{field.name: getattr(self, field.name)[rows] for field in fields(self)})


@dataclass(frozen=True)
class Window:
    usable: Sample
    """The labels for calibration and drift."""
    served: Sample
    """The labels that measure the risk of the verdicts served."""
    ties: int
    held_back: int
    """Labels that are thinned out."""
    unscored: int
    """Labels whose pair lacks a score from today's panel."""
    vacancies: int
    """The places in the window that neither a usable label nor a pending audit will fill."""


def select_window(sample: Sample, now: float, *, size: int, expire_after: float) -> Window:
    """The newest `size` labels that form a fair sample of the traffic, as things stood at `now`."""
    sample = sample.take(sample.arrived_at <= now)
    sample = sample.take(_within_horizon(sample, now, HORIZON * size))

    labelled = sample.labelled_at <= now
    decisive = labelled & (sample.side != 0)
    fair = decisive & _survives_thinning(sample, labelled, max(size // 4, SHORTEST_RUN))
    usable = np.flatnonzero(fair & sample.scored)[-size:]
    served = np.flatnonzero(fair & (sample.calibration != NO_CALIBRATION) & sample.same_promise)[-size:]
    pending = ~labelled & (sample.arrived_at > now - expire_after)
    span = slice(usable[0] if len(usable) == size else 0, None)
    return Window(
        usable=sample.take(usable),
        served=sample.take(served),
        ties=int((labelled & ~decisive)[span].sum()),
        held_back=int((decisive & sample.scored & ~fair)[span].sum()),
        unscored=int((decisive & ~sample.scored)[span].sum()),
        vacancies=max(0, size - len(usable) - int((pending & sample.scored).sum())),
    )


def _within_horizon(sample: Sample, now: float, labels: int) -> Flags:
    """Back to the newest `labels` labels. An import pushes out no audit: the risk rests on those alone."""

    def since_oldest_of(counted: Flags) -> Flags:
        rows = np.flatnonzero(counted)
        return np.arange(len(sample)) >= (rows[-labels] if len(rows) >= labels else 0)

    decisive = (sample.labelled_at <= now) & (sample.side != 0)
    return np.where(sample.imported, since_oldest_of(decisive), since_oldest_of(decisive & ~sample.imported))


def _survives_thinning(sample: Sample, labelled: Flags, run_length: int) -> Flags:
    """In each run of a calibration's audits, thin the better-labelled side to the other's share.

    People label deferred pairs before accepted ones. Those are never errors, so they would flatter the panel.
    Shares over a whole calibration would not do: the backlog lies among its newest audits, as the window does.
    """
    order = np.argsort(sample.calibration, kind="stable")
    ranked = sample.calibration[order]
    rank_in_calibration = np.arange(len(order)) - np.searchsorted(ranked, ranked)
    run = np.empty_like(order)
    run[order] = np.cumsum(rank_in_calibration % run_length == 0) - 1

    cell = 2 * run + (sample.verdict != 0)
    audits = np.bincount(cell, minlength=2 * (run.max(initial=0) + 1))
    labels = np.bincount(cell[labelled], minlength=len(audits))
    share = np.divide(labels, audits, out=np.ones(len(audits)), where=audits > 0)
    lower_share = share.reshape(-1, 2).min(axis=1)
    survives: Flags = (sample.calibration == NO_CALIBRATION) | (sample.draw * share[cell] < lower_share[run])
    return survives
