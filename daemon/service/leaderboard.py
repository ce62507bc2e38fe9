"""The ratings and win rates of the models that wrote the replies."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial

import numpy as np

from mc3d.crc import ratings, win_rates
from mc3d.crc.win_rates import Estimate, Pairing, WinRate
from mc3d.daemon.records.leaderboard import HeadToHead, Interval, LabelsLeftOut, Leaderboard, ModelRecord
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import leaderboard

MOST_MODELS = 100


class Leaderboards:
    """Each stream's leaderboard."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def get(self, stream: str | None, since: datetime | None, last: int) -> Leaderboard:
        """Rank the models on the `last` decisions, by the panel's verdicts as people's labels correct them."""
        stream, start = self._runtime.snapshot.stream_named(stream), since.timestamp() if since else 0
        played = self._runtime.store.read(partial(leaderboard.newest, stream=stream, since=start, limit=last))
        matches = played.matches
        covered, weights = win_rates.label_weights(matches)
        by_model = win_rates.win_rates(matches, covered, weights, MOST_MODELS)
        by_pairing = win_rates.head_to_head(matches, covered, weights, list(by_model))
        records = _ranked(by_model, by_pairing, played.names)
        unused = ~np.isnan(matches.label) & (weights == 0)
        return Leaderboard(
            stream=stream,
            since=utc_datetime(played.since) if played.since else None,
            pairs=int(covered.sum()),
            labels=int((weights > 0).sum()),
            left_out=int((~covered).sum()),
            unlabelled_audits=int((covered & matches.audit & np.isnan(matches.label)).sum()),
            labels_left_out=LabelsLeftOut(
                not_audits=int((unused & ~matches.audit).sum()),
                sparse_periods=int((unused & matches.audit).sum()),
                imported=played.imported_labels,
            ),
            models=list(records.values()),
            head_to_head=_head_to_head(list(records), by_pairing, played.names),
        )


def _ranked(
    by_model: Mapping[int, WinRate], by_pairing: Mapping[Pairing, WinRate], names: Sequence[str]
) -> dict[int, ModelRecord]:
    """Return each model's record by its number: league by league, and then those that have no rank, by name."""
    by_name = sorted(by_model, key=names.__getitem__)
    leagues = ratings.leagues([model for model in by_name if _interval(by_model[model].corrected)], by_pairing)
    places = {
        model: (league, rank, Interval(**rating._asdict()))
        for league, members in enumerate(leagues, 1)
        for rank, (model, rating) in enumerate(members.items(), 1)
    }
    records = {}
    for model in dict.fromkeys([*places, *by_name]):
        league, rank, rating = places.get(model, (None, None, None))
        rate = by_model[model]
        records[model] = ModelRecord(
            model=names[model],
            league=league,
            rank=rank,
            rating=rating,
            pairs=rate.pairs,
            labels=rate.labels,
            win_rate=_interval(rate.corrected),
            audits_alone=_interval(rate.labels_alone),
            panel_alone=rate.panel_alone,
        )
    return records


def _head_to_head(
    order: Sequence[int], by_pairing: Mapping[Pairing, WinRate], names: Sequence[str]
) -> list[HeadToHead]:
    """Return the rate of each model against each later one that it met."""
    rows = []
    for index, model in enumerate(order):
        for opponent in order[index + 1 :]:
            if rate := by_pairing.get((min(model, opponent), max(model, opponent))):
                estimate = rate.corrected
                if estimate and opponent < model:
                    estimate = estimate._replace(rate=1 - estimate.rate)
                counts = {"pairs": rate.pairs, "labels": rate.labels}
                rows.append(
                    HeadToHead(model=names[model], opponent=names[opponent], win_rate=_interval(estimate), **counts)
                )
    return rows


def _interval(estimate: Estimate | None) -> Interval | None:
    interval = estimate.interval() if estimate else None
    return Interval(**interval._asdict()) if interval else None
