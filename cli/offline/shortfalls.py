"""Finding the settings under which a stream can never reach its promise, or cannot hold it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from mc3d.config.settings import Settings, StreamSettings
from mc3d.crc.guarantees import fewest_labels
from mc3d.crc.terms import Terms
from mc3d.monitor.audits import DAY
from mc3d.monitor.budgets import BASE_SHARE


@dataclass(frozen=True, kw_only=True)
class Workload:
    """What a log shows of the traffic, and what a replay assumes of the labelling. Settings alone tell neither."""

    daily_pairs: float = math.inf
    decisive_share: float = 1.0
    """The share of labels that are not ties."""
    label_delay: float = 0.0


def shortfalls(stream: StreamSettings, workload: Workload = Workload()) -> Iterator[str]:
    """Yield each reason why the stream cannot keep its promise, as words that follow the stream's name."""
    needed = fewest_labels(Terms.of(stream))
    if stream.calibration.window < needed:
        yield f"will defer every pair: α = {stream.alpha:g} needs a window of {needed} or more."
    if workload.decisive_share and (reason := _too_few_recent_labels(stream, workload)):
        yield reason


def notes_on_budgets(settings: Settings) -> Iterator[str]:
    """Yield a sentence for each shortfall of any stream, and for each way in which the total is not what it seems."""
    for name, stream in settings.by_stream.items():
        for reason in shortfalls(stream):
            yield f"Stream {name} {reason}"
    total = settings.audit.per_day
    if total is None:
        return
    sharing = {name: stream for name, stream in settings.by_stream.items() if name not in settings.own_budgets}
    if note := _too_little_to_share(total, sharing):
        yield note
    own = {name: stream.audit.per_day for name, stream in settings.by_stream.items() if name not in sharing}
    if unlimited := [name for name, budget in own.items() if budget is None]:
        yield f"audit.per_day: {total} does not cover {', '.join(unlimited)}, where per_day is null: there is no total."
    elif own:
        most = sum(budget or 0 for budget in own.values()) + (total if sharing else 0)
        yield (
            f"audit.per_day: {total} does not cover the streams that set their own ({', '.join(own)}). "
            f"All streams together may draw {most} audits a day."
        )


def _too_few_recent_labels(stream: StreamSettings, workload: Workload) -> str | None:
    audit, minimum, days = stream.audit, stream.calibration.minimum, stream.calibration.stale_after / DAY
    result = "gives verdicts with no promise" if stream.in_doubt == "carry_on" else "defers every pair"
    stale = f"is stale, and {result}"
    if audit.rate == 0:
        return (
            f"cannot hold a promise: audit.rate is 0, so no pair is audited once it has calibrated. After {days:g} "
            f"days without an import it {stale}. Set audit.rate above 0."
        )
    if workload.label_delay >= stream.calibration.stale_after:
        return (
            f"cannot hold a promise: labels come after calibration.stale_after ({days:g} days), so it {stale}. "
            "Label sooner, or raise that setting."
        )
    by_budget, by_rate = BASE_SHARE * (audit.per_day or math.inf), audit.rate * workload.daily_pairs
    daily = min(by_budget, by_rate)
    wanted = _daily_audits_needed(stream, workload)
    if daily >= wanted:
        return None

    remedies = []
    if wanted > workload.daily_pairs:
        remedy = "The traffic is too thin for that: raise calibration.stale_after, or lower calibration.minimum."
    else:
        if by_budget < wanted:
            remedies.append(f"audit.per_day to {math.ceil(wanted / BASE_SHARE)}")
        if by_rate < wanted:
            remedies.append(f"audit.rate to {math.ceil(1000 * wanted / workload.daily_pairs) / 1000:g}")
        remedy = f"Raise {' and '.join(remedies)} or more, or raise calibration.stale_after."
    source = f"a budget of {audit.per_day} a day"
    if by_rate < by_budget:
        source = f"auditing {100 * audit.rate:g}% of {workload.daily_pairs:,.0f} pairs a day"
    labels = daily * _labels_per_daily_audit(stream, workload)
    verdict = "cannot hold a promise" if labels < minimum else "will often lose its promise"
    return (
        f"{verdict}: {source} gives about {math.floor(round(labels, 6))} labels in {days:g} days. "
        f"With fewer than {minimum} it {stale}. {remedy}"
    )


def _too_little_to_share(total: int, sharing: dict[str, StreamSettings]) -> str | None:
    """Return a note if the total would do for one of the streams, but not for all of them at once."""
    needs = [_daily_audits_needed(stream, Workload()) / BASE_SHARE for stream in sharing.values() if stream.audit.rate]
    enough = math.ceil(len(needs) * max(needs, default=0))  # The shares are equal.
    if total >= enough or total < min(needs):
        return None
    return (
        f"audit.per_day: {total} is shared by {', '.join(sharing)}, and cannot hold a promise in all of them at once. "
        f"If they all have traffic, raise it to {enough} or more, or some will go stale."
    )


def _daily_audits_needed(stream: StreamSettings, workload: Workload) -> float:
    """Return the audits a day at which the number of recent labels is two standard deviations above `minimum`."""
    mean_labels = (1 + math.sqrt(1 + stream.calibration.minimum)) ** 2
    return mean_labels / _labels_per_daily_audit(stream, workload)


def _labels_per_daily_audit(stream: StreamSettings, workload: Workload) -> float:
    """Return how many recent labels the stream has for each audit that it draws a day."""
    return workload.decisive_share * (stream.calibration.stale_after - workload.label_delay) / DAY
