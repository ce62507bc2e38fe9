"""Building a stream's incidents from its events.

A *sign* is an event that shows trouble, with the time at which that trouble ended. Signs that overlap are one incident,
as when a warning is followed by an alarm. A deferred segment is an incident of its own.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import islice

from mc3d.daemon.records.events import Event
from mc3d.daemon.records.incidents import Entry, Incident
from mc3d.daemon.records.readings import Reading, WarningKey, warning_keys
from mc3d.daemon.records.status import StreamMeasures
from mc3d.daemon.records.times import utc_datetime
from mc3d.daemon.service.runtime import Runtime
from mc3d.daemon.service.state_wording import CAUSES, WARNINGS
from mc3d.daemon.store import events
from mc3d.monitor.state import WITH_PROMISE

MOST_EVENTS = 2000
ONGOING = datetime.max.replace(tzinfo=UTC)
"""The end of trouble that has not ended."""

LAPSES = {
    "stale": "Stale: too few labels are of recent pairs",
    "uncalibrated": "No calibration can serve",
    "rescoring": "The panel changed, so its calibration cannot serve",
}
RECALIBRATIONS = {
    "risk": "Recalibrated at once, on the newest labels",
    "drift": "Recalibrated at once, on the newest labels",
    "climb": "Dropped the old calibration, and began again on later labels alone",
    "recovery": "Recalibrated on enough later labels",
    "manual": "An operator recalibrated",
}

Readings = Sequence[tuple[float, Reading]]


@dataclass(frozen=True)
class Sign:
    """An event that shows trouble."""

    event: Event
    text: str
    ended_at: datetime | None
    """`ONGOING` if the trouble goes on, and None if it is over but nothing recorded when."""

    @property
    def lasted_until(self) -> datetime:
        """The last time at which the trouble is known to have held."""
        return self.ended_at or self.event.at


class Incidents:
    """Each stream's incidents, as far back as its newest `MOST_EVENTS` events."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def of(self, name: str, stream: StreamMeasures, readings: Readings) -> list[Incident]:
        """Return the incidents of the stream with this name and status."""
        log = self._runtime.store.read(partial(events.of_stream, stream=name, limit=MOST_EVENTS))
        return incidents_in(log, stream, readings)


def incidents_in(log: Sequence[Event], stream: StreamMeasures, readings: Readings) -> list[Incident]:
    """Return the incidents in a stream's events, which are oldest first. The ongoing ones lead, and then the newest.

    No event marks the end of a warning, so that comes from the readings.
    """
    signs = [*_warnings(log, stream, readings), *_changes(log, stream), *_lapses(log, stream)]
    incidents = [_incident(group, _responses(group, log)) for group in _overlapping(signs)]
    for sign in _deferred_segments(log, stream):
        incidents.append(_incident([sign], [Entry(sign.event.at, "Deferred every pair of the segment")]))
    return sorted(incidents, key=lambda incident: (incident.ongoing, incident.began_at), reverse=True)


def _warnings(log: Sequence[Event], stream: StreamMeasures, readings: Readings) -> Iterator[Sign]:
    raised = [
        (event, WarningKey(event.detail["warning"], event.detail.get("expert")))
        for event in log
        if event.kind == "warning"
    ]
    newest = {key: event for event, key in raised}
    active = warning_keys(stream.warnings)
    for event, key in raised:
        ended_at = ONGOING if key in active and event is newest[key] else _cleared_at(key, event.at, readings)
        what = "a model has not been seen before" if key.kind == "new_model" else WARNINGS[key.kind].format(key.expert)
        yield Sign(event, f"Warning: {what}", ended_at)


def _cleared_at(key: WarningKey, raised_at: datetime, readings: Readings) -> datetime | None:
    """Return the time of the first reading without a warning, or None if the readings do not show it from its start."""
    # An event's time is rounded to the microsecond, and a reading's is not.
    first = bisect_left(readings, raised_at, key=lambda timed: utc_datetime(timed[0]))
    if first == 0 and readings and utc_datetime(readings[0][0]) > raised_at:
        return None
    seen = False
    for at, reading in islice(readings, first, None):
        if key in reading.warnings:
            seen = True
        elif seen:
            return utc_datetime(at)
        elif utc_datetime(at) > raised_at:
            return None
    return None


def _changes(log: Sequence[Event], stream: StreamMeasures) -> Iterator[Sign]:
    for index, event in enumerate(log):
        if event.kind == "alarm":
            expert = f", most of all that of {event.detail['expert']}" if event.detail.get("expert") else ""
            text = f"Alarm: {CAUSES[event.detail['cause']]}{expert}"
        elif event.kind == "mark_change":
            text = "An operator marked a change of traffic"
        else:
            continue
        yield Sign(event, text, _recovered_at(log[index + 1 :], stream))


def _lapses(log: Sequence[Event], stream: StreamMeasures) -> Iterator[Sign]:
    """Yield each time that a stream went stale or lost its calibration. Each start of the daemon repeats the state."""
    previous, had_promise = None, False
    for index, event in enumerate(log):
        state = event.detail.get("state") if event.kind == "state" else None
        if state in LAPSES and state != previous and (had_promise or state == "stale"):
            yield Sign(event, LAPSES[state], _recovered_at(log[index + 1 :], stream))
        previous = state or previous
        had_promise = had_promise or state in WITH_PROMISE


def _recovered_at(later: Sequence[Event], stream: StreamMeasures) -> datetime | None:
    """Return when the stream was next calibrated. If it recovered while paused, that is when it was resumed."""
    for event in later:
        if event.kind == "state" and event.detail["state"] == "calibrated":
            return event.at
    return None if stream.state == "calibrated" else ONGOING


def _deferred_segments(log: Sequence[Event], stream: StreamMeasures) -> Iterator[Sign]:
    def sign(event: Event, ended_at: datetime | None) -> Sign:
        return Sign(event, f"The risk in segment {event.detail['segment']} is above α", ended_at)

    deferrals: dict[str, Event] = {}
    for event in log:
        if event.kind == "segment":
            name = event.detail["segment"]
            if event.detail["deferred"]:
                deferrals.setdefault(name, event)
            elif name in deferrals:
                yield sign(deferrals.pop(name), event.at)
    for name, event in deferrals.items():
        segment = stream.segments.get(name)
        yield sign(event, ONGOING if segment and segment.deferred_since else None)


def _overlapping(signs: Sequence[Sign]) -> list[list[Sign]]:
    """Group the signs that began before an earlier one of the group had ended."""
    groups: list[list[Sign]] = []
    for sign in sorted(signs, key=lambda sign: sign.event.id):
        if groups and sign.event.at <= max(earlier.lasted_until for earlier in groups[-1]):
            groups[-1].append(sign)
        else:
            groups.append([sign])
    return groups


def _incident(signs: Sequence[Sign], done: list[Entry]) -> Incident:
    last = max(signs, key=lambda sign: sign.lasted_until)
    ongoing = last.ended_at == ONGOING
    return Incident(
        noticed=_without_repeats([Entry(sign.event.at, sign.text) for sign in signs]),
        experts=list(dict.fromkeys(filter(None, (sign.event.detail.get("expert") for sign in signs)))),
        done=done,
        ongoing=ongoing,
        recovered_at=None if ongoing else last.ended_at,
    )


def _responses(signs: Sequence[Sign], log: Sequence[Event]) -> list[Entry]:
    """Return what the monitor and the operators did while the signs lasted."""
    first, until = signs[0].event, max(sign.lasted_until for sign in signs)
    during = [event for event in log if event.id >= first.id and event.at <= until]
    return _without_repeats([Entry(event.at, text) for event in during if (text := _response(event))])


def _response(event: Event) -> str | None:
    match event.kind, event.detail:
        case "warning" | "alarm" | "mark_change", _:
            return "Asked for more audits"
        case "head", {"id": None}:
            return "Dropped the head, and recalibrated without one"
        case "head", {"id": head}:
            return f"Took up head {head}, and recalibrated with it"
        case "calibration", {"trigger": "learning"}:
            return None  # The head's own event says it.
        case "calibration", {"restores": restored, "head": head}:
            return f"An operator restored calibration {restored}, with head {head}"
        case "calibration", {"restores": restored}:
            return f"An operator restored calibration {restored}"
        case "calibration", {"trigger": trigger}:
            return RECALIBRATIONS.get(trigger, f"Recalibrated ({trigger})")
        case "pause", _:
            return "An operator paused the stream"
        case "resume", _:
            return "An operator resumed the stream"
    return None


def _without_repeats(entries: Sequence[Entry]) -> list[Entry]:
    """Keep the first entry with each text. A climbing stream, for one, recalibrates at every check."""
    first: dict[str, Entry] = {}
    for entry in entries:
        first.setdefault(entry.text, entry)
    return list(first.values())
