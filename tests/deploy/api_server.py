"""A real Kubernetes API server on loopback. It has no controllers and no nodes."""

import json
import secrets
import ssl
import subprocess
import threading
from contextlib import ExitStack, contextmanager

import httpx2
import trustme

from tests.deploy.tools import program
from tests.parts.servers import eventually, free_port


@contextmanager
def process(command, log, **options):
    with log.open("ab") as output:
        started = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        yield started
    finally:
        started.kill()
        started.wait()


@contextmanager
def api_server(folder):
    """Gives a client, and writes folder/kubeconfig."""
    authority, token, port = trustme.CA(), secrets.token_hex(), free_port()
    issued = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.crt")
    issued.cert_chain_pems[0].write_to_path(folder / "tls.crt")
    issued.private_key_pem.write_to_path(folder / "tls.key")
    (folder / "tokens").write_text(f"{token},tester,1,system:masters\n")
    url = f"https://127.0.0.1:{port}"
    cluster = {"server": url, "certificate-authority": str(folder / "ca.crt")}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").touch(0o600)
    (folder / "kubeconfig").write_text(json.dumps(config))
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    etcd = [program("etcd"), "--data-dir=etcd", "--unsafe-no-fsync", f"--listen-peer-urls={peers}"]
    etcd += [f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"]
    etcd += [f"--initial-advertise-peer-urls={peers}", f"--initial-cluster=default={peers}"]
    server = [
        program("kube-apiserver"),
        f"--etcd-servers={clients}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--secure-port={port}",
        "--tls-cert-file=tls.crt",
        "--tls-private-key-file=tls.key",
        "--token-auth-file=tokens",
        "--service-account-issuer=test",
        "--service-account-key-file=tls.key",
        "--service-account-signing-key-file=tls.key",
        "--service-cluster-ip-range=10.0.0.0/24",
    ]
    with ExitStack() as stack:
        stack.enter_context(process(etcd, folder / "etcd.log", cwd=folder))
        stack.enter_context(process(server, folder / "server.log", cwd=folder))
        client = httpx2.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            verify=ssl.create_default_context(cafile=folder / "ca.crt"),
            timeout=60,
        )
        stack.enter_context(client)
        eventually(lambda: client.get("/readyz").status_code == 200, 180)
        yield client


@contextmanager
def completing_jobs(client, namespace):
    """Stands in for the Job controller. Gives the ids of the Jobs that it has marked done."""
    completed, stopped = set(), threading.Event()
    jobs, at = f"/apis/batch/v1/namespaces/{namespace}/jobs", "2026-01-01T00:00:00Z"
    met = [{"type": kind, "status": "True"} for kind in ("SuccessCriteriaMet", "Complete")]
    status = {"startTime": at, "completionTime": at, "succeeded": 1, "conditions": met}

    def complete():
        while not stopped.wait(0.2):
            for job in client.get(jobs).json()["items"]:
                if not job["status"]:
                    path = f"{jobs}/{job['metadata']['name']}/status"
                    if client.put(path, json=job | {"status": status}).is_success:
                        completed.add(job["metadata"]["uid"])

    thread = threading.Thread(target=complete)
    thread.start()
    try:
        yield completed
    finally:
        stopped.set()
        thread.join()


def define(client, group, version, kind):
    """An operator's kind, with no schema."""
    plural = f"{kind.lower()}s"
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {"name": version, "served": True, "storage": True}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [served | {"schema": {"openAPIV3Schema": anything}}],
    }
    definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    client.post(path, json=definition).raise_for_status()
    eventually(lambda: client.get(f"/apis/{group}/{version}/{plural}").is_success)
