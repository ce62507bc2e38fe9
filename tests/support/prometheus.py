"""A real Prometheus, run with the settings and rules in deploy/."""

import shutil
import subprocess
import time
from contextlib import contextmanager

import httpx
import yaml

import harness
from fleet import DEPLOY, RULES

SETTLE_SECONDS = 60


class Prometheus:
    """A client of Prometheus's HTTP API."""

    def __init__(self, http):
        self.http = http

    def get(self, path, **parameters):
        """Return the `data` that a route under /api/v1 answers with."""
        answer = self.http.get(f"/api/v1/{path}", params=parameters)
        assert answer.status_code == 200, (answer.text, parameters)
        return answer.json()["data"]

    def now(self, query):
        """Return the labels and the current value of each series that the query gives."""
        return [(series["metric"], float(series["value"][1])) for series in self.get("query", query=query)["result"]]

    def since(self, start, query):
        """Return the labels of each series that the query gives, and its values since the Unix time `start`."""
        result = self.get("query_range", query=query, start=start, end=time.time(), step=0.25)["result"]
        return [(series["metric"], [float(value) for _, value in series["values"]]) for series in result]


def settled(check):
    """Call `check` until its assertions hold, and return its result.

    Scrapes lag behind the daemon, and on a busy machine some fail.
    """
    deadline = time.monotonic() + SETTLE_SECONDS
    while True:
        try:
            return check()
        except (AssertionError, httpx.ConnectError) as error:
            if time.monotonic() > deadline:
                error.add_note(f"This was the last failure in {SETTLE_SECONDS:g} s of trying {harness.describe(check)}")
                raise
            time.sleep(0.2)


@contextmanager
def scraping(folder, token_file, targets):
    """Run Prometheus, and yield a client. `targets` gives each namespace's addresses; the empty one is no label."""
    program = shutil.which("prometheus") or harness.unavailable("prometheus is not installed")
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yaml").read_text())
    config |= {"global": {"scrape_interval": "500ms", "evaluation_interval": "1s"}, "rule_files": [str(RULES)]}
    config["scrape_configs"][0] |= {
        "authorization": {"credentials_file": token_file},
        "static_configs": [
            {"targets": addresses, "labels": {"namespace": name}} for name, addresses in targets.items()
        ],
    }
    (folder / "prometheus.yaml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{harness.free_port()}"
    command = [program, "--config.file=prometheus.yaml", "--storage.tsdb.path=tsdb", f"--web.listen-address={address}"]
    child = subprocess.Popen([*command, "--log.level=warn"], cwd=folder)
    try:
        with harness.client(f"http://{address}") as http:
            settled(lambda: Prometheus(http).get("rules"))
            yield Prometheus(http)
    finally:
        child.kill()
        child.wait()
