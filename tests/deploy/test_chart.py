"""The Helm chart: what it renders, and how it installs and upgrades on a real Kubernetes control plane."""

import base64
import json
import re
import secrets
import ssl
import subprocess
from pathlib import Path

import httpx
import pytest
import trustme
import yaml

from mc3d.config.loader import load_settings, ready_panel
from mc3d.config.settings import Settings

import cluster
import harness

pytestmark = pytest.mark.slow

CHART = Path(__file__).parents[2] / "deploy" / "helm" / "mc3d"
POSTGRES = {"postgresql": {"secret": "database"}}
GPU = {"gpu": {"count": 1}}
SHARED = {"models": {"accessMode": "ReadWriteMany"}}
SECURED = {"tls": {"secret": "tls"}, "encryption": {"secret": "text", "keys": ["new", "old"]}}
EVERYTHING = (POSTGRES | GPU | SECURED) | {
    "replicas": 2,
    "tokensSecret": "tokens",
    "models": {"hubSecret": "hub", "storageClass": "fast"},
    "monitoring": {"serviceMonitor": True, "rules": True, "dashboard": True, "labels": {"release": "watch"}},
    "nodeSelector": {"pool": "judges"},
    "podLabels": {"team": "quality"},
    "extraEnv": [{"name": "OMP_NUM_THREADS", "value": "4"}],
    "extraVolumes": [{"name": "tuned", "persistentVolumeClaim": {"claimName": "tuned"}}],
    "extraVolumeMounts": [{"name": "tuned", "mountPath": "/models"}],
}


def helm(*arguments, values=None, environment=None):
    command = [cluster.program("helm"), *arguments]
    if values is not None:
        Path("values.json").write_text(json.dumps({"image": {"repository": "mc3d"}} | values))
        command += [CHART, "--values=values.json"]
    environment = environment or cluster.helm_environment(Path.cwd())
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def output(child, code=0):
    text = child.communicate()[0]
    assert child.returncode == code, text
    return text


def render(values, release="mc3d"):
    documents = yaml.safe_load_all(output(helm("template", release, values=values)))
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in documents if each}


def pod_of(objects):
    return objects["Deployment/mc3d"]["spec"]["template"]["spec"]


def volume(pod, name):
    return next(each for each in pod["volumes"] if each["name"] == name)


def project(objects, folder, **users_secrets):
    """Write the settings volume as a kubelet would."""
    for source in volume(pod_of(objects), "settings")["projected"]["sources"]:
        ((kind, source),) = source.items()
        if kind == "configMap":
            data = objects[f"ConfigMap/{source['name']}"]["data"]
        elif (data := users_secrets.get(source["name"])) is None:
            data = {k: base64.b64decode(v).decode() for k, v in objects[f"Secret/{source['name']}"]["data"].items()}
        for item in source.get("items", [{"key": key, "path": key} for key in data]):
            (folder / item["path"]).parent.mkdir(exist_ok=True)
            (folder / item["path"]).write_text(data[item["key"]])
    return folder / "mc3d.yaml"


@pytest.mark.parametrize("values", [{}, EVERYTHING])
def test_helm_lint_passes(values):
    output(helm("lint", "--strict", values=values))


def test_settings_reach_the_loader_unchanged(tmp_path):
    overrides = {
        "limits": {"body_bytes": 2**26},
        "streams": {"billing": None, "triage": {"alpha": 0.00001}},
        "criterion": 'the "kinder": {{ α }}\n  # one\n',
    }
    settings = load_settings(project(render({"settings": overrides, "tokens": {"reviewer": None}}), tmp_path))
    expected = Settings.model_validate({"experts": yaml.safe_load(ready_panel("cpu"))["experts"]} | overrides)
    for key in ("experts", *overrides):
        assert getattr(settings, key) == getattr(expected, key)
    assert [token.name for token in settings.tokens] == ["admin", "pipeline", "prometheus"]


def test_the_manuals_values_give_settings_that_load(tmp_path):
    manual = (CHART.parents[2] / "docs" / "kubernetes.md").read_text()
    first, *additions = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL))
    assert additions
    for addition in ({}, *additions):
        config = project(render(first | addition), tmp_path, **{"mc3d-tls": {}, "mc3d-text": {"key": ""}})
        settings = load_settings(config)
        assert settings.tls.certificate
        assert settings.text.keys


def test_a_real_daemon_on_the_pods_files_answers_its_probes_and_its_scrape(tmp_path, monkeypatch):
    settings = {"experts": harness.SETTINGS["experts"], "log_format": "text", "text": {"keep_for": "7d"}}
    objects = render(SECURED | {"settings": settings, "monitoring": {"serviceMonitor": True}})
    (scrape,) = objects["ServiceMonitor/mc3d"]["spec"]["endpoints"]
    authority = trustme.CA()
    issued = authority.issue_cert("mc3d.default.svc")
    pems = {"tls.crt": issued.cert_chain_pems[0], "tls.key": issued.private_key_pem, "ca.crt": authority.cert_pem}
    tls = {key: pem.bytes().decode() for key, pem in pems.items()}
    config = project(objects, tmp_path, tls=tls, text={"new": secrets.token_hex(), "old": secrets.token_hex()})
    text = load_settings(config).text
    assert ([Path(key.file).name for key in text.keys], text.keep_for) == (["new", "old"], 7 * 86400)

    container = pod_of(objects)["containers"][0]
    config.write_text(config.read_text().replace(f"0.0.0.0:{container['ports'][0]['containerPort']}", "127.0.0.1:0"))
    monkeypatch.setenv("MC3D_STORE", f"sqlite:///{tmp_path}/mc3d.db")
    trust = ssl.create_default_context(cadata=tls[scrape["tlsConfig"]["ca"]["secret"]["key"]])
    with harness.process(str(config)) as (_, api, _), httpx.Client(verify=trust, trust_env=False) as http:

        def get(scheme, path, **headers):
            url = httpx.URL(api.url).copy_with(scheme=scheme.lower(), path=path)
            headers["Host"] = "10.1.2.3:8750"  # The kubelet and Prometheus address the pod.
            extensions = {"sni_hostname": scrape["tlsConfig"]["serverName"]}
            return http.get(url, headers=headers, extensions=extensions).status_code

        for probe in (container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "readiness", "liveness")):
            assert get(probe["scheme"], probe["path"]) == 200
        source = scrape["authorization"]["credentials"]
        bearer = f"Bearer {base64.b64decode(objects['Secret/' + source['name']]['data'][source['key']]).decode()}"
        assert get(scrape["scheme"], "/metrics") == 401
        assert get(scrape["scheme"], "/metrics", Authorization=bearer) == 200
        assert get(scrape["scheme"], "/v1/events", Authorization=bearer) == 403


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"replicas": 2}, "SQLite takes exactly one replica"),
        ({"image": {}}, "Set image.repository"),
        ({"replicaCount": 2}, "replicaCount"),
        ({"tokens": {"ops": ["root"]}}, "tokens"),
        ({"tokens": dict.fromkeys(["admin", "pipeline", "reviewer", "prometheus"])}, "at least one"),
        ({"tokens": {"prometheus": None}, "monitoring": {"serviceMonitor": True}}, "the role metrics"),
        ({"settings": {"store": "postgresql://db/mc3d"}}, "use the value postgresql.secret"),
        ({"settings": {"text": {"keys": []}}}, "use the value encryption.secret"),
        (POSTGRES | {"replicas": 2, "models": {"existingClaim": "models"}}, "cannot share a ReadWriteOnce"),
        ({"models": {"accessMode": "ReadOnlyMany"}}, "Nothing can be downloaded"),
        ({"models": {"offline": True, "persistent": False}}, "cache empty"),
    ],
)
def test_values_that_cannot_work_are_refused(values, message):
    assert message in output(helm("template", values=values), 1)


@pytest.mark.parametrize(
    ("values", "cache", "surge"),
    [
        (SHARED, "persistentVolumeClaim", None),
        (POSTGRES, "persistentVolumeClaim", None),
        (POSTGRES | SHARED, "persistentVolumeClaim", 1),
        (POSTGRES | SHARED | GPU, "persistentVolumeClaim", None),
        (POSTGRES | SHARED | {"resources": {"limits": {"nvidia.com/mig-3g.40gb": 1}}}, "persistentVolumeClaim", None),
        (POSTGRES | SHARED | {"gpu": {"count": 1, "spare": True}}, "persistentVolumeClaim", 1),
        (POSTGRES | GPU | {"replicas": 2}, "ephemeral", 0),
        (POSTGRES | {"settings": {"experts": harness.SETTINGS["experts"]}}, "emptyDir", 1),
    ],
)
def test_a_new_pod_starts_beside_an_old_one_only_if_it_needs_nothing_of_it(values, cache, surge):
    objects = render(values)
    assert cache in volume(pod_of(objects), "models")
    assert objects["Deployment/mc3d"]["spec"]["strategy"].get("rollingUpdate", {}).get("maxSurge") == surge


def test_the_network_policy_opens_only_what_is_used():
    def policy(values):
        spec = render(values)["NetworkPolicy/mc3d"]["spec"]
        return spec.get("ingress"), {port["port"] for rule in spec["egress"] for port in rule["ports"]}

    assert policy(POSTGRES) == ([{"from": [{"podSelector": {}}], "ports": [{"port": 8750}]}], {53, 443, 5432})
    assert policy({"models": {"offline": True}, "networkPolicy": {"clients": []}}) == (None, {53})


@pytest.mark.parametrize("release", ["judge", "7.judges", "j" * 47 + "-mc3d"])
def test_any_release_gives_a_service_name_that_the_rules_match(release):
    (name,) = (key.split("/")[1] for key in render({}, release) if key.startswith("Service/"))
    assert re.fullmatch(r"(?=.*mc3d)[a-z][a-z0-9-]{,54}", name)


@pytest.fixture(scope="module")
def control_plane(tmp_path_factory):
    with cluster.running(tmp_path_factory.mktemp("cluster")) as running:
        for kind in ("ServiceMonitor", "PrometheusRule"):
            running.define("monitoring.coreos.com", kind)
        yield running


class Release:
    """The chart in a new namespace that enforces Pod Security `restricted`."""

    def __init__(self, api):
        self.api, self.namespace = api, f"test-{secrets.token_hex(4)}"
        self.core = f"/api/v1/namespaces/{self.namespace}"
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        api.create("/api/v1/namespaces", {"metadata": {"name": self.namespace, "labels": labels}})
        harness.eventually(lambda: api.get(f"{self.core}/serviceaccounts")["items"])

    def helm(self, *arguments, values=None):
        return helm(
            *arguments, "mc3d", f"--namespace={self.namespace}", values=values, environment=self.api.environment
        )

    def get(self, group, name):
        return self.api.get(f"/apis/{group}/v1/namespaces/{self.namespace}/{name}")

    def pods(self, component="daemon"):
        pods = self.api.get(f"{self.core}/pods", labelSelector=f"app.kubernetes.io/component={component}")["items"]
        return {pod["metadata"]["name"]: pod for pod in pods if pod["status"]["phase"] != "Succeeded"}

    def apply(self, values):
        child = self.helm("upgrade", "--install", "--timeout=2m", values=values)
        if "postgresql" in values:
            harness.eventually(lambda: self.pods("migration") or child.poll() is not None)
            assert child.poll() is None, output(child)
            (self.migration,) = self.pods("migration").values()
            self.during_migration = set(self.pods())
            self.report(self.migration["metadata"]["name"], phase="Succeeded")
        assert "Warning" not in output(child)

    def report(self, pod, **status):
        """Set a pod's status, as a kubelet would."""
        self.api.patch(f"{self.core}/pods/{pod}/status", {"status": status})

    def run(self, count):
        """Wait for `count` pods, mark them as ready, and return them."""
        harness.eventually(lambda: len(self.pods()) == count)
        pods = self.pods()
        for pod in pods:
            self.report(pod, phase="Running", conditions=[{"type": "Ready", "status": "True"}])
        harness.eventually(lambda: self.get("apps", "deployments/mc3d")["status"].get("availableReplicas") == count)
        return pods

    def tokens(self):
        return self.api.get(f"{self.core}/secrets/mc3d-tokens")["data"]


@pytest.fixture
def release(control_plane):
    return Release(control_plane)


def test_one_replica_on_sqlite_from_install_to_uninstall(release):
    api = release.api
    release.apply(GPU)
    ((first, pod),) = release.run(1).items()
    assert pod["spec"]["containers"][0]["resources"]["limits"] == {"nvidia.com/gpu": "1"}
    assert pod["spec"]["enableServiceLinks"] is False

    copy = {"metadata": {"name": "copy"}, "spec": pod["spec"]}
    assert api.http.post(f"{release.core}/pods?dryRun=All", json=copy).status_code == 201
    copy["spec"]["containers"][0]["securityContext"]["allowPrivilegeEscalation"] = True
    assert 'violates PodSecurity "restricted' in api.http.post(f"{release.core}/pods", json=copy).json()["message"]

    rotated = {"pipeline": base64.b64encode(secrets.token_hex().encode()).decode()}
    tokens = release.tokens() | rotated
    api.patch(f"{release.core}/secrets/mc3d-tokens", {"data": rotated})
    release.apply(GPU)
    assert release.get("apps", "deployments/mc3d")["metadata"]["generation"] == 1

    release.apply(GPU | {"settings": {"alpha": 0.05}, "tokens": {"batch": ["submit"]}})
    assert release.tokens().items() > tokens.items()
    harness.eventually(lambda: first not in release.pods())  # Though no new pod is ready.
    (second,) = release.run(1)

    harness.eventually(lambda: release.get("policy", "poddisruptionbudgets/mc3d")["status"]["disruptionsAllowed"])
    api.create(f"{release.core}/pods/{second}/eviction", {"metadata": {"name": second}})

    output(release.helm("uninstall"))
    claims = api.get(f"{release.core}/persistentvolumeclaims")["items"]
    (kept,) = (claim["metadata"] for claim in claims if "deletionTimestamp" not in claim["metadata"])
    assert kept["name"] == volume(pod["spec"], "store")["persistentVolumeClaim"]["claimName"]


def test_two_replicas_on_two_gpus_migrate_first_and_are_replaced_one_at_a_time(release):
    release.apply(EVERYTHING)
    assert release.during_migration == set()
    (migrate,) = release.migration["spec"]["containers"]
    assert "nvidia.com/gpu" not in migrate["resources"]["limits"]
    old = release.run(2)

    release.apply(EVERYTHING | {"settings": {"alpha": 0.05}})
    assert release.during_migration == set(old)
    harness.eventually(lambda: len(release.pods().keys() & old) == 1 and release.pods().keys() - old)
    assert len(release.pods()) == 2

    rules = release.get("monitoring.coreos.com", "prometheusrules/mc3d")
    assert rules["spec"] == yaml.safe_load((CHART / "files" / "rules.yaml").read_text())
    assert rules["metadata"]["labels"]["release"] == "watch"
    (dashboard,) = release.api.get(f"{release.core}/configmaps", labelSelector="grafana_dashboard=1")["items"]
    assert json.loads(dashboard["data"]["mc3d.json"]) == json.loads((CHART / "files" / "dashboard.json").read_text())

    release.apply(EVERYTHING | {"replicas": 1})
    assert release.get("apps", "deployments/mc3d")["spec"]["strategy"] == {"type": "Recreate"}
