"""`mc3d calibrate` against a daemon that imports the same file."""

from dataclasses import replace
from typing import get_args

import pytest

from mc3d.crc import Rule, Strategy

import panels
from harness import write_lines, write_settings


def with_scores(pairs, **constants):
    return [pair | {"scores": pair["scores"] | constants} for pair in pairs]


def silent(pair, name):
    return pair | {"scores": pair["scores"] | {name: None}, "abstentions": {name: "too_long"}}


def as_probabilities(pair):
    return pair | {"scores": None, "probabilities": {name: score + 0.5 for name, score in pair["scores"].items()}}


FILES = {
    "ordinary": lambda pairs: pairs,
    "probabilities": lambda pairs: list(map(as_probabilities, pairs)),
    "conversations": lambda pairs: [pair | {"group": f"c{row // 3}"} for row, pair in enumerate(pairs)],
    "whole numbers": lambda pairs: [
        pair | {"scores": {name: round(20 * score) for name, score in pair["scores"].items()}} for pair in pairs
    ],
    "some ties": lambda pairs: [pair | {"label": "tie"} for pair in pairs[:30]] + pairs[30:],
    "too few for alpha": lambda pairs: pairs[:8],
    "one label": lambda pairs: pairs[:1],
    "all A": lambda pairs: [pair | {"label": "A"} for pair in pairs],
    "all B or ties": lambda pairs: [pair | {"label": pair["label"].replace("A", "tie")} for pair in pairs],
    "all ties": lambda pairs: [pair | {"label": "tie"} for pair in pairs],
    "one constant": lambda pairs: with_scores(pairs, narrow=0.3),
    "one silent": lambda pairs: [silent(pair, "narrow") for pair in pairs],
    "two constant": lambda pairs: with_scores(pairs, narrow=0.3, middle=-1),
    "all constant": lambda pairs: with_scores(pairs, narrow=0.3, middle=1, wide=2),
}
TERMS = [
    *({"strategy": strategy} for strategy in get_args(Strategy)),
    {"strategy": "voting", "tie_break": True},
    {"strategy": "weighted", "guarantee": "high_probability"},
    {"strategy": "pooled", "guarantee": "accepted_error", "alpha": 0.3},
    {"strategy": "mc3", "guarantee": "cost_sensitive", "deferral_cost": 0.2},
]


def refused(kind, strategy):
    constant = {"one constant": ["single"], "one silent": ["single"], "two constant": ["single", "mc3"]}
    return kind.startswith("all") or kind == "one label" or strategy in constant.get(kind, [])


@pytest.mark.slow
@pytest.mark.parametrize("terms", TERMS, ids=lambda terms: "-".join(map(str, terms.values())))
def test_a_file_gets_the_daemons_calibration_or_the_daemons_refusal(mc3d, start, terms):
    experts = panels.EXPERTS[:1] if terms["strategy"] == "single" else panels.EXPERTS
    settings = terms | {
        "experts": [{"name": name, "score": "supplied"} for name in experts],
        "calibration": {"minimum": 1},
        "streams": {f"s{number}": {} for number in range(len(FILES))},
    }
    api = start(**settings)
    write_settings(**settings)
    for stream, (kind, change) in zip(settings["streams"], FILES.items(), strict=True):
        file = write_lines("pairs.jsonl", change(panels.pairs(150, stream=stream)))
        imported = mc3d("import", file, "--url", api.url, "--json")["calibrations"]
        if refused(kind, terms["strategy"]):
            refusal = api.http.post("/v1/calibrations", json={"stream": stream})
            assert (imported, refusal.status_code) == ([], 409), kind
            assert refusal.json()["errors"][0]["message"] in mc3d("calibrate", file, status=1).err, kind
        else:
            from_file, from_daemon = Rule.from_dict(mc3d("calibrate", file, "--json")), Rule.from_dict(imported[0])
            # The daemon shuffles an import, and the last digits of a sum depend on the order.
            numbers = {name: getattr(from_daemon, name) for name in ("t", "scales", "coefficients")}
            assert replace(from_file, **numbers) == from_daemon, kind
            assert all(getattr(from_file, name) == pytest.approx(value) for name, value in numbers.items()), kind


def test_fewer_labels_than_a_daemon_waits_for_are_calibrated_with_a_note(mc3d):
    assert "would wait for 100 labels" in mc3d("calibrate", write_lines("few.jsonl", panels.pairs(99))).err
    assert mc3d("calibrate", write_lines("enough.jsonl", panels.pairs(100))).err == ""


def test_an_expert_that_is_named_twice_votes_once(mc3d):
    file = write_lines("pairs.jsonl", panels.pairs(100))
    assert len(mc3d("calibrate", file, "--expert", "wide", "--expert", "Wide", "--json")["lambda0"]) == 1


def test_a_constant_expert_is_said_to_have_no_say(mc3d):
    out = mc3d("calibrate", write_lines("pairs.jsonl", FILES["one constant"](panels.pairs(200)))).out
    assert ("Expert narrow has a constant score" in out, "*" in out) == (True, False)
