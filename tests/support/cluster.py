"""A real Kubernetes control plane on loopback. It has no nodes, so tests stand in for the kubelet."""

import json
import os
import secrets
import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import httpx
import trustme

import harness

CONTROLLERS = "deployment,replicaset,job,disruption,serviceaccount,pvc-protection"


def program(name):
    """Return the path of a program, or skip the test if it is not installed."""
    return shutil.which(name) or harness.unavailable(f"{name} is not installed")


def helm_environment(folder):
    """Return environment variables that keep Helm away from the user's settings and clusters."""
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "KUBECONFIG": str(folder / "kubeconfig")}


class Cluster:
    """A client of the control plane's API, and the environment in which Helm reaches it."""

    def __init__(self, http, folder):
        self.http, self.environment = http, helm_environment(folder)

    def get(self, path, **query):
        """Return the JSON at a path."""
        return self.http.get(path, params=query).raise_for_status().json()

    def create(self, path, body):
        """Create an object."""
        answer = self.http.post(path, json=body)
        assert answer.is_success, answer.text

    def patch(self, path, body):
        """Apply a merge patch to an object."""
        answer = self.http.patch(path, json=body, headers={"Content-Type": "application/merge-patch+json"})
        assert answer.is_success, answer.text

    def define(self, group, kind):
        """Define a custom resource that takes any fields, and wait until it is served."""
        plural, path = f"{kind.lower()}s", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        }
        self.create(path, {"metadata": {"name": f"{plural}.{group}"}, "spec": spec})
        harness.eventually(lambda: plural in self.http.get(f"/apis/{group}/v1").text)


def free_ports(count):
    """Return this many different loopback ports that are free at this moment."""
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def running(folder):
    """Run etcd, the API server and the controllers, with their files in `folder`, and yield a `Cluster`."""
    port, *etcd_ports = free_ports(3)
    url, (clients, peers) = f"https://127.0.0.1:{port}", (f"http://127.0.0.1:{number}" for number in etcd_ports)
    token, authority = secrets.token_hex(), trustme.CA(key_type=trustme.KeyType.RSA)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.private_key_pem.write_to_path(folder / "accounts.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    (folder / "tokens.csv").write_text(f"{token},test,test,system:masters\n")
    kubeconfig = {
        "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": "ca.pem"}}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    with ExitStack() as stack:

        def start(name, flags):
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            command = [program(name), *flags.split()]
            child = subprocess.Popen(command, cwd=folder, env=helm_environment(folder), stdout=log, stderr=log)
            stack.callback(child.wait)
            stack.callback(child.kill)
            return child

        start(
            "etcd",
            f"""--listen-client-urls={clients} --advertise-client-urls={clients} --listen-peer-urls={peers}
            --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}""",
        )
        server = start(
            "kube-apiserver",
            f"""--etcd-servers={clients} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port}
            --endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/24 --token-auth-file=tokens.csv
            --authorization-mode=RBAC --tls-cert-file=server.pem --tls-private-key-file=server.pem
            --service-account-issuer={url} --service-account-key-file=accounts.pem
            --service-account-signing-key-file=accounts.pem""",
        )
        trust = ssl.create_default_context(cafile=folder / "ca.pem")
        headers = {"Authorization": f"Bearer {token}"}
        http = stack.enter_context(
            httpx.Client(base_url=url, verify=trust, headers=headers, timeout=120, trust_env=False)
        )

        def ready():
            assert server.poll() is None, (folder / "kube-apiserver.log").read_text()
            with suppress(httpx.TransportError):
                return http.get("/readyz").is_success

        harness.eventually(ready)
        start(
            "kube-controller-manager",
            f"--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false --controllers={CONTROLLERS}",
        )
        yield Cluster(http, folder)
