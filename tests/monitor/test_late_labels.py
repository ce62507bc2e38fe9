"""Labels that come late, out of order or never."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mc3d.crc.terms import Terms
from mc3d.monitor import late_labels
from mc3d.monitor.actions import Alarm, Recalibrate
from mc3d.monitor.audits import DAY, AuditTerms
from mc3d.monitor.replay import Replay, Reviewers
from mc3d.monitor.risk import measure_risk
from mc3d.monitor.state import State
from mc3d.monitor.window import first_needed, select_window

import panels
from panels import POLICY

PAIRS_A_DAY = 1000


def window_of(labelled, *, arrived_at=0.0, now=1.0, flip=0.0, **columns):
    """Return the window of audits that one calibration decided, and of which the marked ones were labelled at once."""
    scores, sides = panels.simulate(np.random.default_rng(0), len(labelled), flip=flip)
    verdict = panels.verdicts(panels.fitted(*panels.simulate(np.random.default_rng(1), 500)), scores)
    labelled_at = np.where(labelled, arrived_at, math.nan)
    columns |= {"calibration": 1, "verdict": verdict, "arrived_at": arrived_at, "labelled_at": labelled_at}
    return POLICY.select(panels.sample(scores, sides * labelled, **columns), State(), now)


def replayed(seed, days, delay, *, run=1, flip_from=math.inf):
    """Replay days of audits, with coin tosses for the hard pairs. Return the replay, and the risks shown."""
    rng = np.random.default_rng(seed)
    times = np.arange(days * PAIRS_A_DAY) * DAY / PAIRS_A_DAY
    hard = np.repeat(rng.random(len(times) // run) < 0.2, run)
    log = panels.log(times, *panels.simulate(rng, len(times), flip=np.where(hard, 0.5, 0.3 * (times > flip_from))))
    replay, shown = Replay(log, POLICY, AuditTerms(rate=1), Reviewers(delay=delay(hard, rng)), seed, warns=False), []
    for until in range(250, len(log) + 1, 250):
        replay.advance(until)
        if risk := measure_risk(replay.check(times[until - 1]).served):
            shown.append(risk.estimate)
    return replay, shown


@pytest.mark.parametrize(
    ("delay", "run"),
    [
        (lambda hard, rng: hard * DAY, 1),
        (lambda hard, rng: hard * 3 * DAY, 1),
        (lambda hard, rng: np.where(hard, 10, 1) * 3600 * rng.lognormal(size=len(hard)), 1),
        (lambda hard, rng: hard * 2 * DAY, 20),
    ],
    ids=["a day", "longer than the window reaches", "scattered", "in runs"],
)
def test_putting_off_the_hard_pairs_fools_neither_the_calibration_nor_the_risk_shown(delay, run):
    replay, shown = replayed(0, 24, delay, run=run)
    verdicts, later = replay.history.verdict, slice(8 * PAIRS_A_DAY, None)
    served = np.mean(verdicts[later] == -replay.log.side[later])
    assert served < 0.107
    assert np.mean(shown[-64:]) == pytest.approx(served, abs=0.01)
    assert np.mean(verdicts[later] != 0) > 0.55


@pytest.mark.parametrize("wrong_share", [0.5, 1.0], ids=["coin tosses", "the opposite of the panel"])
def test_a_first_calibration_keeps_the_promise_whatever_the_missing_labels_will_be(wrong_share):
    rng, risks, acceptances = np.random.default_rng(0), [], []
    for _ in range(40):
        scores, sides = panels.simulate(rng, 500)
        labelled_at = np.where(rng.random(500) < 0.2, math.nan, 0)
        window = POLICY.select(panels.sample(scores, sides * (labelled_at == 0), labelled_at=labelled_at), State(), 1)
        state, [made] = POLICY.step(window, None, State(), 1)
        assert (state.provisional, made.missing_labels > 50) == (True, True)
        acceptances.append(np.mean(panels.verdicts(made.rule, panels.simulate(rng, 2000)[0]) != 0))
        risks.append(0.8 * panels.true_risk(rng, made.rule) + 0.2 * wrong_share * acceptances[-1])
    assert np.mean(risks) < 0.103
    assert np.mean(acceptances) > 0.3


def test_a_provisional_calibration_is_replaced_once_its_labels_are_settled():
    labelled = np.arange(600) % 10 != 0
    state, [first] = POLICY.step(window_of(labelled), None, State(), 1)
    assert POLICY.step(window_of(labelled), first.rule, state, 1) == (state, [])
    state, [second] = POLICY.step(window_of(labelled, now=15 * DAY), first.rule, state, 15 * DAY)
    assert (first.level < 0.07, second.trigger, second.missing_labels, state.provisional) == (True, "growth", 0, False)


def test_labelling_the_oldest_first_waits_for_nothing_however_long_the_backlog():
    window = window_of(np.arange(17_000) < 300)
    assert (len(window.usable), len(window.served), window.unsettled, window.provisional) == (300, 300, 0, False)


def test_one_skipped_audit_and_a_spell_that_nobody_looked_at_hold_nothing_up():
    rows = np.arange(900)
    window = window_of((rows != 150) & ((rows < 300) | (rows >= 700)))
    assert (window.unsettled, window.served.position[-1]) == (0, 899)


def test_long_conversations_that_are_put_off_whole_are_waited_for():
    conversation = np.arange(3000) // 60
    window = window_of((conversation < 10) | (conversation % 5 != 0), group=conversation)
    assert (window.usable.position[-1], window.served.position[-1], window.put_off) == (599, 599, 8 * 60)


def test_a_window_of_extra_audits_does_not_settle_the_put_off_audits_that_the_window_reaches_past():
    rows = np.arange(1800)
    boost = np.where(rows >= 1200, 4, 1)
    draw = np.random.default_rng(0).random(1800) * boost
    window = window_of((rows < 600) | (rows >= 1200) | (rows % 5 != 0), base_rate=0.05, boost=boost, draw=draw)
    assert window.usable.position[-1] < 605


def test_a_few_picked_labels_among_many_audits_are_not_settled():
    assert window_of(np.arange(6000) % 40 == 39).unsettled == 150


def test_a_team_that_always_skips_some_audits_waits_only_until_the_first_have_expired():
    labelled, times = np.random.default_rng(2).random(6000) < 0.7, np.linspace(0, 20 * DAY, 6000)
    early, late = (window_of(labelled, arrived_at=times, now=day * DAY) for day in (13, 20))
    assert (early.provisional, early.unsettled > 2500) == (True, True)
    assert (late.provisional, late.unsettled, len(late.served)) == (False, 0, 500)
    assert late.expired == pytest.approx(
        500 * 0.3 / 0.7, rel=0.2
    )  # They are still pending, but are expected to expire.


def test_a_team_that_skips_a_few_and_then_puts_off_many_is_waited_for():
    rng, times = np.random.default_rng(2), np.linspace(0, 20 * DAY, 6000)
    labelled = rng.random(6000) > np.where(times > 18 * DAY, 0.25, 0.005)
    assert window_of(labelled, arrived_at=times, now=20 * DAY).usable.arrived_at.max() < 18.2 * DAY


def test_unsettled_labels_are_shown_only_if_they_put_the_risk_above_alpha():
    labelled = np.arange(1000) % 5 != 0
    easy, bad = (window_of(labelled, flip=flip) for flip in (0, 0.1))
    assert (easy.evidence.wrong[-500:].mean() < 0.1, len(easy.served)) == (True, 0)
    assert measure_risk(bad.served).estimate > 0.1


def test_a_rise_too_small_for_an_alarm_tightens_the_rule_while_the_window_waits():
    rng, times, risks = np.random.default_rng(0), np.arange(6000) * DAY / PAIRS_A_DAY, {True: [], False: []}
    for _ in range(8):
        log = panels.log(times, *panels.simulate(rng, 6000, flip=0.07 * (times > DAY)))
        reviewers = Reviewers(delay=np.where((times > DAY) & (rng.random(6000) < 0.1), math.inf, 0))
        for repays, found in risks.items():
            policy = replace(POLICY, watches_risk=False, repays_debt=repays)
            history = Replay(log, policy, AuditTerms(rate=1), reviewers, 0, warns=False).run(DAY / 2)
            found.append(np.mean((history.verdict == -log.side)[2000:]))
    assert np.mean(risks[True]) < np.mean(risks[False]) - 0.01


def test_the_alarm_does_not_wait_for_late_labels_and_its_rule_allows_for_them():
    replay, _ = replayed(0, 8, lambda hard, rng: hard * 3 * DAY, flip_from=6 * DAY)
    events = [event for event in replay.history.events if event.at > 6 * DAY]
    alarm = next(index for index, event in enumerate(events) if isinstance(event.action, Alarm))
    made = events[alarm + 1].action
    assert events[alarm].at < 6.6 * DAY
    assert (type(made), made.labels.arrived_at.min() > 5.5 * DAY, made.missing_labels > 0) == (Recalibrate, True, True)
    assert np.mean((replay.history.verdict == -replay.log.side)[events[alarm].pair :]) < 0.1


@given(st.lists(st.booleans(), max_size=300), st.integers(1, 120))
def test_the_settled_rows_are_what_a_plain_search_finds(labelled, size):
    labelled = np.array(labelled + [True] * 70 + labelled[:20], bool)
    rows, share = np.flatnonzero(labelled), late_labels.MISSING_SHARE_OF_ALPHA * 0.3125
    missing = np.append(0, np.cumsum(~labelled)[rows])
    passing = [
        row + 1
        for end, row in enumerate(rows, 1)
        if all(
            missing[end] - missing[start] - share * (end - start) <= min(1, share * end)
            for start in range(max(0, end - size), end)
        )
    ]
    expected = len(labelled) if labelled.all() else max(passing, default=0)
    assert late_labels.settled_rows(1.0 * ~labelled, labelled, size=size, alpha=0.3125) == expected


@pytest.mark.parametrize("seed", range(5))
def test_the_rows_that_a_caller_may_drop_change_no_later_window(seed):
    rng, times = np.random.default_rng(seed), np.arange(2000.0)
    delay = np.where(rng.random(2000) < 0.1 * seed, math.nan, 20 * rng.lognormal(size=2000))
    sample = panels.sample(*panels.simulate(rng, 2000), arrived_at=times, labelled_at=times + delay, calibration=1)
    kept = sample.take(slice(first_needed(sample, 1500, size=30, expire_after=400), None))
    assert len(kept) < 1500
    for now in (1500, 1700, 2500):
        whole, part = (
            select_window(rows, now, size=30, minimum=10, terms=Terms(), expire_after=400) for rows in (sample, kept)
        )
        assert whole.usable.position.tolist() == part.usable.position.tolist() != []


def test_audits_that_the_desk_never_showed_hold_nothing_up_but_those_skipped_there_do():
    rng = np.random.default_rng(0)
    shown, hard = rng.random(1500) < 1 / 3, rng.random(1500) < 0.2
    assert window_of(shown, at_desk=shown).unsettled == 0
    assert window_of(shown & ~hard, at_desk=shown).unsettled > 350
    # Another tool labels the easy pairs, and leaves the hard ones to the desk.
    assert window_of(~hard | shown, at_desk=hard & shown).unsettled > 1200


@pytest.mark.parametrize("prompts", [6000, 10])
def test_thirty_of_the_newest_audits_labelled_each_day_are_settled(prompts):
    assert window_of(np.arange(6000) % 400 >= 370, group=np.arange(6000) % prompts).unsettled == 0


def test_a_put_off_audit_that_lacks_a_score_counts_as_an_error_until_it_is_rescored():
    labelled = np.arange(500) % 20 != 0
    scored, unscored = (window_of(labelled, scored=flags) for flags in (True, labelled))
    assert (unscored.awaiting_rescoring, POLICY.step(unscored, None, State(), 1)[1]) == (25, [])
    levels = [POLICY.recalibrate(window, State(), "manual", 1)[1][0].level for window in (scored, unscored)]
    assert levels[1] < levels[0] < 0.1
