"""The readings and the incidents that the overview shows."""

import pytest

from mc3d.daemon.records.readings import Reading
from mc3d.monitor.audits import DAY

import panels
from harness import query

pytestmark = pytest.mark.both_stores

SETTINGS = {"audit": {"rate": 1}, "segments": {"topic": ["crisis"]}}


@pytest.fixture
def api(start):
    api = start(**SETTINGS)
    api.import_pairs(panels.pairs(500))
    return api


def readings(api):
    api.runtime.store.write(lambda _: None).result()  # Waits for the writes before it.
    return api.service.drift_history.readings("default")


def incidents(api):
    return api.service.incidents.of("default", api.service.status().streams["default"], readings(api))


def texts(entries):
    return [entry.text for entry in entries]


def test_a_cold_start_and_a_restart_are_no_incident(api, start):
    assert incidents(api) == incidents(start(**SETTINGS)) == []


def test_a_warning_and_the_alarm_that_follows_are_one_incident_until_both_are_over(api):
    pairs = panels.pairs(500, 1, stretch=(6, 1, 1))
    api.judge(pairs)
    api.check(later=100)
    api.label(pairs)
    api.check(later=200)
    [incident] = incidents(api)
    assert [text.split(":")[0] for text in texts(incident.noticed)] == ["Warning", "Alarm"]
    assert (incident.experts, incident.ongoing, incident.recovered_at) == (["narrow"], True, None)

    api.traffic(panels.pairs(300, 2, stretch=(6, 1, 1)))
    api.check(later=3700)
    [incident] = incidents(api)
    assert (incident.recovered_at - incident.began_at).total_seconds() == pytest.approx(3600, abs=60)
    assert texts(incident.done) == [
        "Asked for more audits",
        "Recalibrated at once, on the newest labels",
        "Recalibrated on enough later labels",
    ]


def test_a_warning_ends_when_it_clears_and_its_return_is_a_new_incident(api):
    for hour, stretch in enumerate([(6, 1, 1), (1, 1, 1), (6, 1, 1)]):
        api.judge(panels.pairs(500, stretch=stretch))  # Unstretched, these are the imported scores.
        api.check(later=3600 * hour)
    again, first = incidents(api)
    assert (again.ongoing, first.ongoing) == (True, False)
    assert (first.recovered_at - first.began_at).total_seconds() == pytest.approx(3600, abs=60)

    query(api.store, "delete from readings")
    assert [(incident.ongoing, incident.recovered_at) for incident in incidents(api)] == [(True, None), (False, None)]


def test_a_stale_spell_and_a_marked_change_each_end_when_the_stream_is_calibrated(api):
    api.check(later=31 * DAY)
    api.traffic(panels.pairs(120, 1))
    api.check(later=32 * DAY)
    api.post("/v1/changes")
    api.traffic(panels.pairs(40, 2))
    api.check(later=32 * DAY)
    marked, stale = incidents(api)
    assert (stale.recovered_at - stale.began_at).total_seconds() == pytest.approx(DAY, abs=60)
    assert (texts(marked.noticed), marked.ongoing) == (["An operator marked a change of traffic"], True)
    assert "later labels alone" in marked.done[-1].text


def test_a_deferred_segment_is_an_incident_until_it_is_cleared(api):
    api.reload(drift={"check_every": "1h", "risk": False, "threshold": 99})
    api.traffic([pair | {"topic": "crisis"} for pair in panels.pairs(15, 1, flip=1)])
    api.check()
    [incident] = incidents(api)
    assert (texts(incident.noticed), incident.ongoing) == (["The risk in segment topic=crisis is above α"], True)
    easy = [pair for pair in panels.pairs(400, 2) if (pair["scores"]["wide"] > 0) == (pair["label"] == "A")]
    api.traffic([pair | {"topic": "crisis"} for pair in easy])
    api.check(later=3600)
    [incident] = incidents(api)
    assert (incident.recovered_at - incident.began_at).total_seconds() == pytest.approx(3600, abs=60)


def test_an_alarm_that_names_no_expert_is_listed(api):
    detail = '{"cause": "drift", "value": 0.8, "threshold": 0.4}'
    columns = "at, actor, kind, stream, detail"
    query(api.store, f"insert into events ({columns}) values (1, 'daemon', 'alarm', 'default', '{detail}')")
    [incident] = incidents(api)
    assert (texts(incident.noticed), incident.experts) == (["Alarm: the experts' ratios drifted"], [])


def test_a_reading_is_what_status_showed_and_one_with_only_a_drift_opens(api):
    drift = '{"value": 0.5, "threshold": 9.0, "ratios": {"wide": 1.0}, "changes": {"wide": 0.5}}'
    api.traffic(panels.pairs(100, 1))
    api.check(later=600)
    readings(api)
    query(api.store, f"insert into readings (stream, at, drift) values ('default', 1, '{drift}')")
    (_, oldest), *_, (_, newest) = readings(api)
    assert (oldest.drift.changes, oldest.risk) == ({"wide": 0.5}, None)
    assert newest == Reading.of(api.service.status().streams["default"])
    assert newest.risk.estimate == api.status()["risk"]["estimate"]
