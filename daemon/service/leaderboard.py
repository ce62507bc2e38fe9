"""The win rates of the models that wrote the replies."""

from datetime import datetime
from functools import partial

from mc3d.crc.win_rates import label_weights, win_rates
from mc3d.daemon.records.leaderboard import Interval, Leaderboard, ModelRecord
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.store import leaderboard

MOST_MODELS = 100


class Leaderboards:
    """Each stream's leaderboard."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def get(self, stream: str | None, since: datetime | None, last: int) -> Leaderboard:
        """Return each model's win rate on the `last` decisions: the panel's verdicts, corrected by the audits."""
        stream, start = self._runtime.snapshot.stream_named(stream), since.timestamp() if since else 0
        played = self._runtime.store.read(partial(leaderboard.newest, stream=stream, since=start, limit=last))
        covered, weights = label_weights(played.matches)
        models = [
            ModelRecord(
                model=played.names[number],
                pairs=rates.pairs,
                labels=rates.labels,
                win_rate=Interval(**rates.win_rate._asdict()) if rates.win_rate else None,
                audits_alone=Interval(**rates.audits_alone._asdict()) if rates.audits_alone else None,
                panel_alone=rates.panel_alone,
            )
            for number, rates in win_rates(played.matches, covered, weights, MOST_MODELS).items()
        ]
        return Leaderboard(
            stream=stream,
            since=utc_datetime(played.since) if played.since else None,
            pairs=int(covered.sum()),
            labels=int((weights > 0).sum()),
            left_out=int((~covered).sum()),
            models=sorted(models, key=_best_first),
        )


def _best_first(record: ModelRecord) -> tuple[float, str]:
    """Return a sort key that puts models with no win rate last."""
    return -record.win_rate.estimate if record.win_rate else 1, record.model
