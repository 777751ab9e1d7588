"""Runs what the chart renders as local processes: a kubelet without containers.

Each pod has a loopback address of its own, and a folder that stands for its root.
"""

import os
import ssl
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import grpc
import httpx2
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from footwatch_cli.wiring import SERVICES
from tests.deploy.api_server import process

ADDRESSES = {f"fw-{name}": f"127.0.8.{number}" for number, name in enumerate(SERVICES, 1)}


class Pod(ExitStack):
    def __init__(self, workload, objects, secrets, folder):
        super().__init__()
        self.name = workload["metadata"]["name"]
        self.address = ADDRESSES.get(self.name)
        spec = workload["spec"]["template"]["spec"]
        (self.container,) = spec["containers"]
        self.ports = {
            port["name"]: port["containerPort"] for port in self.container.get("ports", ())
        }
        self.root, self.log = folder / self.name, folder / f"{self.name}.log"
        volumes = {volume["name"]: volume for volume in spec["volumes"]}
        self._mounts = {}
        for mount in self.container["volumeMounts"]:
            volume, path = volumes[mount["name"]], self.root / mount["mountPath"].lstrip("/")
            if claim := volume.get("persistentVolumeClaim"):
                path = folder / claim["claimName"]
            path.mkdir(parents=True, exist_ok=True)
            for name, content in _files(volume, objects, secrets).items():
                (path / name).write_text(content)
            self._mounts[mount["mountPath"]] = path
        self.environment = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"}
        for source in self.container.get("envFrom", ()):
            self.environment |= secrets[source["secretRef"]["name"]]
        for variable in self.container["env"]:
            if named := variable.get("valueFrom", {}).get("secretKeyRef"):
                if not named.get("optional") or named["key"] in secrets[named["name"]]:
                    self.environment[variable["name"]] = secrets[named["name"]][named["key"]]
            else:
                self.environment[variable["name"]] = self._local(variable["value"])

    def start(self):
        self.process = self.enter_context(
            process(self.container["command"], self.log, env=self.environment, cwd=self.root)
        )

    def run(self, *command, **changes):
        """As `kubectl exec` would. With no command, the container's own."""
        return subprocess.run(
            command or self.container["command"],
            env=self.environment | changes,
            cwd=self.root,
            capture_output=True,
            text=True,
        )

    def passes(self, kind):
        probe = self.container[kind]
        if asked := probe.get("grpc"):
            with grpc.insecure_channel(f"{self.address}:{asked['port']}") as channel:
                answer = HealthStub(channel).Check(HealthCheckRequest(), timeout=10)
            return answer.status == HealthCheckResponse.SERVING
        asked = probe["httpGet"]
        url = f"{asked['scheme']}://{self.address}:{self.ports[asked['port']]}{asked['path']}"
        trust = ssl.create_default_context(cafile=self._mounts["/etc/footwatch/tls"] / "ca.crt")
        return httpx2.get(url, verify=trust, timeout=10).is_success

    def _local(self, value):
        for mount, path in self._mounts.items():
            if value == mount or value.startswith(f"{mount}/"):
                return f"{path}{value.removeprefix(mount)}"
        host, colon, port = value.partition(":")
        return (ADDRESSES | {"0.0.0.0": self.address}).get(host, host) + colon + port


def _files(volume, objects, secrets):
    if named := volume.get("configMap"):
        return objects["ConfigMap", named["name"]]["data"]
    if named := volume.get("secret"):
        held = secrets[named["secretName"]]
        return {item["path"]: held[item["key"]] for item in named.get("items", ())} or held
    return {}
