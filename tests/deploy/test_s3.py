"""Photos and notes on a real S3 server, from their arrival to their erasure."""

import hashlib
import os
import select
import socket
import socketserver
import time
import uuid
from contextlib import closing

import pytest

from footwatch.store.blobs import BlobStore, MissingBlob
from footwatch_cli.operations.stores import Stores
from footwatch_gateway.archive.tables import archive
from tests import fhir
from tests.care.web import Visitor
from tests.gateway import documents
from tests.operations.conftest import footwatch
from tests.operations.people import MARKS, marked, photo, story, traces_of
from tests.parts.s3_server import BUCKET, LocalS3
from tests.parts.servers import eventually
from tests.stack import Listening, live, settings_for

__all__ = ["footwatch"]
pytestmark = pytest.mark.deploy
SCAN = documents.pdf(MARKS["name"], documents.GANGRENE)


class Relay(Listening):
    """Passes connections on to a loopback port, and drops them all while it is `cut`."""

    def __init__(self, port):
        self.cut, relay = False, self

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                with socket.create_connection(("127.0.0.1", port)) as far:
                    other = {far: self.request, self.request: far}
                    while (end := select.select(other, [], [])[0][0]) and not relay.cut:
                        if not (data := end.recv(65_536)):
                            return
                        other[end].sendall(data)

        super().__init__(Handler)


@pytest.fixture(scope="module")
def server():
    with LocalS3() as running:
        yield running


@pytest.fixture
def aim(server, monkeypatch):
    """Aims new clients at the server, with these variables changed."""
    from s3fs import S3FileSystem

    def aim(**changes):
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        for name, value in (server.environment() | changes).items():
            monkeypatch.setenv(name, value)
        S3FileSystem.clear_instance_cache()

    aim()
    yield aim
    S3FileSystem.clear_instance_cache()


@pytest.fixture
def blobs(aim):
    return f"s3://{BUCKET}/{uuid.uuid4().hex}"


def holds(blobs, content):
    return BlobStore(blobs).has(f"urn:footwatch:blob:{hashlib.sha256(content).hexdigest()}")


def shows_photo(client, id):
    with closing(Visitor(client, "viewer")) as visitor:
        shown = visitor.get(f"/patients/{id}/photo", params={"resource": f"Media/{id}-photo"})
    return shown.content.startswith(b"\xff\xd8")


def test_files_are_shown_backed_up_erased_restored_and_let_go(blobs, tmp_path, footwatch):
    site, backup, new = tmp_path / "site", tmp_path / "backup", tmp_path / "new"
    scan = documents.note(documents.inline(SCAN, "application/pdf"), patient=MARKS["id"])
    letter = documents.pdf("Seen today, and well.")
    old = documents.note(documents.inline(letter, "application/pdf"), id="n2", patient="gone")
    with live(site, blobs=blobs) as client:
        client.send(*marked(), scan, *story("other"), *fhir.diabetic("gone"), old)
        for id in (MARKS["id"], "other"):
            eventually(lambda id=id: shows_photo(client, id))
        eventually(lambda: documents.GANGRENE[:-1] in str(client.patient(MARKS["id"])))
        footwatch("doctor", data=site, blobs=blobs)
        footwatch("backup", backup, data=site, blobs=blobs)
    assert all(holds(blobs, content) for content in (photo(MARKS["id"]), SCAN, letter))
    assert not (site / "blobs").exists()

    footwatch("erase", MARKS["id"], "--yes", data=site, blobs=blobs)
    # The backup holds them, and the old store's list of erasures keeps them out of the new one.
    elsewhere = f"{blobs}-restored"
    footwatch("restore", backup, data=new, blobs=elsewhere)
    for folder, store in ((site, blobs), (new, elsewhere)):
        assert not traces_of(settings_for(folder, blobs=store))
        assert not holds(store, SCAN) and holds(store, letter)
    with live(new, blobs=elsewhere) as client:
        eventually(lambda: shows_photo(client, "other"))

    with Stores(settings_for(new)) as stores, stores.gateway.database.write() as connection:
        connection.execute(archive.update().values(received_at=time.time() - 4 * 366 * 86_400))
    footwatch("retention", "--years", 3, "--yes", data=new, blobs=elsewhere)
    assert not holds(elsewhere, letter) and holds(elsewhere, photo("other"))


def test_an_outage_loses_no_photo_and_holds_up_no_emergency(
    aim, server, blobs, tmp_path, monkeypatch
):
    *emergency, picture = story("p1")
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    with Relay(server.port) as relay:
        aim(AWS_ENDPOINT_URL=relay.url, AWS_MAX_ATTEMPTS="1")
        with live(tmp_path, blobs=blobs) as client:
            relay.cut = True
            assert client.ehr.post("/fhir", json=picture).status_code == 503
            client.send(*emergency)
            eventually(lambda: client.alerts("limb_threat"))
            relay.cut = False
            client.send(picture)
            eventually(lambda: shows_photo(client, "p1"))


def test_an_empty_store_is_not_taken_for_one_that_is_away(blobs):
    never_stored = f"urn:footwatch:blob:{'0' * 64}"
    with pytest.raises(MissingBlob):
        BlobStore(blobs).get(never_stored)
    with pytest.raises(OSError):
        BlobStore("s3://misspelt/photos").get(never_stored)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "signature"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "Unable to locate credentials"),
    ],
)
def test_wrong_credentials_get_a_message(aim, blobs, changes, message, tmp_path, footwatch):
    footwatch("migrate", data=tmp_path, blobs=blobs)
    aim(**changes)
    assert message in footwatch("doctor", "wound", data=tmp_path, blobs=blobs, exits=1)
    assert message in footwatch("erase", "--again", data=tmp_path, blobs=blobs, exits=2)
