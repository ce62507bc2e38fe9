"""A real Prometheus scrapes real daemons, and the dashboard says what /v1/status says."""

import re
import time
from contextlib import ExitStack, contextmanager
from datetime import datetime

import pytest
import yaml

import fleet
import harness
import panels
from dashboard import BOARD, PANELS, RECALIBRATIONS, filled, shown
from prometheus import scraping, settled

pytestmark = pytest.mark.slow

SETTINGS = {"audit": {"rate": 0.5}, "segments": {"topic": ["crisis"]}, "streams": {"unused": {}}}


@pytest.fixture
def tokens(tmp_path):
    return harness.tokens(tmp_path, prometheus=["metrics"], ops=["admin"])


@pytest.fixture
def daemon(tmp_path, tokens):
    @contextmanager
    def running(name, **settings):
        with harness.daemon(tmp_path / name, tokens=tokens, **SETTINGS | settings) as api:
            api.http.headers.update(harness.bearer("ops"))
            yield api

    return running


def address(api):
    return api.http.base_url.netloc.decode()


def traffic(api, n, seed):
    """Send conversations of three pairs, label all audits but the newest, and return how many pairs were deferred."""
    pairs = [
        pair | {"group": f"{seed}-{number // 3}", "topic": "crisis" if number // 3 % 2 else "sales"}
        for number, pair in enumerate(panels.pairs(n, seed))
    ]
    decisions = api.judge(pairs)
    audits = [pair for pair, decision in zip(pairs, decisions, strict=True) if decision["audit"]]
    api.label(audits[:-1])
    return sum(decision["verdict"] == "defer" for decision in decisions)


def wait_for_scrapes(prometheus, replicas):
    def scraped():
        assert [value for _, value in prometheus.now("count(mc3d_leader{stream='default'})")] == [replicas]

    settled(scraped)


def agrees_with_status(prometheus, *leaders, **variables):
    expected = {}
    for api in leaders:
        status, panel = api.status(), f"panel {api.runtime.snapshot.panel.fingerprint[:6]}"
        risk, labels = status["risk"] or {}, status["labels"]
        figures = {
            "State": {panel: status["state"]},
            "Risk": {panel: risk.get("estimate")},
            "95% interval": {f"{end}, {panel}": risk.get(end) for end in ("lower", "upper")},
            "α": {f"{status['guarantee']}, {panel}": status["alpha"]},
            "Audits counted": {panel: risk.get("labels", 0)},
            "Error among accepted pairs": {
                f"error, {panel}": risk.get("accepted_error"),
                **{f"{end}, {panel}": risk.get(f"accepted_error_{end}") for end in ("lower", "upper")},
            },
            "Deferred": {"Deferred": (status["traffic"] or {}).get("deferral")},
            "Waiting": {"Waiting": labels["pending"]},
            "Usable labels": {panel: labels["usable"]},
            "Chance of an audit": {panel: status["audit"]["probability"]},
            "Audits labelled": {f"{side}, {panel}": labels[f"{side}_coverage"] for side in ("accepted", "deferred")},
            "Agreement with people": {
                f"{name}, {panel}": expert["agreement"] for name, expert in status["experts"].items()
            },
        }
        segments = {name: segment["risk"] or {} for name, segment in status["segments"].items()}
        debt, calibration = status["debt"] or {}, status["calibration"] or {}
        figures |= {
            "Risk by segment": {f"{name}, {panel}": risk.get("estimate") for name, risk in segments.items()}
            | {f"α, {panel}": status["alpha"]},
            "Segments' 95% intervals": {
                f"{name}, {end}, {panel}": risk.get(end)
                for name, risk in segments.items()
                for end in ("lower", "upper")
            },
            "Audits by segment": {f"{name}, {panel}": risk.get("labels", 0) for name, risk in segments.items()},
            "Models above α": {panel: len(status["flagged_models"])},
            "Error debt": {f"errors, {panel}": debt.get("errors")},
            "Calibration level": {
                f"active, {panel}": calibration.get("level") or calibration.get("alpha"),
                f"next, {panel}": debt.get("level"),
                f"α, {panel}": status["alpha"],
            },
            "Late labels": {
                f"{key.replace('_', ' ')}, {panel}": labels[key] for key in ("unsettled", "put_off", "expired")
            },
        }
        for title, drift in {"Ratio drift": status["drift"] or {}, "Risk drift": status["risk_drift"] or {}}.items():
            figures[title] = {f"drift, {panel}": drift.get("value"), f"alarm, {panel}": drift.get("threshold")}
        for title, values in figures.items():
            expected.setdefault(title, {}).update({name: value for name, value in values.items() if value is not None})
    assert {title: shown(prometheus, title, **variables) for title in expected} == expected


def marks_each_calibration(prometheus, began, api, **variables):
    series = prometheus.since(began, filled(RECALIBRATIONS["expr"], **variables))
    markers = sorted(marker for _, values in series for marker in set(values))
    created = [datetime.fromisoformat(calibration["created_at"]) for calibration in api.history()]
    assert markers == pytest.approx(sorted(1000 * moment.timestamp() for moment in created), abs=1)


def selectors(query):
    return set(re.findall(r"\b(?:mc3d_\w+|up)\b(?:{[^}]*})?", query))


def every_query_returns_data(prometheus, began, **variables):
    """Assert that every query returns data, and each selector alone too: `or` and `unless` would hide an empty one."""
    queries = [RECALIBRATIONS["expr"], *(target["expr"] for panel in PANELS.values() for target in panel["targets"])]
    queries = [filled(query, **variables) for query in queries]
    # These daemons have no learned expert, so the graphs of learning must be valid and empty.
    of_learning = [query for query in queries if re.search("mc3d_head_|mc3d_labels_taught", query)]
    assert [query for query in of_learning if prometheus.now(query)] == []
    queries = [query for query in queries if query not in of_learning]
    assert [query for query in queries if not (prometheus.now(query) and prometheus.since(began, query))] == []

    rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
    assert len(rules) == sum(len(group["rules"]) for group in yaml.safe_load(fleet.RULES.read_text())["groups"])
    assert {rule["health"] for rule in rules} == {"ok"}
    parts = {part for query in (*queries, *(rule["query"] for rule in rules)) for part in selectors(query)}
    assert [part for part in parts if not prometheus.now(part)] == []


def choices(prometheus, name, **variables):
    (variable,) = (variable for variable in BOARD["templating"]["list"] if variable["name"] == name)
    series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", filled(variable["query"], **variables)).groups()
    return prometheus.get(f"label/{label}/values", **{"match[]": series})


def alerts(prometheus):
    return {alert["labels"]["alertname"] for alert in prometheus.get("alerts")["alerts"]}


def test_one_daemon_from_its_cold_start_through_a_restart_to_its_end(tmp_path, tokens, daemon):
    listen, began = f"127.0.0.1:{harness.free_port()}", time.time()
    with scraping(tmp_path, tokens[0]["file"], {"": [listen]}) as prometheus:
        with daemon("only", listen=listen) as api:
            wait_for_scrapes(prometheus, 1)
            settled(lambda: agrees_with_status(prometheus, api))
            assert [choices(prometheus, name) for name in ("job", "namespace", "stream")] == [
                ["mc3d"],
                [],
                ["default", "unused"],
            ]

            api.import_pairs(panels.pairs(500))
            traffic(api, 600, 1)
            assert api.reload(alpha=7).status_code == 422  # For the panel of alerts to show.

            @settled
            def all_is_shown():
                agrees_with_status(prometheus, api)
                every_query_returns_data(prometheus, began)
                assert list(shown(prometheus, "Promise").values()) == ["Consistent with α"]
                assert list(shown(prometheus, "Promise", stream="unused").values()) == ["All deferred"]
                assert shown(prometheus, "Risk", stream="unused") == {}
                assert alerts(prometheus) == {"Mc3dReloadFailed"}

                made_up = [fleet.selector(metric, labels) for metric, labels, _ in fleet.SERIES.values()]
                assert [series for series in made_up if not prometheus.now(series)] == []

        # It recalibrates for the new α before its first scrape, where a counter would show no increase.
        with daemon("only", listen=listen, alpha=0.05) as api:
            assert api.triggers()[-1] == "settings"

            @settled
            def the_new_promise_is_not_measured():
                agrees_with_status(prometheus, api)
                marks_each_calibration(prometheus, began, api)
                assert list(shown(prometheus, "Promise").values()) == ["Not measured"]

        @settled
        def nothing_is_left_on_show():
            figures = {title: shown(prometheus, title) for title, panel in PANELS.items() if panel["type"] == "stat"}
            with_values = {title: values for title, values in figures.items() if values}
            assert with_values == {"Replicas": {"ready": 0, "known": 1}}
            assert "Mc3dDown" in alerts(prometheus)


def test_two_replicas_beside_another_installation(tmp_path, tokens, daemon, postgres_url):
    began, clinic = time.time(), {"namespace": "clinic"}
    with ExitStack() as stack:
        first_leader = stack.enter_context(ExitStack())
        one = first_leader.enter_context(daemon("one", store=postgres_url))
        two = stack.enter_context(daemon("two", store=postgres_url))
        lab = stack.enter_context(daemon("lab", alpha=0.2))
        targets = {"clinic": [address(one), address(two)], "lab": [address(lab)]}
        prometheus = stack.enter_context(scraping(tmp_path, tokens[0]["file"], targets))
        for api in (one, lab):
            api.import_pairs(panels.pairs(500))
        harness.eventually(lambda: two.status()["state"] == "calibrated")
        wait_for_scrapes(prometheus, 3)
        deferred = traffic(one, 200, 1) + traffic(two, 200, 2)
        traffic(lab, 300, 3)
        assert two.reload(alpha=7).status_code == 422

        @settled
        def totals_are_neither_doubled_nor_halved():
            agrees_with_status(prometheus, one, **clinic)
            agrees_with_status(prometheus, lab, namespace="lab")
            every_query_returns_data(prometheus, began, **clinic)
            assert choices(prometheus, "namespace") == ["clinic", "lab"]
            assert shown(prometheus, "Replicas", **clinic) == {"ready": 2, "known": 2}
            assert alerts(prometheus) == {"Mc3dReloadFailed"}
            # The rates are over an hour, and Prometheus extrapolates them by up to a scrape.
            a_minute = shown(prometheus, "Decisions a minute, by reason", **clinic)
            assert 60 * a_minute["confident"] == pytest.approx(400 - deferred, rel=0.2)
            assert 60 * a_minute["uncertain"] == pytest.approx(deferred, rel=0.2)

        # What Mc3dReplicasDisagree looks for.
        assert two.reload(alpha=0.05).status_code == 200
        assert {decision["reason"] for decision in two.judge(panels.pairs(5))} == {"uncalibrated"}
        assert one.status()["state"] == "calibrated"

        # A rolling update: the second replica takes another panel, and then the first does.
        new_panel = {"alpha": 0.1, "experts": harness.SETTINGS["experts"][1:]}
        assert two.reload(**new_panel).status_code == 200
        listen = address(one)

        @settled
        def each_panel_has_its_own_figures():
            agrees_with_status(prometheus, one, two, **clinic)
            assert sorted(shown(prometheus, "Promise", **clinic).values()) == ["Consistent with α", "Not measured"]

        first_leader.close()
        one = stack.enter_context(daemon("one", store=postgres_url, listen=listen, **new_panel))
        settled(lambda: agrees_with_status(prometheus, two, **clinic))

        # The lead changes hands, and the new leader recalibrates.
        assert two.reload(experts=harness.SETTINGS["experts"]).status_code == 200
        harness.eventually(lambda: one.metric("mc3d_risk_target"))
        one.post("/v1/calibrations", {})

        @settled
        def no_marker_is_lost_or_added():
            agrees_with_status(prometheus, one, two, **clinic)
            marks_each_calibration(prometheus, began, one, **clinic)
