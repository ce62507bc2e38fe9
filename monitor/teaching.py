"""When a stream teaches a new head, and on which of its labels. The daemon and `replay` both go by this."""

import numpy as np

from mc3d.crc import Rule
from mc3d.crc.lessons import MOST_LESSONS, Division, is_given_up
from mc3d.crc.rule import verdicts_of
from mc3d.monitor.policy import Policy
from mc3d.monitor.state import State
from mc3d.monitor.window import Window

FEWEST_NEW_LABELS = 20
GROWTH = 0.1
"""The share by which the labels must have grown since the last teaching."""
MOST_RECURRING = 0.2
"""The share of a window that may be lost because conversations which taught the head have come back."""


def is_due(new_labels: int, labels: int, policy: Policy, state: State) -> bool:
    """Return whether enough of a stream's labels are new since it last taught, or since an operator picked its rule."""
    wanted = policy.window // 2 if state.picked else GROWTH * min(labels, MOST_LESSONS)
    return new_labels >= max(wanted, FEWEST_NEW_LABELS)


def division_of(window: Window, policy: Policy) -> Division:
    """Return which conversations may teach: those of deferred pairs and old audits, and a share of the window's."""
    afresh = window.for_a_new_head()
    span = afresh.in_span
    # The labels just before the span would take the place of those that are given up. Older ones are of other times.
    before = afresh.labels_before(int(span.position.min(initial=afresh.next_position))).group[-window.size :]
    recent = np.concatenate([before, afresh.usable.group])
    return Division.of(np.unique(span.group), recent, window=window.size, minimum=policy.minimum)


def has_lost_window(window: Window, given_up: float) -> bool:
    """Return whether too many audits are of conversations that taught the head, beyond the share that was given up.

    Those conversations were not picked at random, so what is left of the window drifts away from the traffic. A new
    head, taught without them, gives them back.
    """
    labels = window.for_a_new_head().usable
    taught = np.isin(labels.position, window.sample.position[window.sample.taught])
    return bool((taught & ~is_given_up(labels.group, given_up)).sum() > MOST_RECURRING * len(labels))


def acceptance_of(rule: Rule, policy: Policy, window: Window) -> float:
    """Return the share of the window's labels that a rule accepts."""
    return float(np.count_nonzero(verdicts_of(rule, policy.experts, window.usable)) / max(len(window.usable), 1))
