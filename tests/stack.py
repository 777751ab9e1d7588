"""Footwatch for tests: live in this process, stepped by hand, or as real processes."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

from footwatch.runtime.host import running
from footwatch.runtime.service import Context
from footwatch.runtime.settings import Settings
from footwatch.site import Site
from footwatch_cli.wiring import SERVICES, builder
from tests.fhir import bundle
from tests.parts.servers import eventually, free_port

SECRETS = {
    f"{name}_token": f"test-{name}" for name in ("ingest", "api", "action", "metrics", "grpc")
} | {
    "webhook_secret": "test-webhook",
    "session_secret": "test-session",
}


def bearer(name):
    return {"Authorization": f"Bearer {SECRETS[f'{name}_token']}"}


class Client:
    """Talks to Footwatch over HTTP, as an EHR and as a reader of the API."""

    def __init__(self, gateway_url, care_url):
        self.url = care_url
        self.ehr = httpx2.Client(base_url=gateway_url, headers=bearer("ingest"), timeout=60)
        self.api = httpx2.Client(base_url=care_url, headers=bearer("api"), timeout=60)

    def send(self, *resources, **headers):
        response = self.ehr.post("/fhir", json=bundle(resources, "transaction"), headers=headers)
        assert response.status_code == 200, response.text

    def patient(self, id="p1"):
        response = self.api.get(f"/api/patients/{id}")
        return response.json() if response.status_code == 200 else None

    def alerts(self, kind=None):
        found = self.api.get("/api/alerts").raise_for_status().json()
        return [alert for alert in found if kind in (None, alert["kind"])]

    def close(self):
        self.ehr.close()
        self.api.close()


def settings_for(folder, **settings):
    return Settings(**{"data": folder, "port": 0, **SECRETS, **settings})


@contextmanager
def live(folder, site=None, services=SERVICES, **settings):
    """Running in threads. `site` is the site file as a dict. Gives a Client."""
    built = {}

    def keeping(name):
        return lambda context: built.setdefault(name, builder(name)(context))

    with ExitStack() as stack:
        context = Context(settings_for(folder, **settings), Site.model_validate(site or {}))
        stack.enter_context(context)
        stack.enter_context(running(context, [keeping(name) for name in services]))
        client = Client(*[f"http://127.0.0.1:{context.settings.port}"] * 2)
        stack.callback(client.close)
        client.context, client.services = context, built
        yield client


class Stepped:
    """The services with no threads or sockets: `settle` runs every worker until none has work."""

    def __init__(self, context, services):
        self.context = context
        self.services = {name: builder(name)(context) for name in services}

    def send(self, *resources, import_id=None):
        from footwatch_gateway.parsing.unpacking import unpack

        document = unpack(json.dumps(bundle(resources, "transaction")).encode())
        (response,) = self.services["gateway"].receive("ehr", [document], import_id)
        assert response.status_code == 200, response.body
        self.settle()

    def settle(self):
        workers = [worker for service in self.services.values() for worker in service.workers]
        # The canary would be among whatever a test counts.
        workers = [worker for worker in workers if worker.name != "gateway.canary"]
        idle_rounds = 0
        while idle_rounds < 2:  # An outbox reports work only when it has more than a batch.
            worked = [worker.step() for worker in workers]
            idle_rounds = 0 if any(worked) else idle_rounds + 1


@contextmanager
def stepped(folder, site=None, services=SERVICES, **settings):
    with Context(settings_for(folder, **settings), Site.model_validate(site or {})) as context:
        yield Stepped(context, services)


class Processes(ExitStack):
    """`footwatch serve`: one process, or one for each service where `split` is set."""

    def __init__(self, folder, split=False, module="footwatch_cli", **settings):
        super().__init__()
        self.folder, self.module, self.running = folder, module, {}
        self.ports = {name: free_port() for name in (SERVICES if split else [None])}
        self.grpc_ports = {name: free_port() if split else 0 for name in self.ports}
        given = {"data": folder / "data", **SECRETS, **settings}
        if split:
            given |= {f"peers__{n}": f"127.0.0.1:{port}" for n, port in self.grpc_ports.items()}
        self.environment = os.environ | {f"FOOTWATCH_{k.upper()}": str(v) for k, v in given.items()}
        ends = ("gateway", "care") if split else (None, None)
        self.client = Client(*(f"http://127.0.0.1:{self.ports[name]}" for name in ends))

    def __enter__(self):
        self.callback(self.client.close)
        self.callback(lambda: [self.kill(name) for name in list(self.running)])
        try:
            self.start(*self.ports)
        except BaseException:
            self.close()
            raise
        return self

    def start(self, *names, wait=True):
        for name in names:
            service = [name.partition(".")[0]] if name else []  # "risk.2" is a replica
            command = [sys.executable, "-m", self.module, "serve", *service]
            ports = {
                "FOOTWATCH_PORT": self.ports[name],
                "FOOTWATCH_GRPC_PORT": self.grpc_ports[name],
            }
            environment = self.environment | {key: str(port) for key, port in ports.items()}
            with (self.folder / f"{name or 'all'}.log").open("ab") as log:
                self.running[name] = subprocess.Popen(
                    command, env=environment, stdout=log, stderr=log
                )
        for name in names if wait else ():
            process, url = self.running[name], f"http://127.0.0.1:{self.ports[name]}/readyz"
            eventually(lambda p=process, url=url: p.poll() or httpx2.get(url).is_success, 180)
            assert process.poll() is None, (self.folder / f"{name or 'all'}.log").read_text()

    def kill(self, name=None):
        process = self.running.pop(name)
        process.kill()
        process.wait()


class Listening(ThreadingHTTPServer):
    """Serves on a free loopback port for the length of a `with` block."""

    daemon_threads = True

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, *_):
        """A sender that was killed has gone before its answer."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Receiver(Listening):
    """A webhook's far end. `answer` gives the status for each request, and may block."""

    def __init__(self):
        self.received, self.times = [], []
        self.answer = lambda: 200
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(length := int(self.headers["content-length"]))
                if len(body) < length:
                    return  # The sender was killed before it had sent it all.
                status = receiver.answer()
                if status == 200:
                    receiver.times.append(time.monotonic())
                    receiver.received.append((self.headers, body))
                self.send_response(status)
                self.send_header("content-length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__(Handler)
        self.url += "/hook"

    def notices(self, event=None):
        payloads = [json.loads(body) for _, body in self.received]
        return [payload for payload in payloads if event in (None, payload["event"])]
