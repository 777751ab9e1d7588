"""A real gateway on a loopback port, and what its archive says of a patient."""

import json
import socket
from contextlib import contextmanager

import httpx2
import yaml
from typer.testing import CliRunner

from footwatch.chart.chart import Chart, Moment
from footwatch.chart.memory import records_of
from footwatch.fhir.reader import NoPatient
from footwatch.runtime.host import running
from footwatch.runtime.service import Context
from footwatch.runtime.settings import Settings
from footwatch_cli.main import app
from footwatch_gateway.archive.tables import envelope
from footwatch_gateway.service import Gateway
from tests.fhir import NOW

TOKEN = "ingest-token"


def footwatch(*arguments):
    words = [str(argument) for argument in arguments]
    return CliRunner().invoke(
        app, words, env={"FOOTWATCH_INGEST_TOKEN": TOKEN}, catch_exceptions=False
    )


class Running:
    def __init__(self, context, service):
        self.context, self.service = context, service
        self.url = context.settings.url
        self.http = httpx2.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60
        )

    def post(self, content, path="/fhir", **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.http.post(path, content=body, headers=named)

    def put(self, resource):
        return self.http.put(f"/fhir/{resource['resourceType']}/{resource['id']}", json=resource)

    def mllp(self, listener=0):
        return socket.create_connection(("127.0.0.1", self.service.listeners[listener].port), 30)

    def command(self, *arguments):
        settings = self.context.settings
        port = ["--port", settings.port] if arguments[0] == "import" else []
        return footwatch(*arguments, "--data", settings.data, "--site", settings.site, *port)

    def rows(self):
        return list(self.service.archive.rows())

    def held(self, resource, source="ehr"):
        row = self.service.archive.newest(source, resource)
        return json.loads(row.body) if row and row.body else None

    def charts(self):
        newest = {(r.source, r.resource): r for r in sorted(self.rows(), key=lambda r: r.rank)}
        reader, facts = self.context.reader, []
        for row in newest.values():
            try:
                facts.append(reader.read(envelope(row), row.body))
            except NoPatient:
                continue
        moment = Moment.live(NOW, reader.site)
        records = records_of(filter(None, facts))
        return {r.patient: Chart(r, moment, reader.site, reader.terms) for r in records}

    def values(self, measure):
        """Each patient's values of one measure."""
        series = {patient: chart.series(measure) for patient, chart in self.charts().items()}
        return {patient: [m.value for m in found] for patient, found in series.items() if found}

    def idle(self):
        return not self.service.intake.fetch_queue.waiting()


@contextmanager
def gateway(folder, site=None, also=(), **settings):
    """`also` builds further services beside it."""
    folder.mkdir(exist_ok=True)
    (folder / "site.yaml").write_text(yaml.safe_dump(site or {}))
    given = Settings(
        data=folder / "data", site=folder / "site.yaml", port=0, ingest_token=TOKEN, **settings
    )
    built = []

    def keeping(build):
        return lambda context: built.append(build(context)) or built[-1]

    with Context(given) as context, running(context, [keeping(b) for b in (Gateway, *also)]):
        served = Running(context, built[0])
        served.others = built[1:]
        with served.http:
            yield served


def answers(address, message):
    """Sends one frame and no more, and gives the content of each frame that comes back."""
    connection = socket.create_connection(address, 30)
    connection.sendall(b"\x0b" + message + b"\x1c\r")
    connection.shutdown(socket.SHUT_WR)
    with connection, connection.makefile("rb") as stream:
        return [frame[1:] for frame in stream.read().split(b"\x1c\r")[:-1]]


def exchange(connection, message):
    """Sends one HL7 v2 message, and gives the segments of the answer, or None if there is none."""
    connection.sendall(
        b"\x0b" + (message if isinstance(message, bytes) else message.encode()) + b"\x1c\r"
    )
    answer = b""
    while not answer.endswith(b"\x1c\r"):
        if not (part := connection.recv(65_536)):
            return None
        answer += part
    return [segment.split("|") for segment in answer[1:-3].decode().split("\r")]
