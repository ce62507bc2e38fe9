"""The commands against a daemon with tokens or TLS."""

from pathlib import Path

import pytest
import trustme

from mc3d.config.loader import load_settings
from mc3d.daemon import lifecycle

import harness
import panels
from harness import secret_of, tokens, write_lines, write_settings


def test_a_token_comes_from_the_environment_and_each_role_can_run_its_commands(mc3d, start, tmp_path, monkeypatch):
    api = start(tokens=tokens(tmp_path, pipeline="submit", desk="review", ops="admin"))
    monkeypatch.setenv("MC3D_URL", api.url)
    assert "needs a token. Set MC3D_TOKEN" in mc3d("status", status=1).err
    monkeypatch.setenv("MC3D_TOKEN_FILE", "pipeline.token")
    mc3d("judge", pairs := write_lines("pairs.jsonl", panels.pairs(3)))
    assert "The token pipeline may not do this. It takes the role admin." in mc3d("pause", status=1).err
    monkeypatch.setenv("MC3D_TOKEN_FILE", "desk.token")
    assert len(mc3d("audits", "--json")["audits"]) == 3
    assert "stored: 3" in mc3d("label", pairs).out
    monkeypatch.setenv("MC3D_TOKEN", secret_of("nobody"))
    assert "does not know that token" in mc3d("status", status=1).err
    monkeypatch.setenv("MC3D_TOKEN", secret_of("ops"))
    mc3d("pause", "--by", "ann")
    assert "ops for ann" in mc3d("events").out


def test_a_certificate_is_checked(mc3d, monkeypatch):
    authority = trustme.CA()
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path("tls.pem")
    authority.cert_pem.write_to_path("authority.pem")
    listen = f"127.0.0.1:{harness.free_port()}"
    config = Path(write_settings(listen=listen, tls={"certificate": "tls.pem", "key": "tls.pem"}))
    with lifecycle.running(lambda: load_settings(config)):
        assert "SSL_CERT_FILE can name the authority" in mc3d("status", status=1).err
        assert "its URL starts with https" in mc3d("status", "--url", listen, status=1).err
        monkeypatch.setenv("SSL_CERT_FILE", "authority.pem")
        assert "Not calibrated" in mc3d("status").out


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"0123456789abcdef", None),
        (b"\xef\xbb\xbf 0123456789abcdef\r\n\r\n", None),
        ("0123456789abcdef".encode("utf-16"), "saved as UTF-8"),
        (b"0123456789\n", "16 or more"),
        (b"0123456789abcdef\n0123456789abcdeg\n", "one word"),
        (None, "token cannot be read: No such file"),
    ],
)
def test_a_token_file_is_read_as_editors_save_it_and_never_quoted(mc3d, saved, message):
    if saved:
        Path("token").write_bytes(saved)
    write_settings(tokens=[{"name": "ops", "roles": "admin", "file": "token"}])
    result = mc3d("check-config", status=1 if message else 0)
    assert (message or "token ops: admin") in result.out + result.err
    assert "0123456789" not in result.out + result.err


def test_two_tokens_cannot_share_a_secret(mc3d, tmp_path):
    [token] = tokens(tmp_path, ops="admin")
    write_settings(tokens=[token, token | {"name": "desk", "roles": "review"}])
    assert "Tokens ops and desk have the same secret" in mc3d("check-config", status=1).err


def test_erase_fails_for_what_it_does_not_know_after_erasing_the_rest(mc3d, start):
    api = start()
    [pair] = api.judge(panels.pairs(1))
    result = mc3d("erase", pair["id"], "typo", "--url", api.url, status=1)
    assert ("Pairs erased: 1." in result.out, "no such pair or group: typo" in result.err) == (True, True)
    assert api.count("texts") == 0
    assert "Name the pairs" in mc3d("erase", status=2).err
