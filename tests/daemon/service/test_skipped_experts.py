from collections import Counter

import numpy as np
import pytest

from mc3d.crc import calibrate
from mc3d.daemon import verdicts
from mc3d.daemon.records.calibrations import Calibration
from mc3d.judges.expert import Failure, Score

import panels
from harness import eventually
from recorded import Recorded, as_outcomes, in_stages

pytestmark = pytest.mark.both_stores

NO_AUDITS = {"rate": 1e-9}


def decisions(rule, rows):
    made = Calibration.of(rule, 0, {}, stream="default", trigger="manual")
    return verdicts.decide(made, "default", [str(n) for n in range(len(rows))], rows, [False] * len(rows))


@pytest.mark.parametrize("experts", [2, 3, 4, 5])
@pytest.mark.parametrize("strategy", ["mc3", "voting", "average", "pooled", "weighted"])
def test_no_verdict_or_reason_changes(strategy, experts):
    """Whole numbers tie with the threshold, and some experts fail. The last one is worse than useless."""
    rng, names = np.random.default_rng(experts), [f"e{n}" for n in range(experts)]
    sides = rng.choice([-1, 1], 800)
    skill = np.array([1.0] * (experts - 1) + [-0.5 if strategy == "weighted" else 1.0])
    scores = np.round(sides[:, None] * skill + rng.normal(size=(800, 1)) + rng.normal(size=(800, experts)))
    rule = calibrate(dict(zip(names, scores.T, strict=True)), panels.letters(sides), strategy=strategy, tie_break=True)
    rows = as_outcomes(names, scores[:400])
    for row in rows[::3]:
        row[rng.choice(names)] = [Failure.ERROR, Failure.TOO_LONG][rng.integers(2)]
    staged = decisions(rule, list(in_stages(rule, rows, rng.permutation(names).tolist()).values()))
    for some, whole in zip(staged, decisions(rule, rows), strict=True):
        assert (some.verdict, some.reason) == (whole.verdict, whole.reason)
        assert some.scores == whole.scores | dict.fromkeys(some.skipped)
        assert not some.skipped or list(some.scores) == names
        assert some.margin == (None if some.skipped and strategy != "weighted" else whole.margin)
    can_skip = strategy == "weighted" or (strategy in ("mc3", "voting") and experts > 2)
    assert any(decision.skipped for decision in staged) == can_skip


def test_the_third_is_asked_exactly_when_the_first_two_do_not_settle_it():
    rule = panels.fitted(*panels.simulate(np.random.default_rng(0), 500), strategy="voting")
    sure = 2 * rule.t
    first_two = [(sure, sure), (-sure, -sure), (0, 0), (sure, 0), (sure, -sure), (0, -sure)]
    rows = [dict(zip(rule.experts, map(Score.of, (*both, 0)), strict=True)) for both in first_two]
    assert [len(row) for row in in_stages(rule, rows).values()] == [2, 2, 2, 3, 3, 3]


@pytest.fixture
def experts():
    """The first in the settings is by far the dearest."""
    return [Recorded(name, 0.005 * (name == "narrow")) for name in panels.EXPERTS]


def with_text(pairs):
    return [pair | {"context": pair["id"], "response_a": "a", "response_b": "b"} for pair in pairs]


def test_the_dearest_expert_is_skipped_but_never_for_an_audit(start, experts):
    api = start(experts, audit={"rate": 0.2})
    api.import_pairs(with_text(panels.pairs(200)))
    assert [expert.calls for expert in experts] == [200] * 3
    served = api.judge(pairs := with_text(panels.pairs(300, seed=1)))
    skips = Counter(name for decision in served for name in decision["skipped"])
    assert set(skips) == {"narrow"}
    assert [expert.calls for expert in experts] == [500 - skips["narrow"], 500, 500]
    assert {len(decision["skipped"]) for decision in served if decision["audit"]} == {0}
    assert api.judge(pairs) == served
    assert api.metric("mc3d_expert_skips_total", expert="narrow") == skips["narrow"]

    api.check()
    assert (api.status()["traffic"]["abstentions"], api.status()["warnings"]) == ({}, [])
    skipped = next(decision for decision in served if decision["skipped"])
    assert (skipped["scores"]["narrow"], skipped["margin"]) == (None, None)
    votes = api.http.get(f"/v1/explanations/{skipped['id']}").json()["votes"]
    assert [vote["failure"] for vote in votes] == [None] * 3

    api.reload(skip_experts=False)
    in_full = api.judge([pair | {"id": f"again-{pair['id']}"} for pair in pairs])
    assert not any(decision["skipped"] for decision in in_full)
    assert [decision["verdict"] for decision in in_full] == [decision["verdict"] for decision in served]


def test_a_pair_that_is_imported_later_gets_the_score_that_was_skipped(start, experts):
    api = start(experts, audit=NO_AUDITS)
    api.import_pairs(with_text(panels.pairs(100)))
    pairs = with_text(panels.pairs(100, seed=1))
    assert any(decision["skipped"] for decision in api.judge(pairs))
    api.import_pairs(pairs)
    eventually(lambda: api.count("scores") == 600)
    assert api.status()["labels"]["usable"] == 200


def test_nobody_is_skipped_before_there_is_a_calibration(start, experts):
    api = start(experts, calibration={"window": 20})
    assert not any(decision["skipped"] for decision in api.judge(with_text(panels.pairs(60))))
