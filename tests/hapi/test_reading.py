"""Subscriptions, histories, catch-up and replaced Binaries, against HAPI itself."""

import base64
from functools import partial

import httpx2
import pytest

from footwatch_cli.wiring import builder
from footwatch_gateway.archive.tables import envelope
from footwatch_gateway.ehr.searches import history_url
from footwatch_wound.photo.scenes import draw_scene
from tests.fhir import condition, diabetic, media, observation, patient
from tests.gateway.conftest import short_waits  # noqa: F401
from tests.gateway.documents import binary, note
from tests.gateway.running import gateway
from tests.hapi.reading import name_of, new_id, save, verdicts
from tests.parts.servers import eventually

pytestmark = pytest.mark.java


def site(hapi, *types, **fhir):
    return {"sources": {"ehr": {"fhir": {"url": hapi, "vendor": "hapi", "types": types, **fhir}}}}


def hba1c(patient, name, value=8):
    return observation("4548-4", value, "%", id=f"{patient}-{name}", patient=patient)


@pytest.fixture(autouse=True)
def short_overlap(monkeypatch):
    """The server is shared, and a catch-up would read the last two minutes of other tests."""
    monkeypatch.setattr("footwatch_gateway.ehr.searches.OVERLAP_SECONDS", 3)


@pytest.fixture
def subscriptions(hapi):
    """Gives those of one gateway, and deletes them afterwards."""
    seen = set()

    def of(served):
        query, fresh = {"url": f"{served.url}/fhir"}, {"Cache-Control": "no-cache"}
        page = httpx2.get(f"{hapi}/Subscription", params=query, headers=fresh, timeout=60).json()
        found = [entry["resource"] for entry in page.get("entry", [])]
        seen.update(map(name_of, found))
        return found

    yield of
    for name in seen:
        httpx2.delete(f"{hapi}/{name}", timeout=60)


def test_subscriptions_a_history_and_an_outage(tmp_path, hapi, subscriptions, monkeypatch):
    id, other = new_id(), new_id()
    past = [*diabetic(id), hba1c(id, "amended"), hba1c(id, "deleted"), hba1c(id, "pushed")]
    settings = site(hapi, "Patient", "Condition", "Observation", catch_up_minutes=0)
    with gateway(tmp_path, settings) as served:
        # After the first catch-up and before the Subscriptions, so only a history can find these.
        eventually(served.idle)
        save(hapi, *past, patient(other), hba1c(other, "past"))
        monkeypatch.setenv("FOOTWATCH_PUBLIC_URL", served.url)
        assert served.command("subscribe").stdout.count("created") == 3
        eventually(lambda: {each["status"] for each in subscriptions(served)} == {"active"})
        eventually(lambda: save(hapi, hba1c(id, new_id())) or served.held(f"Patient/{id}"), pause=1)
        eventually(lambda: all(served.held(name_of(each)) for each in past))
        save(hapi, hba1c(other, "normal", 5))
        httpx2.delete(f"{hapi}/Observation/{id}-pushed").raise_for_status()
        eventually(lambda: not served.held(f"Observation/{id}-pushed"))
        eventually(lambda: served.held(f"Patient/{other}"))
        assert not served.held(f"Observation/{other}-past")
        save(hapi, condition("E11.9", 0, id=other, patient=other))
        eventually(lambda: served.held(f"Observation/{other}-past"))

        run = served.command("doctor", "--source", "ehr", "--patient", id, "--write")
        assert run.exit_code == 0 and verdicts(run, "ok")["Subscriptions"] == "3 are active"
        assert verdicts(run, "ok")["write Task"] == "accepted, and deleted again"
        save(hapi, *(each | {"status": "off"} for each in subscriptions(served)))
        run = served.command("doctor", "gateway")
        assert "run `footwatch subscribe` again" in verdicts(run, "FAILED")["Subscriptions"]
        assert served.command("subscribe").stdout.count("renewed") == 3
        save(hapi, *(each | {"status": "off"} for each in subscriptions(served)))

    save(hapi, hba1c(id, "amended", 9), *(hba1c(id, f"missed{n}") for n in range(3)))
    httpx2.delete(f"{hapi}/Observation/{id}-deleted").raise_for_status()
    monkeypatch.setattr(
        "footwatch_gateway.ehr.fetch_worker.history_url", partial(history_url, count=2)
    )
    with gateway(tmp_path, settings) as served:
        eventually(lambda: served.held(f"Observation/{id}-amended")["valueQuantity"]["value"] == 9)
        assert all(served.held(f"Observation/{id}-missed{n}") for n in range(3))
        assert not served.held(f"Observation/{id}-deleted")


def test_a_replaced_note_and_a_replaced_photo_are_read_again(tmp_path, hapi):
    id = new_id()

    def content(text, radius):
        return binary(f"{id}-n", text), binary(f"{id}-p", draw_scene(radius, 1), "image/jpeg")

    def statements():
        return envelope(
            served.service.archive.newest("ehr", f"DocumentReference/{id}")
        ).linked.statements

    def analysed():
        rows = (row for row in served.rows() if row.subject == f"Patient/{id}")
        return [row.resource for row in rows if row.origin.endswith("derived")]

    settings = site(hapi, "DocumentReference", "Media", history=False)
    with gateway(tmp_path, settings, [builder("wound")]) as served:
        wound = served.others[0].store
        photo = media({"url": f"Binary/{id}-p"}, id=id, patient=id, site="left heel")
        letter = note({"url": f"Binary/{id}-n"}, id=id, patient=id)
        served.post(diabetic(id))
        save(hapi, patient(id), *content("Ulcer of the left heel.", 2.0), photo, letter)
        served.post(b"")
        analysis = eventually(analysed)[0]
        blob = eventually(lambda: wound.fact("ehr", analysis).blob)
        assert "gangrene" not in str(eventually(statements))

        replaced = content("Wet gangrene of the left great toe.", 3.0)
        save(hapi, *replaced, binary(f"{id}-unused"))
        served.post(b"")
        eventually(lambda: "gangrene" in str(statements()))
        eventually(lambda: wound.fact("ehr", analysis).blob not in (blob, None, ""))
        shown = served.context.blobs.get(wound.fact("ehr", analysis).blob)
        assert shown == base64.b64decode(replaced[1]["data"])
        assert not served.held(f"Binary/{id}-unused")
