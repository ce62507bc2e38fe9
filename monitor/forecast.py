"""An estimate of when a stream will have the labels for its first calibration.

Two things take time: drawing enough audits, and labelling them. The estimate is the later of the two, each at the pace
that it has had so far.
"""

import math
from itertools import dropwhile
from typing import Literal, NamedTuple

import numpy as np

from mc3d.crc.guarantees import fewest_labels
from mc3d.crc.margins import Floats
from mc3d.monitor.audits import DAY, Ledger, Rates, day_of
from mc3d.monitor.policy import Policy
from mc3d.monitor.window import Window

HOUR = DAY / 24
RECENT_DAYS = 7
FEWEST_FOR_A_PACE = 10
"""The fewest audits or labels from which a pace, or the share of ties, is worked out."""

Basis = Literal[
    "enough_labels",
    "audit_pace",
    "label_pace",
    "if_labelled",
    "too_slow",
    "window_too_small",
    "unfit_labels",
    "rescoring",
    "no_traffic",
    "too_early",
    "no_labelling",
]


class Forecast(NamedTuple):
    """When the first calibration that can accept a pair is expected."""

    at: float | None
    basis: Basis
    """What the date rests on, or why there is none."""


class Supply(NamedTuple):
    """The audits that a cold start can expect."""

    daily: float
    """The audits of an average recent day, at today's rate."""
    most_daily: float = math.inf
    """The most that its budget would allow on average, if more traffic came."""
    left_today: float = math.inf


def audit_supply(ledger: Ledger, rates: Rates, now: float) -> Supply:
    """Return the audits that a cold start at these rates can expect, going by the last week's traffic."""
    today = day_of(now)
    week = [ledger.pairs[day] for day in range(today - RECENT_DAYS, today + 1)]
    # Neither today nor the first day with traffic is a whole day.
    whole_days = list(dropwhile(lambda pairs: not pairs, week))[1:-1]
    daily_pairs = sum(whole_days) / len(whole_days) if any(whole_days) else max(week) / (len(whole_days) + 1)
    share = rates.allowance.largest_share
    daily = min(share, daily_pairs) if rates.raised == 1 else _mean_up_to(share, rates.raised * daily_pairs)
    return Supply(daily, max(daily, _mean_up_to(share, share)), rates.allowance.left)


def first_calibration(policy: Policy, window: Window, supply: Supply, now: float) -> Forecast:
    """Return when a stream in a cold start should have enough labels."""
    needed = max(policy.minimum, fewest_labels(policy.terms))
    if needed > policy.window:
        return Forecast(None, "window_too_small")
    if policy.obstacle(window) not in (None, "too_few_labels") and len(window.usable) + window.ties >= needed:
        return Forecast(None, "unfit_labels")
    if len(window.usable) >= needed:
        return Forecast(None, "enough_labels")
    if len(window.usable) + window.awaiting_rescoring >= needed:
        return Forecast(None, "rescoring")

    audit = ~window.sample.imported & (window.sample.position >= window.since)
    labelled = window.sample.take(np.flatnonzero(audit & window.labelled))
    pending = window.pending.arrived_at[window.pending.position >= window.since]
    tie_share = float(np.mean(labelled.side == 0)) if len(labelled) >= FEWEST_FOR_A_PACE else 0.0
    if tie_share == 1:
        return Forecast(None, "unfit_labels")
    missing = needed - len(window.usable) - window.awaiting_rescoring - window.unsettled
    # Labels that are not settled count only once the audits that were put off among them have theirs.
    to_label = max(math.ceil(missing / (1 - tie_share)), window.put_off, 1)

    arrivals = window.sample.arrived_at[audit]
    drawn = _when_drawn(to_label - len(pending), arrivals, supply, now)
    if drawn.at is None:
        return drawn

    people_keep_up = not (pending < now - DAY).any() and not (window.expired and not len(labelled))
    if people_keep_up and to_label > len(pending):
        if len(labelled) < FEWEST_FOR_A_PACE:
            return Forecast(drawn.at, "too_slow" if _goes_stale(policy, drawn.at, arrivals) else "if_labelled")
        at = drawn.at + float(np.median(labelled.labelled_at - labelled.arrived_at))
        return Forecast(at, "too_slow" if _goes_stale(policy, at, arrivals) else "audit_pace")

    daily_labels = _daily_pace(labelled.labelled_at, arrivals.min(initial=now), now)
    if not daily_labels:
        return Forecast(None, "no_labelling")
    labelled_by = now + DAY * to_label / daily_labels
    at = max(drawn.at, labelled_by)
    if _goes_stale(policy, at, arrivals):
        return Forecast(at, "too_slow")
    return Forecast(at, "label_pace" if labelled_by >= drawn.at else "audit_pace")


def _when_drawn(audits: int, arrivals: Floats, supply: Supply, now: float) -> Forecast:
    """Return when so many more audits will have been drawn. `arrivals` are the times of those drawn so far."""
    if audits <= 0:
        return Forecast(now, "audit_pace")
    daily = supply.daily
    if not daily:
        return Forecast(None, "no_traffic")
    began = arrivals.min(initial=now)
    if now - began < 2 * DAY and daily < supply.most_daily:  # The counts by day may not cover a whole day yet.
        if now - began < DAY and len(arrivals) < FEWEST_FOR_A_PACE:
            return Forecast(None, "too_early")
        daily = min(supply.most_daily, max(daily, _daily_pace(arrivals, began, now)))
    midnight = (day_of(now) + 1) * DAY
    today = min(supply.left_today, daily * (midnight - now) / DAY)
    if audits <= today:
        return Forecast(now + DAY * audits / daily, "audit_pace")
    return Forecast(midnight + DAY * (audits - today) / daily, "audit_pace")


def _mean_up_to(limit: float, mean: float) -> float:
    """Return the mean of a Poisson count that is cut off at `limit`. A quiet day does not make up for a busy one."""
    if math.isinf(limit) or not mean:
        return mean
    from scipy import special

    limit = math.ceil(limit)
    return float(mean * special.gammaincc(limit - 1, mean) + limit * special.gammainc(limit, mean))


def _daily_pace(times: Floats, began: float, now: float) -> float:
    """Return how many of these events come in a day. Whole days are counted if possible, since work comes in bursts."""
    days = min(RECENT_DAYS, math.floor((now - began) / DAY))
    if days:
        return int((times > now - days * DAY).sum()) / days
    return len(times) * DAY / max(now - began, HOUR)


def _goes_stale(policy: Policy, at: float, arrivals: Floats) -> bool:
    """Return whether the first audits will be too old to count as recent by the time `at`."""
    return bool(at - arrivals.min(initial=at) > policy.stale_after)
