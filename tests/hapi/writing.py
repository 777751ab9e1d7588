"""A door before HAPI that records what Footwatch writes, and one patient's side of both systems."""

import json
import uuid
from http.server import BaseHTTPRequestHandler

import httpx2

from footwatch_care.alerts.actions import Action
from footwatch_care.store.alerts import alerts_of, load_histories
from footwatch_care.store.tables import deliveries
from tests.fhir import diabetic, observation, ulcer
from tests.gateway.messages import MRN_SYSTEM
from tests.parts.servers import eventually
from tests.stack import Listening

# Only what has this tag matches our Subscriptions, since other tests share the server.
RUN = {"system": "urn:example:run", "code": uuid.uuid4().hex}


class Door(Listening):
    """With `plain`, it takes no transaction and no id of the client's."""

    def __init__(self, hapi, plain):
        super().__init__(_Handler)
        self.hapi = httpx2.Client(base_url=hapi, headers={"Cache-Control": "no-cache"}, timeout=60)
        self.plain, self.writes = plain, []
        # Each is given the method, the path and the body, and may give a status and a body.
        self.before = self.after = lambda *request: None

    def answer(self, method, path, headers, body):
        if self.plain and method != "GET" and (not path or "/footwatch-" in path):
            return 405, {}, b""
        if instead := self.before(method, path, body):
            return instead[0], {}, json.dumps(instead[1]).encode()
        url = f"{self.hapi.base_url}{path}".rstrip("/")
        got = self.hapi.send(httpx2.Request(method, url, content=body, headers=headers))
        if method != "GET" and got.is_success:
            self.writes.append(body)
        if instead := self.after(method, path, body):
            return instead[0], {}, json.dumps(instead[1]).encode()
        kept = {name: got.headers[name] for name in ("etag", "location") if name in got.headers}
        return got.status_code, kept, got.content.replace(self._base(), self.url.encode())

    def _base(self):
        return str(self.hapi.base_url).rstrip("/").encode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        passed = {name: value for name, value in self.headers.items() if name != "Host"}
        status, headers, body = self.server.answer(self.command, self.path[1:], passed, sent)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


class Case:
    def __init__(self, client, door):
        self.client, self.door, self.hapi = client, door, door.hapi
        self.id = f"w{uuid.uuid4().hex[:12]}"
        self.reference, self.key = f"Patient/{self.id}", f"ehr|Patient/{self.id}"
        self.care = client.services["care"]
        self.chart(*diabetic(self.id, identifier=[{"system": MRN_SYSTEM, "value": self.id}]))

    def put(self, resource, **headers):
        name = f"{resource['resourceType']}/{resource['id']}"
        reply = self.hapi.put(name, json=resource, headers=headers)
        assert reply.is_success, reply.text
        return reply.json()

    def chart(self, *resources):
        """Saves them in HAPI, and sends them on without waiting for a Subscription."""
        self.client.send(*(self.put(resource | {"meta": {"tag": [RUN]}}) for resource in resources))

    def delete(self, name):
        self.hapi.delete(name).raise_for_status()
        self.client.ehr.delete(f"/fhir/{name}").raise_for_status()

    def ulcer(self):
        return ulcer(1, id=f"{self.id}-ulcer", patient=self.id)

    def fever(self):
        return observation("8310-5", 39.2, "Cel", id=f"{self.id}-fever", patient=self.id)

    def emergency(self):
        self.chart(self.ulcer(), self.fever())
        return eventually(self.task)

    def found(self, kind, **query):
        """What Footwatch has written about this patient."""
        query |= {"patient": self.id, "_tag": "written-by-footwatch", "_count": 99}
        page = self.hapi.get(kind, params=query).raise_for_status().json()
        return [entry["resource"] for entry in page.get("entry", [])]

    def task(self, priority="stat"):
        (task,) = self.found("Task", priority=priority)
        return task

    def work(self, task, status, note=None, who="Dr Ames"):
        """A clinician saves their copy of the Task, whatever the server has by now."""
        task = task | {"status": status} | ({"owner": {"display": who}} if who else {})
        notes = [*task.get("note", []), *([{"text": note}] if note else [])]
        return self.put(task | ({"note": notes} if notes else {}))

    def alerts(self):
        with self.care.database.read() as connection:
            return alerts_of(connection, [self.key])

    def alert(self, kind="limb_threat"):
        (alert,) = [alert for alert in self.alerts() if alert.finding.kind == kind]
        return alert

    def act(self, action, kind="limb_threat", **fields):
        self.care.manager.act(self.alert(kind), Action(action, "nurse", **fields))

    def steps(self, kind="limb_threat"):
        with self.care.database.read() as connection:
            id = self.alert(kind).id
            return load_histories(connection, [id])[id]

    def waiting(self):
        mine = (deliveries.c.patient == self.key) & deliveries.c.attempt_at.is_not(None)
        with self.care.database.read() as connection:
            return connection.execute(deliveries.select().where(mine)).all()

    def settled(self):
        return eventually(lambda: not self.waiting())
