"""With each thing that could block the gateway in place, another patient's emergency is sent."""

import json
import socket
import ssl
import threading
import uuid
from contextlib import ExitStack, closing, suppress
from itertools import count

import pytest
import sqlalchemy as sa

from footwatch_gateway.archive.tables import archive
from tests.fhir import bundle, condition, diabetic, media, patient
from tests.gateway.certificates import self_signed
from tests.gateway.messages import FEED, dg1, message, obr, obx, oru, pid
from tests.gateway.running import exchange, gateway
from tests.parts.servers import empty_database, eventually
from tests.stack import SECRETS, Receiver, live, stepped

HOSPITAL = pytest.param("kafka", marks=[pytest.mark.kafka, pytest.mark.postgres])
_people = count()


@pytest.fixture(scope="module", params=["embedded", HOSPITAL])
def stack(request, tmp_path_factory):
    site = {"sources": {"ehr": {"hl7v2": FEED}, "clinic": {"token_env": "CLINIC"}}}
    with ExitStack() as held:
        held.enter_context(pytest.MonkeyPatch.context()).setenv("CLINIC", "clinic")
        receiver = held.enter_context(Receiver())
        settings = {"webhook_url": receiver.url}
        if request.param == "kafka":
            url = held.enter_context(empty_database(request.getfixturevalue("postgres_cluster")))
            settings |= {"kafka": request.getfixturevalue("kafka"), "database_url": url}
            settings |= {"kafka_prefix": f"{uuid.uuid4().hex}."}
        folder, services = tmp_path_factory.mktemp("blockers"), ["gateway", "survival", "care"]
        client = held.enter_context(live(folder, site, services, **settings))
        client.receiver, client.gateway = receiver, client.services["gateway"]
        yield client


@pytest.fixture
def connect():
    """Opens a connection to a port, sends what it is given, and leaves it open."""
    with ExitStack() as held:

        def opened(port, start=b""):
            connection = held.enter_context(socket.create_connection(("127.0.0.1", port), 10))
            connection.sendall(start)
            return connection

        yield opened


def upload(token=SECRETS["ingest_token"], sent=1):
    head = f"POST /fhir HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {token}\r\n"
    return f"{head}Content-Length: {60 << 20}\r\n\r\n".encode() + b" " * sent


def emergency(**fields):
    id = f"urgent{next(_people)}"
    return [*diabetic(id), condition("372070002", 0.1, patient=id, site="left foot", **fields)]


def assert_delivered(stack, send):
    def emergencies():
        return {n["id"] for n in stack.receiver.notices("raised") if n["urgency"] == "emergency"}

    before = emergencies()
    send()
    assert eventually(lambda: emergencies() - before)


def assert_delivered_by_http(stack, **fields):
    assert_delivered(stack, lambda: stack.send(*emergency(**fields)))


def assert_delivered_by_mllp(stack, connection):
    def send():
        told = message("ADT^A08", pid(f"9{next(_people)}"), dg1("E11.52", 0.1))
        assert exchange(connection, told)[1][1] == "AA"

    assert_delivered(stack, send)


def has_ended(connection):
    connection.setblocking(False)
    with suppress(BlockingIOError):
        with suppress(ConnectionError):
            connection.recv(1, socket.MSG_PEEK)
        return True
    return False


@pytest.mark.parametrize("token", [SECRETS["ingest_token"], "clinic"])
def test_uploads_that_stall_or_trickle(stack, connect, monkeypatch, token):
    monkeypatch.setattr("footwatch_gateway.inbound.routes.MOST_REQUESTS_IN_FLIGHT", 128)
    stalled = [connect(stack.context.settings.port, upload(token)) for _ in range(130)]
    eventually(lambda: any(map(has_ended, stalled)))
    for connection in stalled:
        with suppress(OSError):
            connection.send(b" ")
    assert_delivered_by_http(stack)


@pytest.mark.parametrize("note", [1, 1 << 19])
def test_stalled_uploads_that_hold_every_byte(stack, connect, monkeypatch, note):
    monkeypatch.setattr("footwatch_gateway.inbound.routes.MOST_BYTES_IN_FLIGHT", 4 << 20)
    for _ in range(4):
        connect(stack.context.settings.port, upload(sent=1 << 20))
    # Each answer takes a turn of the server's loop, in which it reads more of those.
    assert all(stack.ehr.get("/healthz").is_success for _ in range(20))
    assert_delivered_by_http(stack, note=[{"text": "n" * note}])


def test_one_sources_photos_that_wait_for_the_blob_store(stack, connect, monkeypatch):
    stuck, back = [], threading.Event()

    def wait(*content):
        stuck.append(content)
        back.wait()
        raise OSError("the blob store is away")

    for way in ("put", "write"):
        monkeypatch.setattr(stack.context.blobs, way, wait, raising=False)
    monkeypatch.setattr("footwatch_gateway.inbound.routes.MOST_REQUESTS_IN_FLIGHT", 48)
    body = json.dumps(media({"data": "AAAA"}, patient="other")).encode()
    request = upload("clinic", 0).replace(str(60 << 20).encode(), str(len(body)).encode()) + body
    try:
        for _ in range(50):
            connect(stack.context.settings.port, request)
        eventually(lambda: stuck)
        assert_delivered_by_http(stack, note=[{"text": "n" * 20_000}])
    finally:
        back.set()


@pytest.mark.parametrize("start", [b"", b"\x0bMSH|^~\\&|half a frame"])
def test_mllp_connections_that_send_no_message(stack, connect, start):
    port = stack.gateway.listeners[0].port
    feed = eventually(lambda: exchange(c := connect(port), oru(obr(), obx())) and c)
    idle = [connect(port, start) for _ in range(80)]
    eventually(lambda: any(map(has_ended, idle)))
    assert_delivered_by_mllp(stack, connect(port))
    assert_delivered_by_mllp(stack, feed)


def test_mllp_peers_that_never_read_their_acknowledgements(stack, connect, monkeypatch):
    monkeypatch.setattr("footwatch_gateway.hl7v2.mllp.MOST_CONNECTIONS", 2)
    # The acknowledgement repeats the sender's name, and so is more than a socket will hold.
    frame = f"\x0b{message('SIU^S12')}\x1c\r".replace("LAB", "L" * (6 << 20)).encode()
    port = stack.gateway.listeners[0].port
    for _ in range(2):
        assert connect(port, frame).recv(1)
    assert_delivered_by_mllp(stack, connect(port))


def test_thousands_of_versions_of_one_patient(stack):
    def send():
        stack.send(*(patient("busy", name=[{"text": f"v{n}"}]) for n in range(4_000)))
        stack.send(*emergency())

    assert_delivered(stack, send)


def test_a_bad_character_in_the_same_batch(stack):
    def send():
        names = [patient("odd", name=[{"text": text}]) for text in ("\ud800", "\x00")]
        body = json.dumps(bundle([*names, *emergency(note=[{"text": "\udc00"}])], "batch"))
        assert stack.ehr.post("/fhir", content=body).status_code == 200

    assert_delivered(stack, send)


def test_an_import_that_nobody_completes(stack, monkeypatch):
    monkeypatch.setattr("footwatch_gateway.archive.store.IMPORT_IDLE_SECONDS", 0.5, raising=False)
    monkeypatch.setattr("footwatch_gateway.service._WATCH_SECONDS", 0, raising=False)
    assert_delivered(stack, lambda: stack.send(*emergency(), **{"Footwatch-Import": "crashed"}))
    assert eventually(lambda: not stack.gateway.archive.idle_imports())


def test_an_event_that_can_never_be_published(stack):
    row = {"source": "ehr", "resource": "Patient/huge", "subject": "Patient/huge", "version": 0}
    row |= {"rank": bytes(16), "origin": "1-live", "received_at": 0, "published": False}
    with stack.gateway.database.write() as connection:
        connection.execute(archive.insert().values(**row, body=b" " * (3 << 20)))
    assert_delivered_by_http(stack)


@pytest.mark.parametrize("start", [b"", b"POST /fhir HTTP/1.1\r\nHo"])
def test_connections_that_never_end_their_headers_give_way(tmp_path, connect, monkeypatch, start):
    monkeypatch.setattr("footwatch.runtime.host.MOST_CONNECTIONS", 20, raising=False)
    with gateway(tmp_path) as served:
        silent = [connect(served.context.settings.port, start) for _ in range(60)]
        assert served.post(patient()).status_code == 200
        assert eventually(lambda: sum(map(has_ended, silent)) == 41, 5)


def test_stalled_tls_handshakes_give_way(tmp_path, connect, monkeypatch):
    monkeypatch.setattr("footwatch_gateway.hl7v2.mllp.MOST_CONNECTIONS", 3)
    certificate, key = self_signed(tmp_path)
    tls = {"certificate": certificate.name, "private_key": key.name}
    client = ssl.create_default_context(cafile=certificate)
    with gateway(tmp_path, {"sources": {"ehr": {"hl7v2": FEED | {"tls": tls}}}}) as served:
        stalled = [connect(served.service.listeners[0].port, b"\x16\x03") for _ in range(4)]
        eventually(lambda: any(map(has_ended, stalled)))
        with client.wrap_socket(served.mllp(), server_hostname="127.0.0.1") as feed:
            assert exchange(feed, oru(obr(), obx()))[1][1] == "AA"


def test_half_frames_cannot_hold_more_than_their_share_of_memory(served, connect, monkeypatch):
    monkeypatch.setattr("footwatch_gateway.hl7v2.mllp.MOST_BYTES_IN_FLIGHT", 1 << 20, raising=False)
    halves = [connect(served.service.listeners[0].port, b"\x0b" * 600_000) for _ in range(2)]
    assert eventually(lambda: any(map(has_ended, halves)), 5)
    with closing(served.mllp()) as connection:
        assert exchange(connection, oru(obr(), obx()))[1][1] == "AA"


def test_an_upload_that_goes_silent_is_told_to_try_again(served, connect, monkeypatch):
    monkeypatch.setattr("footwatch_gateway.inbound.routes.SILENT_SECONDS", 0.1, raising=False)
    silent = connect(served.context.settings.port, upload("ingest-token"))
    assert silent.makefile("rb").read().startswith(b"HTTP/1.1 429")


def test_the_work_for_a_version_does_not_grow_with_those_before_it(tmp_path):
    with stepped(tmp_path, services=["gateway"]) as run:
        steps = []

        @sa.event.listens_for(run.services["gateway"].database.engine, "checkout")
        def count_steps(connection, *_):
            connection.set_progress_handler(lambda: steps.append(1), 100)

        def work(versions):
            steps.clear()
            run.send(*(patient(name=[{"text": f"v{n}"}]) for n in range(versions)))
            return len(steps)

        early, _, late = work(50), work(500), work(50)
    assert late < 2 * early
