from pathlib import Path

import pytest

from mc3d.config.loader import load_settings
from mc3d.config.section import SettingsError
from mc3d.crc.terms import Terms

from harness import write_settings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"strategy": "test_time_voting"}, "has no guarantee, so it cannot be served"),
        ({"delta": 0.1}, "delta: has no meaning with `guarantee: expected`"),
        ({"guarantee": "cost_sensitive"}, "deferral_cost: is required"),
        ({"streams": {"triage": {"deferral_cost": 0.2}}}, "streams.triage.deferral_cost: has no meaning"),
        ({"guarantee": "accepted_eror"}, "accepted_error"),
    ],
)
def test_terms_that_do_not_fit_together_are_named(settings, message):
    with pytest.raises(SettingsError, match=message):
        load_settings(Path(write_settings(**settings)))


def test_a_stream_inherits_only_what_its_own_guarantee_uses():
    streams = {"plain": {"guarantee": "expected"}, "strict": {"guarantee": "accepted_error"}}
    loaded = load_settings(Path(write_settings(guarantee="high_probability", delta=0.01, streams=streams)))
    assert {name: Terms.of(stream).delta for name, stream in loaded.by_stream.items()} == {
        "default": 0.01,
        "plain": None,
        "strict": 0.01,
    }
