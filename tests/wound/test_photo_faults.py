"""A photo that cannot be fetched or read steps aside."""

import base64
import threading

import pytest

from footwatch_wound.photo.analysis import Analyzer
from tests.fhir import diabetic, media
from tests.parts.photo_host import PhotoHost, allowing, inline, jpeg
from tests.parts.servers import eventually
from tests.parts.stalling import Stalling
from tests.stack import live, stepped

SERVICES = ["gateway", "wound"]
ODD = {"data": base64.b64encode(b"an odd file").decode()}


def photos(stack):
    assessment = stack.services["wound"].store.assessment("ehr|Patient/p1")
    return {photo.resource.partition("/")[2]: photo for photo in assessment.photos.photos}


def letters(stack):
    return stack.services["wound"].dead_letters.count()


@pytest.mark.parametrize("on", ["sqlite", pytest.param("postgresql", marks=pytest.mark.postgres)])
def test_a_photo_whose_url_fails_is_shown_and_retried_after_a_restart(tmp_path, request, on):
    database = {"database_url": request.getfixturevalue("postgres")} if on != "sqlite" else {}
    with PhotoHost("/bad") as host:
        sent = [media({"url": f"{host.url}/{id}"}, id=id) for id in ("bad", "good")]
        with live(tmp_path, allowing(host), SERVICES, **database) as client:
            client.send(*diabetic(), *sent)
            eventually(lambda: photos(client)["good"].status == "read", 20)
            assert "answered 500" in eventually(lambda: photos(client)["bad"].problems[0])
            eventually(lambda: letters(client) == 1)
        host.failing.clear()
        with live(tmp_path, allowing(host), SERVICES, **database) as client:
            eventually(lambda: photos(client)["bad"].status == "read" and letters(client) == 0)


def test_a_failing_photo_that_is_retracted_is_let_go(tmp_path):
    with PhotoHost("/bad") as host, live(tmp_path, allowing(host), SERVICES) as client:
        client.send(*diabetic(), sent := media({"url": f"{host.url}/bad"}))
        eventually(lambda: letters(client) == 1, 20)
        client.send(sent | {"status": "entered-in-error"})
        eventually(lambda: letters(client) == 0)


@pytest.mark.parametrize("stall", ["silence", "headers", "trickled body"])
def test_many_photos_on_a_host_that_stalls_hold_up_no_other(tmp_path, stall):
    with (
        Stalling(stall) as dead,
        PhotoHost() as host,
        live(tmp_path, allowing(dead, host), SERVICES) as client,
    ):
        client.send(*diabetic(), *(media({"url": f"{dead.url}/{n}"}) for n in range(40)))
        client.send(media({"url": f"{host.url}/a"}, id="fetched"), media(inline(), id="inline"))
        eventually(
            lambda: {photos(client)[id].status for id in ("fetched", "inline")} == {"read"}, 20
        )


def test_a_download_that_trickles_is_cut_off_and_shown(tmp_path, monkeypatch):
    monkeypatch.setattr("footwatch_wound.photo.worker.FIRST_FETCH_SECONDS", 0.5)
    with Stalling("trickled body") as dead, stepped(tmp_path, allowing(dead), SERVICES) as stack:
        stack.send(*diabetic(), media({"url": dead.url}, id="slow"))
        assert "too slow" in photos(stack)["slow"].problems[0] and eventually(lambda: dead.hung_up)


@pytest.mark.parametrize("damage", ["missing", "a folder"])
def test_a_photo_whose_blob_is_lost_is_shown_and_read_when_it_is_back(tmp_path, damage):
    with stepped(tmp_path, services=["gateway"]) as stack:
        stack.send(*diabetic(), media(inline(), id="lost"))
    (blob,) = (tmp_path / "blobs").glob("??/*")
    blob.unlink()
    if damage == "a folder":
        blob.mkdir()
    with live(tmp_path, services=SERVICES) as client:
        assert "missing" in eventually(lambda: photos(client)["lost"].problems[0], 20)
        if damage == "a folder":
            blob.rmdir()
        client.context.blobs.put(jpeg())
        eventually(lambda: photos(client)["lost"].status == "read" and letters(client) == 0)


def on_odd_file(monkeypatch, happens):
    analyse = Analyzer.analyse
    monkeypatch.setattr(
        Analyzer, "analyse", lambda self, data: analyse(self, data) if data == jpeg() else happens()
    )


@pytest.mark.parametrize("error", [MemoryError, OSError, KeyError])
def test_a_photo_that_breaks_the_decoder_is_shown(tmp_path, monkeypatch, error):
    def fail():
        raise error

    on_odd_file(monkeypatch, fail)
    with stepped(tmp_path, services=SERVICES) as stack:
        stack.send(*diabetic(), media(ODD, id="odd"), media(inline(), id="good"))
        assert (photos(stack)["good"].status, letters(stack)) == ("read", 1)
        assert "could not read" in photos(stack)["odd"].problems[0]


def test_a_photo_that_kills_the_process_is_given_up_until_it_is_replayed(tmp_path, monkeypatch):
    """A thread that never comes back leaves in the database what a killed process does."""
    died = threading.Semaphore(0)
    on_odd_file(monkeypatch, lambda: (died.release(), threading.Event().wait()))
    with stepped(tmp_path, services=["gateway"]) as stack:
        stack.send(*diabetic(), media(ODD, id="odd"), media(inline(), id="good"))
    for _ in range(3):
        with stepped(tmp_path, services=SERVICES) as stack:
            threading.Thread(target=stack.settle, daemon=True).start()
            assert died.acquire(timeout=30)
    with live(tmp_path, services=SERVICES) as client:
        eventually(lambda: photos(client)["good"].status == "read", 20)
        assert "Take the photo again" in photos(client)["odd"].problems[0] and letters(client) == 1
        monkeypatch.undo()
        client.services["wound"].dead_letters.replay(client.context.bus)
        eventually(lambda: "not a JPEG" in photos(client)["odd"].problems[0])
