"""Every strategy and guarantee, through a real daemon."""

import numpy as np
import pytest

from mc3d.crc import Rule

import panels

pytestmark = pytest.mark.both_stores

AUDIT_ALL = {"audit": {"rate": 1}}


def as_probabilities(pairs):
    """Near enough to 0 and 1 that a logit is nothing like p − 0.5."""
    for pair in pairs:
        pair["logits"] = {name: 12 * score for name, score in pair.pop("scores").items()}
        pair["probabilities"] = {name: 1 / (1 + np.exp(-logit)) for name, logit in pair["logits"].items()}
    return [pair.pop("logits") for pair in pairs], pairs


def in_whole_numbers(pairs):
    return [pair | {"scores": {name: int(np.sign(score)) for name, score in pair["scores"].items()}} for pair in pairs]


def verified(api, calibration_id):
    return api.http.get(f"/v1/calibrations/{calibration_id}/verification").json()


@pytest.mark.parametrize("strategy", ["pooled", "weighted"])
def test_pooling_decides_on_logits_as_the_library_does_and_can_be_verified_and_explained(start, strategy):
    api = start(strategy=strategy, **AUDIT_ALL)
    [made] = api.import_pairs(as_probabilities(panels.pairs(500))[1])["calibrations"]
    logits, pairs = as_probabilities(panels.pairs(500, 1))
    decisions, rule = api.traffic(pairs), Rule.from_dict(made)
    assert [decision["margin"] for decision in decisions] == pytest.approx([rule.margin(row) for row in logits])
    assert [decision["verdict"] for decision in decisions] == [rule.decide(row) for row in logits]
    assert verified(api, made["id"])["matches"]
    found = api.http.get(f"/v1/explanations/{pairs[0]['id']}").json()
    assert sum(vote["contribution"] for vote in found["votes"]) == pytest.approx(decisions[0]["margin"])
    api.check()
    assert api.status()["warnings"] == []
    assert api.status()["risk"]["lower"] < 0.1 < api.status()["risk"]["upper"]


def test_ties_are_broken_by_lot_and_the_share_that_calibration_found_is_accepted(start):
    api = start(tie_break=True, **AUDIT_ALL)
    [made] = api.import_pairs(in_whole_numbers(panels.pairs(500)))["calibrations"]
    decisions = api.traffic(in_whole_numbers(panels.pairs(1000, 1)))
    tied = [decision for decision in decisions if abs(decision["margin"]) == made["t"]]
    assert np.mean([decision["verdict"] != "defer" for decision in tied]) == pytest.approx(made["tie_share"], abs=0.06)
    assert 0.2 < made["tie_share"] < 0.8
    assert verified(api, made["id"])["matches"]
    for decision in tied[:10]:
        found = api.http.get(f"/v1/explanations/{decision['id']}").json()
        assert found["panel_verdict"] == decision["verdict"]
        assert sum(vote["vote"] != "defer" for vote in found["votes"]) >= 2 or decision["verdict"] == "defer"


def test_a_guarantee_with_a_delta_counts_one_label_of_a_conversation_and_says_so(start):
    api = start(guarantee="high_probability")
    pairs = [pair | {"group": f"talk-{row // 20}"} for row, pair in enumerate(panels.pairs(500))]
    [made] = api.import_pairs(pairs)["calibrations"]
    assert (made["n"], made["threshold_labels"], made["t"], made["delta"]) == (500, 25, None, 0.05)
    assert "takes 29 labels from as many conversations" in api.status()["summary"]["promise"]
    [made] = api.import_pairs(panels.pairs(500, 1))["calibrations"]
    assert api.status()["summary"]["promise"].startswith("With 95% confidence, at most 10% of all pairs")
    assert verified(api, made["id"])["matches"]


def test_the_gauge_and_the_alarm_watch_the_error_among_accepted_pairs_when_that_is_promised(start):
    calibration = {"window": 2000, "refresh_every": "off"}
    api = start(
        guarantee="accepted_error", calibration=calibration, drift={"check_every": "1h", "threshold": 9}, **AUDIT_ALL
    )
    api.import_pairs(panels.pairs(2000))
    # Wrong on a quarter of the accepted pairs, which is well under α of all pairs.
    pairs = panels.pairs(1500, 1, flip=0.25, stretch=(0.4, 0.4, 0.4))
    verdicts = np.array([decision["verdict"] for decision in api.traffic(pairs)])
    wrong = (verdicts != "defer") & (verdicts != [pair["label"] for pair in pairs])
    assert wrong.mean() < 0.08
    api.check()
    assert api.metric("mc3d_risk") == pytest.approx(wrong.sum() / (verdicts != "defer").sum())
    assert api.metric("mc3d_risk_lower") > api.metric("mc3d_risk_target")
    assert api.metric("mc3d_guarantee", guarantee="accepted_error") == 1
    assert [event["detail"]["cause"] for event in api.events("alarm")] == ["risk"]
    [promise] = api.http.get("/v1/report").json()["streams"]["default"]["promises"]
    assert promise["risk"]["estimate"] == pytest.approx(api.metric("mc3d_risk"))


def test_verdicts_served_under_one_guarantee_are_not_shown_as_the_risk_of_another(start):
    api = start(**AUDIT_ALL)
    api.import_pairs(panels.pairs(500))
    api.traffic(panels.pairs(100, 1))
    api.check()
    assert api.status()["risk"]["labels"] == 100
    assert api.reload(guarantee="cost_sensitive", deferral_cost=0.1).status_code == 200
    api.check()
    assert (api.triggers()[-1], api.status()["risk"]) == ("settings", None)
    assert api.history()[0]["t"] > 1.5 * api.history()[-1]["t"]
    assert api.http.post("/v1/calibrations/1/rollback", json={}).status_code == 409
