"""A stream in doubt: one whose traffic has changed, or whose labels are old. The setting `in_doubt` says what it does.

- `carry_on`: the rule goes on deciding, with no promise.
- `defer`: its verdicts are withheld.
- `ramp`: the rule is dropped when the stream goes stale or an operator marks a change, and only later labels make the
  next one. After an alarm it is like `carry_on`, since the alarm has already replaced the rule.
"""

from dataclasses import dataclass, replace
from typing import Literal

from mc3d.crc import Rule
from mc3d.monitor.state import Change, State, StateName
from mc3d.monitor.window import Window

InDoubt = Literal["ramp", "carry_on", "defer"]


@dataclass(frozen=True)
class Doubt:
    """One stream's rules for when it is in doubt, and whether it then decides pairs."""

    in_doubt: InDoubt
    minimum: int
    stale_after: float

    def state_name(self, window: Window, rule: Rule, state: State, now: float) -> StateName:
        """Return the state of a stream that has a rule and is not paused."""
        if self._awaits_later_labels(state):
            return "recovering"
        is_stale = window.labels_newer_than(now - self.stale_after) < min(self.minimum, rule.n)
        if self.in_doubt == "ramp" and (is_stale or state.lapsed):
            return "stale"
        if state.recovering:
            return "climbing" if self.is_on_ramp(state) else "recovering"
        return "stale" if is_stale else "calibrated"

    def withholds(self, name: StateName, state: State) -> bool:
        """Return whether a stream in the state `name` defers every pair, because it is in doubt."""
        if name == "stale":
            return self.in_doubt != "carry_on"
        return name == "recovering" and (self.in_doubt == "defer" or self._awaits_later_labels(state))

    def is_on_ramp(self, state: State) -> bool:
        """Return whether an operator has marked a change, and the stream has yet to get `minimum` later labels."""
        change = state.change
        # If the mark reaches back to labels that raised an alarm, they are no fair sample, so that recovery goes on.
        marked = change is not None and change.cause == "operator" and change.since == change.noticed
        return self.in_doubt == "ramp" and marked and state.recovering

    def without_old_labels(self, window: Window, state: State, now: float) -> State | None:
        """Return the state in which a stale stream starts afresh on its recent labels, or None if they are too few."""
        since_at = max(now - self.stale_after, window.start.at)
        if self.in_doubt != "ramp" or window.labels_newer_than(now - self.stale_after) < self.minimum:
            return None
        since = max(window.position_at(since_at), window.since)
        change = Change(cause="stale", since=since, since_at=since_at, noticed=since, at=now)
        return replace(state, change=change, lapsed=False, watch_from=window.next_position)

    def _awaits_later_labels(self, state: State) -> bool:
        """Return whether the stream is on the ramp, and still has the rule from before the change."""
        return self.is_on_ramp(state) and state.change is not None and state.climbing_from != state.change.at
