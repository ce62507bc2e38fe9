"""What `status` and the commands that steer a stream say is wrong with it."""

import pytest

import panels


@pytest.fixture
def api(start, monkeypatch):
    """A daemon whose stream `default` is unused, beside two that are calibrated."""
    api = start(audit={"rate": 1}, streams={"sales": {}, "support": {}}, segments={"topic": ["crisis"]})
    monkeypatch.setenv("MC3D_URL", api.url)
    api.import_pairs(panels.pairs(300, stream="sales") + panels.pairs(300, 1, stream="support"))
    return api


def test_check_passes_while_every_stream_in_use_has_its_promise(mc3d, api):
    assert "Stream default has had no pairs." in mc3d("status", "--check").out
    assert "default: uncalibrated" in mc3d("status", "--check", "--stream", "default", status=3).err
    api.judge(panels.pairs(1))
    assert "default: uncalibrated" in mc3d("status", "--check", status=3).err


def test_check_fails_on_a_new_daemon(mc3d, start):
    assert "uncalibrated, defers every pair" in mc3d("status", "--check", "--url", start().url, status=3).err


def test_check_fails_on_an_unhealthy_daemon(mc3d, api):
    api.service.scheduler.stop()
    result = mc3d("status", "--check", "--stream", "sales", status=3)
    assert (result.out.startswith("UNHEALTHY"), "The monitor has stopped" in result.err) == (True, True)


def test_a_stream_above_alpha_comes_first_and_fails_the_check(mc3d, api):
    api.traffic(panels.pairs(400, 2, stream="support", flip=0.3))
    first, second, *_ = (out := mc3d("status").out).splitlines()
    assert (first.startswith("Stream support: risk above α"), second.split()[0]) == (True, "PROBLEM")
    risk = api.status("support")["segments"]["topic=other"]["risk"]
    assert f"{risk['estimate']:.1%} ({risk['lower']:.1%} to {risk['upper']:.1%})" in out.split("topic=other ")[-2]
    assert not mc3d("status", "--check", "--json", status=3)["streams"]["support"]["promise_in_force"]
    mc3d("status", "--check", "--stream", "sales")


@pytest.mark.parametrize(
    "command",
    [
        ["recalibrate", "--stream", "support"],
        ["recalibrate", "--stream", "support", "--dry-run"],
        ["rollback", 2],
        ["pause", "--stream", "support"],
        ["resume", "--stream", "support"],
        ["mark-change", "--stream", "support"],
        ["withdraw", 1],
        ["reload"],
    ],
    ids=lambda command: " ".join(map(str, command)),
)
def test_a_command_that_steers_a_stream_above_alpha_says_so_first(mc3d, api, command):
    api.traffic(panels.pairs(400, 2, stream="support", flip=0.3))
    assert mc3d(*command).out.startswith("Stream support: risk above α")


def test_concerns_stay_out_of_json_output(mc3d, api):
    api.traffic(panels.pairs(400, 2, stream="support", flip=0.3))
    assert mc3d("recalibrate", "--stream", "support", "--json")["trigger"] == "manual"


def test_recalibrate_says_when_it_changed_nothing_and_what_to_do(mc3d, api):
    assert "would change no verdict" in mc3d("recalibrate", "--stream", "sales", "--dry-run").out
    out = mc3d("recalibrate", "--stream", "sales").out
    assert (out.startswith("This changed nothing"), "mc3d mark-change" in out) == (True, True)
    api.traffic(panels.pairs(100, 2, stream="sales"))
    assert "changed nothing" not in mc3d("recalibrate", "--stream", "sales").out


def test_the_preview_shows_only_the_served_risk(mc3d, api):
    def risk_rows():
        lines = mc3d("recalibrate", "--stream", "sales", "--dry-run").out.splitlines()
        return [" ".join(line.split()) for line in lines if line.startswith(("risk", "measured risk"))]

    assert risk_rows() == ["measured risk not measured not known until it serves"]
    api.traffic(panels.pairs(500, 2, stream="sales", flip=0.3))
    mc3d("recalibrate", "--stream", "sales")
    [row] = risk_rows()
    assert row.startswith(f"measured risk {api.status('sales')['risk']['estimate']:.1%} (")


@pytest.mark.parametrize(
    ("in_doubt", "words"),
    [("ramp", "until newer pairs have 9 labels"), ("defer", "Every pair is deferred"), ("carry_on", "no promise")],
)
def test_mark_change_says_what_will_happen(mc3d, api, in_doubt, words):
    api.reload(in_doubt=in_doubt)
    out = mc3d("mark-change", "--stream", "sales").out
    assert (words in out, f"in_doubt: {in_doubt}" in out, out.count("Recovering:")) == (True, True, 1)


def test_recalibrate_says_that_a_stale_stream_stays_stale(mc3d, api):
    api.check("sales", later=31 * 86_400)
    api.traffic(panels.pairs(7, 2, stream="sales"))
    assert "Every pair is still deferred" in mc3d("recalibrate", "--stream", "sales").out.splitlines()[-1]
    out = " ".join(mc3d("status", "--stream", "sales").out.split())
    assert ("They have 7 so far" in out, "too few labels of recent pairs: 7 of the 100" in out) == (True, True)


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_recalibrate_says_that_a_climbing_stream_does_it_by_itself(mc3d, api, flags):
    mc3d("mark-change", "--stream", "sales")
    api.traffic(panels.pairs(36, 2, stream="sales"))
    api.check("sales")
    assert "by itself at each check" in mc3d("recalibrate", "--stream", "sales", *flags, status=1).err


def test_the_risk_of_the_panels_verdicts_is_named_apart_from_the_risk_as_served(mc3d, api):
    pairs = panels.pairs(400, 2, stream="support", flip=0.3)
    api.traffic([pair | {"model_a": "sly", "model_b": "plain"} for pair in pairs])
    out = mc3d("status", "--stream", "support").out
    assert (out.count("risk of the panel's verdicts"), out.count("risk as served")) == (2, 1)
