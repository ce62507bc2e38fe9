"""The `segments` setting, as users write it."""

from pathlib import Path

import pytest

from mc3d.config.loader import load_settings
from mc3d.config.section import SettingsError
from mc3d.daemon.policies import policy_for


def names_by_stream(text):
    Path("mc3d.yaml").write_text("experts: [{name: one, score: supplied}]\n" + text)
    streams = load_settings(Path("mc3d.yaml")).by_stream
    return {name: policy_for(stream, ["one"]).segments for name, stream in streams.items()}


def test_a_stream_inherits_the_segments_or_replaces_them_whole():
    streams = "streams: {same: {alpha: 0.2}, own: {segments: {tier: 3}}, empty: {segments: {}}, bare: {segments: }}"
    topics = ("topic=crisis", "topic=billing", "topic=other")
    assert names_by_stream(f"segments: {{topic: [crisis, billing]}}\n{streams}") == {
        "default": topics,
        "same": topics,
        "own": ("tier=3", "tier=other"),
        "empty": (),
        "bare": (),
    }


def test_names_are_plain_however_the_settings_write_them():
    names = names_by_stream("segments: {Meta.User Tier: [' Gold ', 3.0, 0.5, TRUE, 2025-01-31, '1.10']}")["default"]
    values = ("gold", "3", "0.5", "true", "2025-01-31", "1.10", "other")
    assert names == tuple(f"meta.user_tier={value}" for value in values)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("[topic]", "must give the values of each field"),
        ("{topic: }", "topic needs a list of values"),
        ("{topic: []}", "topic needs a list of values"),
        ("{topic: [[a]]}", "must be a word, a number, true or false"),
        ("{topic: [.nan]}", "must be a word, a number, true or false"),
        ("{topic: [' ']}", "must be one line"),
        ("{topic: [Crisis, crisis]}", "lists crisis twice"),
        ("{version: [1.1, 1.10]}", "lists 1.1 twice. Put quotes"),
        ("{topic: [a, Other]}", "need not list other"),
        ("{topic: [a], Topic: [b]}", "topic is given twice"),
        ("{a=b: [c]}", "without ="),
        ("{metadata.: [c]}", "a field must be a name"),
        ("{3: [c]}", "a field must be a name"),
        ("{Response A: [a]}", "response_a is the pair's text"),
        ("{scores.one: [1]}", "scores holds the experts' results"),
        ("{label: [A]}", "label is not known when a pair is decided"),
        ("{a: x, b: x, c: x, d: x, e: x, f: x}", "at most 5 fields"),
        (f"{{topic: {list(range(51))}}}", "at most 50 values"),
    ],
)
def test_a_mistake_is_refused_with_its_key_and_what_to_do(written, message):
    with pytest.raises(SettingsError, match=f"streams.chat.segments: .*{message}"):
        names_by_stream(f"streams: {{chat: {{segments: {written}}}}}")
