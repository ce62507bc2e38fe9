"""Access control: tokens and their roles, the Host check, and TLS."""

import re
import ssl
from pathlib import Path

import httpx
import pytest
import trustme
from fastapi.routing import iter_route_contexts

from mc3d.config.loader import load_settings
from mc3d.daemon import lifecycle

import harness
import panels
from harness import bearer, secret_of, tokens

ROLES = ("submit", "review", "metrics", "admin")
EVERYONE = {*ROLES, None, "unknown"}
BESIDES_ADMIN = {
    "POST /v1/pairs": {"submit"},
    "POST /v1/pairs/batch": {"submit"},
    "POST /v1/pairs/check": {"submit"},
    "GET /v1/pairs/{id}": {"submit"},
    "GET /v1/explanations/{id}": {"submit"},
    "GET /v1/calibrations": {"submit"},
    "POST /v1/labels": {"review"},
    "GET /v1/audits": {"review"},
    "GET /v1/status": {"submit", "review"},
    "GET /metrics": {"metrics"},
    "GET /v1/outcomes": {"submit"},
    **{f"POST /v1/comparisons/{path}": {"submit"} for path in ("turns", "releases", "standings")},
    **{f"GET {path}": {"submit", "review"} for path in ("/", "/v1/review", "/v1/leaderboard")},
    **{f"GET {path}": {"review"} for path in ("/review", "/review/disputes")},
    **{
        f"POST /v1/review/{path}": {"review"} for path in ("claims", "answers", "skips", "undos", "releases", "exports")
    },
    **dict.fromkeys(("GET /sign-in", "POST /sign-in", "POST /sign-out", "GET /assets/{name}"), EVERYONE),
    "GET /openapi.json": set(ROLES),
    **{f"{method} /-/{probe}": EVERYONE for method in ("GET", "HEAD") for probe in ("healthy", "ready")},
}


@pytest.fixture
def api(start, tmp_path):
    api = start(tokens=tokens(tmp_path, **{role: role for role in ROLES}))
    api.http.headers.update(bearer("admin"))
    return api


@pytest.fixture
def routes(monkeypatch):
    """Collect the routes of the next daemon that starts, whether or not its schema lists them."""
    served, create_app = [], lifecycle.create_app

    def create_and_list(*arguments):
        app = create_app(*arguments)
        for route in iter_route_contexts(app.routes):
            served.extend(f"{method} {route.path_format}" for method in route.methods)
        return app

    monkeypatch.setattr(lifecycle, "create_app", create_and_list)
    return served


def call(http, route, **options):
    method, path = route.split()
    return http.request(method, re.sub(r"\{\w+\}", "1", path), **options)


def test_every_route_with_each_role_and_with_none(routes, api):
    assert BESIDES_ADMIN.keys() < set(routes)
    actual, expected = {}, {}
    with harness.client(api.url) as http:
        for route in routes:
            for caller in EVERYONE:
                status = call(http, route, headers=bearer(caller) if caller else {}).status_code
                assert status < 500
                actual[route, caller] = status if status in (401, 403) else "let in"
                if caller in {"admin", *BESIDES_ADMIN.get(route, ())}:
                    expected[route, caller] = "let in"
                else:
                    expected[route, caller] = 403 if caller in ROLES else 401
    assert actual == expected
    assert {event["by"] for event in api.http.get("/v1/events").json()["events"]} <= {"daemon", "operator", "admin"}


def test_by_default_only_the_owner_gets_past_the_probes_and_the_metrics(routes, start):
    api = start(tokens=[])
    open_to_all = {route for route, callers in BESIDES_ADMIN.items() if "metrics" in callers}
    for headers in ({}, bearer("unknown")):
        refused = {route for route in routes if call(api.http, route, headers=headers).status_code == 401}
        assert refused == set(routes) - open_to_all
    assert not {call(api.http, route, headers=harness.as_owner()).status_code for route in routes} & {401, 403}


@pytest.mark.parametrize("tokens", [[], "off"])
def test_without_listed_tokens_every_route_checks_the_host(routes, start, tokens):
    http = start(tokens=tokens).http
    http.headers.update({} if tokens else harness.as_owner())
    for host in ("example.com", "localhost.example.com", "127.0.0.1.example.com:80", "[bad", ""):
        assert {call(http, route, headers={"Host": host}).status_code for route in routes} == {403}
    for host in ("localhost", "LOCALHOST:8750", "127.0.0.1", "[::1]:8750"):
        assert http.get("/v1/status", headers={"Host": host}).status_code == 200


def test_the_schema_and_the_manual_give_the_roles_that_are_enforced(api):
    manual = (Path(__file__).parents[3] / "docs/access.md").read_text()
    for path, operations in api.http.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            allowed = BESIDES_ADMIN.get(route := f"{method.upper()} {path}", set())
            listed = {choice["token"][0] for choice in operation["security"]}
            assert listed == (set() if allowed == EVERYONE else {"admin", *allowed})
            in_manual = set(re.findall(rf"^\| `(\w+)` \|.*`{re.escape(route)}`", manual, re.MULTILINE))
            assert in_manual == listed - {"admin"}


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ("bearer  {}", 200),
        ("Basic {}", 401),
        ("{}", 401),
        ("Bearer {}x", 401),
        ("Bearer", 401),
        ("Bearer é{}", 401),
    ],
)
def test_only_the_very_token_is_taken_and_none_is_echoed(api, header, status):
    answer = api.http.get("/v1/status", headers={"Authorization": header.format(secret_of("admin")).encode()})
    assert (answer.status_code, "www-authenticate" in answer.headers) == (status, status == 401)
    assert secret_of("admin") not in answer.text


def test_a_stranger_is_refused_before_the_body_is_looked_at(api):
    assert api.http.post("/v1/pairs", content=b"[" * 999, headers=bearer("unknown")).status_code == 401


def test_labels_and_changes_carry_the_tokens_name_whatever_is_claimed(api):
    [pair] = api.judge(panels.pairs(1))
    for label in ({"label": "A"}, {"label": "A", "reviewer": "second"}):
        api.http.post("/v1/labels", json={"labels": [{"id": pair["id"], **label}]}, headers=bearer("review"))
    labels = api.http.get(f"/v1/pairs/{pair['id']}").json()["labels"]
    assert [(label["by"], label["reviewer"]) for label in labels] == [("review", "review"), ("review", "second")]

    api.import_pairs(imported := panels.pairs(200))
    assert api.http.get(f"/v1/pairs/{imported[0]['id']}").json()["labels"][0]["by"] == "admin"
    orders = ("calibrations", "calibrations/1/rollback", "changes", "pause", "resume", "imports/1/withdraw")
    for path in (*(f"/v1/{order}" for order in orders), "/-/reload"):
        api.post(path, {"by": "somebody", "reason": path})
    api.post("/v1/erasures", {"by": "somebody", "reason": "/v1/erasures", "ids": [pair["id"]]})
    signed = [event for event in api.http.get("/v1/events").json()["events"] if event["reason"]]
    assert len({event["reason"] for event in signed}) == len(orders) + 2
    assert {(event["by"], event["on_behalf_of"]) for event in signed} == {("admin", "somebody")}


def test_a_token_can_correct_a_label_from_before_there_were_tokens(start, tmp_path):
    api = start()
    api.judge(pairs := panels.pairs(1))
    api.label([pairs[0] | {"label": "A"}])
    api = start(tokens=tokens(tmp_path, desk="admin"))
    api.http.headers.update(bearer("desk"))
    assert api.label([pairs[0] | {"label": "B"}])["disputed"] == []
    assert api.http.get(f"/v1/pairs/{pairs[0]['id']}").json()["label"] == "B"


def test_a_reload_replaces_and_revokes_tokens_unless_one_cannot_be_read(api, monkeypatch):
    def statuses():
        return [api.http.get("/metrics", headers=bearer(name)).status_code for name in ("metrics", "new", "env")]

    Path("metrics.token").write_text("")
    assert "Token metrics: the secret must be one word" in api.reload().json()["detail"]
    assert statuses() == [200, 401, 401]
    Path("metrics.token").write_text(secret_of("new"))
    assert (api.reload().json()["changed"], statuses()) == (["the secret of token metrics"], [401, 200, 401])
    monkeypatch.setenv("SECRET", secret_of("env"))
    api.reload(tokens=[{"name": "env", "roles": ["metrics", "submit"], "env": "SECRET"}])
    assert statuses() == [401, 401, 200]
    assert b"the-secret-token" not in harness.in_the_files("mc3d.db*")


def test_tls_only_and_a_reload_takes_a_renewed_certificate():
    def issue():
        authority = trustme.CA()
        authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path("tls.pem")
        authority.configure_trust(trust := ssl.create_default_context())
        return httpx.Client(verify=trust, trust_env=False, headers={"Connection": "close"})

    config = Path(harness.write_settings(tls={"certificate": "tls.pem", "key": "tls.pem"}))
    with issue() as old, lifecycle.running(lambda: load_settings(config)) as daemon:
        with pytest.raises(httpx.TransportError):
            old.get(daemon.url.replace("https", "http") + "/-/ready")
        Path("tls.pem").write_text("half written")
        assert "not a PEM certificate" in old.post(f"{daemon.url}/-/reload").json()["detail"]
        with issue() as new:
            assert old.post(f"{daemon.url}/-/reload").json()["changed"] == ["the certificate"]
            assert new.get(f"{daemon.url}/-/ready").status_code == 200
            with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
                old.get(f"{daemon.url}/-/ready")
