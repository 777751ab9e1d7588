"""Photos, reviews, thermograms and what comes from home, over plain HTTP."""

import base64
import html
import io
import re
import time
from datetime import UTC, datetime, timedelta

import pytest
from PIL import Image

from footwatch_care.store.tables import home_links
from footwatch_wound.photo.scenes import draw_scene
from tests.care.forms import Form
from tests.care.test_pages import admit
from tests.care.web import Visitor, today
from tests.fhir import area as charted_area
from tests.fhir import media, ulcer
from tests.parts.servers import eventually
from tests.stack import live
from tests.wound.test_thermograms import LEFT, RIGHT, csv, with_spot

SCENE = draw_scene(3.0, 1)


def saved_as(picture, days_ago=None, **options):
    exif = Image.Exif()
    if days_ago is not None:
        exif.get_ifd(0x8769)[0x9003] = f"{moment(days_ago):%Y:%m:%d %H:%M:%S}"
    exif.update(options.pop("tags", {}))
    picture.save(file := io.BytesIO(), "JPEG", exif=exif, **{"quality": 90} | options)
    return file.getvalue()


def moment(days_ago):
    return datetime.now(UTC) - timedelta(days_ago)


def taken(days_ago):
    return saved_as(Image.open(io.BytesIO(SCENE)), days_ago)


DARK = saved_as(Image.new("RGB", (900, 900), (8, 6, 6)))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with live(tmp_path_factory.mktemp("photos")) as running:
        running.nurse = Visitor(running, "clinician")
        yield running


def photos(client, id):
    return client.patient(id)["photos"]


def alerts(client, id, kind="photo_review"):
    return [alert for alert in client.patient(id)["alerts"] if alert["kind"] == kind]


def hidden(page, name):
    return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', page.text)[1])


def change(client, id, kind, page, action):
    """Withdraws or restores the first entry on the page."""
    entry = {name: hidden(page, name) for name in ("entry.id", "entry.version")}
    return client.nurse.submit(f"/patients/{id}/entries/{kind}/withdrawal", action=action, **entry)


def at_home(client, id):
    admit(client, id, ulcer(20, patient=id))
    link = re.search(r'value="(http[^"]+)"', client.nurse.submit(f"/patients/{id}/home-link").text)
    (patient := Visitor(client)).arrive(link[1])
    return patient, link[1]


def test_a_poor_photo_is_saved_once_keeps_its_wound_and_can_be_moved_and_withdrawn(client):
    admit(client, "poor", *(ulcer(9, f"left {w}", id=w, patient="poor") for w in ("heel", "toe")))
    form = {"of": "Condition/toe", "entry.id": "a" * 32}
    for _ in range(2):
        page = client.nurse.submit("/patients/poor/camera", {"photo": DARK}, **form)
    eventually(lambda: "take the photo again" in client.nurse.get(page.url).text)
    assert "Entered by a clinician" in page.text
    assert [photo["wound"] for photo in photos(client, "poor")] == ["Condition/toe"]

    entry = {"entry.id": hidden(page, "entry.id"), "entry.version": 1}
    client.nurse.submit("/patients/poor/entries/photo", of="Condition/heel", **entry)
    eventually(lambda: [p.get("wound") for p in photos(client, "poor")] == ["Condition/heel"])
    change(client, "poor", "photo", client.nurse.get(page.url), "withdraw")
    eventually(lambda: photos(client, "poor") == [])


@pytest.mark.parametrize(
    ("content", "words"),
    [(b"", "Choose a photo"), (b"not a photo", "not a JPEG"), (taken(400), "camera dates this")],
    ids=["none", "text", "old"],
)
def test_a_refused_photo_keeps_the_choice_of_foot(client, content, words):
    admit(client, "refused")
    page = client.nurse.submit("/patients/refused/camera", {"photo": content}, of="right")
    assert page.status_code == 400 and words in page.text
    assert re.search(r'value="right" required\s+checked', page.text)
    assert photos(client, "refused") == []


def test_a_clinic_photo_has_its_cameras_date_and_an_uncharted_ulcer_is_urgent(client):
    admit(client, "uncharted")
    client.nurse.submit("/patients/uncharted/camera", {"photo": taken(3)}, of="left")
    (alert,) = eventually(lambda: alerts(client, "uncharted"))
    assert (alert["urgency"], alert["foot"]) == ("urgent", "left")
    assert photos(client, "uncharted")[0]["date"] == str(moment(3).date())
    client.send(ulcer(0, patient="uncharted"))
    eventually(lambda: not alerts(client, "uncharted"))


def test_a_review_is_checked_undone_and_never_overwritten_and_an_ehr_photo_is_removed(client):
    def review(visitor=client.nurse, **fields):
        return visitor.submit("/patients/ehr/review?resource=Media/e", **fields)

    def area():
        return client.patient("ehr")["wounds"][0].get("area_cm2")

    photo = media({"data": base64.b64encode(SCENE).decode()}, id="e", patient="ehr")
    admit(client, "ehr", ulcer(9, patient="ehr"), photo)
    measured = eventually(area)
    crossed = "0.1 0.1 0.2 0.2 0.2 0.1 0.1 0.2"
    for fields, words in (
        ({"1.drawn": crossed}, "crosses itself"),
        ({"1.drawn": "a b"}, "could not be read"),
        ({"1.area_cm2": "1e9"}, "one number"),
        ({"1.area_cm2": "1000000000"}, "not possible"),
        ({"1.area_cm2": "30"}, "but it measures"),
        ({"2.wound": "uncharted"}, "outline first"),
        ({"ruler_cm": "5"}, "Tap two marks"),
    ):
        page = review(**fields)
        assert page.status_code == 400 and words in page.text, fields
    assert area() == measured

    page = review(**{"1.wound": "rejected"})
    eventually(lambda: area() is None)
    assert review(**{"1.area_cm2": "2"}).status_code == 409
    change(client, "ehr", "photo-review", page, "withdraw")
    eventually(lambda: area() == measured)
    assert review(**{"1.area_cm2": "2"}).status_code == 200
    eventually(lambda: area() == 2)

    removal = "/patients/ehr/entries/photo-removal?subject=Media/e"
    page = client.nurse.submit(removal, reason="wrong-patient")
    eventually(lambda: area() is None and photos(client, "ehr") == [])
    assert client.nurse.get("/patients/ehr/photo?resource=Media/e").status_code == 404
    entry = {"entry.id": page.url.params["saved"], "entry.version": 1}
    client.nurse.submit("/patients/ehr/entries/photo-removal/withdrawal", **entry)
    eventually(lambda: area() == 2)


def test_a_hot_spot_reaches_the_worklist_and_every_thermogram_stays_reachable(client):
    def add(days_ago, left):
        files = {"left": csv(left).encode(), "right": csv(RIGHT).encode()}
        return client.nurse.submit("/patients/hot/thermogram", files, date=f"{moment(days_ago):%F}")

    def urgencies():
        return [alert["urgency"] for alert in alerts(client, "hot", "hot_spot")]

    admit(client, "hot")
    assert "left sole&#39;s file cannot be used" in add(0, LEFT[:2]).text
    hot = with_spot(LEFT, 4, (32, 140))
    for days_ago, left in ((4, LEFT), (3, LEFT), (1, hot), (1, hot)):
        add(days_ago, left)
    eventually(lambda: urgencies() == ["routine"])
    assert "repeat the thermogram" in client.nurse.get("/?kind=hot_spot").text
    second = add(0, hot)
    eventually(lambda: urgencies() == ["urgent"])
    eventually(lambda: client.nurse.get("/patients/hot").text.count('class="thermal"') == 4)
    change(client, "hot", "thermogram", second, "withdraw")
    eventually(lambda: urgencies() == ["routine"])


def test_sending_again_from_home_does_not_reopen_an_emergency(client):
    patient, link = at_home(client, "again")
    page = patient.submit(link, side="left", flag0="yes")
    assert page.history and "have been sent" in patient.get(page.url).text
    (threat,) = eventually(lambda: alerts(client, "again", "limb_threat"))
    (review,) = eventually(lambda: alerts(client, "again"))
    assert "Call the patient" in review["next_step"]
    closing = {"action": "resolve", "note": "Admitted", "version": threat["version"]}
    assert client.nurse.submit(f"/alerts/{threat['id']}", **closing).status_code == 200

    assert "have been sent" in patient.submit(link, side="left", flag0="yes").text
    assert "have been sent" in patient.submit(link, {"photo": SCENE}, side="left", flag0="yes").text
    eventually(lambda: any(photo["wounds"] for photo in photos(client, "again")))
    assert [len(photos(client, "again")), len(alerts(client, "again"))] == [2, 1]
    assert not alerts(client, "again", "limb_threat")


def test_answers_count_from_now_though_the_photo_is_old(client):
    patient, link = at_home(client, "saved")
    page = patient.submit(link, {"photo": taken(40)}, side="left", flag0="yes")
    assert "Send a new one too" in page.text
    eventually(lambda: alerts(client, "saved", "limb_threat"))
    eventually(lambda: len(photos(client, "saved")) == 2)
    assert photos(client, "saved")[0]["date"] == str(moment(40).date())
    assert [len(alert["evidence"]) for alert in alerts(client, "saved")] == [2]


def test_a_corrected_report_from_home_is_still_from_home(client):
    patient, link = at_home(client, "side")
    entry = patient.submit(link, {"photo": DARK}, side="right", flag4="yes").url.params["sent"]
    fields = {"entry.id": entry, "entry.version": 1, "flags": "new or worse pain"}
    client.nurse.submit("/patients/side/entries/from-home", side="left", **fields)
    eventually(
        lambda: [(a["foot"], a["urgency"]) for a in alerts(client, "side")] == [("left", "urgent")]
    )


def test_a_link_that_has_run_out_takes_answers_that_need_attention_and_no_photo(client):
    def expire(days_ago):
        theirs = home_links.update().where(home_links.c.patient == "ehr|Patient/late")
        with client.services["care"].database.write() as connection:
            connection.execute(theirs.values(expires_at=time.time() - days_ago * 86_400))

    patient, link = at_home(client, "late")
    expire(1)
    assert patient.get(link).status_code == 410
    assert patient.submit(link, {"photo": SCENE}, side="left").status_code == 410
    page = patient.submit(link, {"photo": SCENE}, side="left", flag0="yes").text
    assert "have been sent" in page and "no photo was sent" in page
    eventually(lambda: alerts(client, "late", "limb_threat"))
    assert [photo.get("answers_only") for photo in eventually(lambda: photos(client, "late"))] == [
        True
    ]
    expire(31)
    assert "Nothing was sent" in patient.submit(link, side="left", flag1="yes").text


def test_answers_get_through_while_the_photo_store_is_away(client, monkeypatch):
    def away(_):
        raise OSError

    patient, link = at_home(client, "away")
    monkeypatch.setattr(client.context.blobs, "put", away)
    page = patient.submit(link, {"photo": SCENE}, side="left", flag0="yes").text
    assert "have been sent" in page and "could not be stored" in page
    eventually(lambda: alerts(client, "away", "limb_threat"))
    assert (
        client.nurse.submit("/patients/away/camera", {"photo": DARK}, of="left").status_code == 503
    )


def test_a_wound_on_the_wrong_foot_takes_its_photo_along_but_not_its_amputation(client):
    def enter(kind, **fields):
        return client.nurse.submit(f"/patients/moved/entries/{kind}", date=today(), **fields)

    def state():
        return [(wound["foot"], wound["status"]) for wound in client.patient("moved")["wounds"]]

    admit(client, "moved")
    wound = {"onset": today(), "team": "treating"}
    added = enter("wound", place="left sole.toe_1", **wound).url.params["saved"]
    key = eventually(lambda: client.patient("moved")["wounds"])[0]["id"]
    client.nurse.submit("/patients/moved/camera", {"photo": SCENE}, of=key)
    photo = eventually(lambda: [p for p in photos(client, "moved") if p["wounds"]])[0]["resource"]
    client.nurse.submit(f"/patients/moved/review?resource={photo}", **{"1.wound": key})
    cut = enter("wound-amputated", foot="left", level="toe", toes="1", **{"entry.subject": key})
    eventually(lambda: state() == [("left", "amputated")])
    wound |= {"place": "right sole.toe_1", "entry.id": added, "entry.version": 1}
    assert "Withdraw the amputation" in enter("wound", **wound).text

    cutting = {"entry.id": cut.url.params["saved"], "entry.version": 1}
    enter("wound-amputated/withdrawal", **cutting)
    eventually(lambda: state() == [("left", "open")])
    enter("wound", **wound).raise_for_status()
    eventually(lambda: [p["foot"] for p in photos(client, "moved")] == ["right"])
    eventually(lambda: state() == [("right", "open")])
    page = client.nurse.get(f"/patients/moved/reading?resource={photo}").text
    assert "Review of a photo: right foot" in page and not re.search(r"(?i)left (foot|plan)", page)
    page = enter("wound-amputated/withdrawal", action="restore", **cutting | {"entry.version": 2})
    assert page.status_code == 400 and "This wound is on the right foot" in page.text
    Form(page).send(client.nurse, {"foot": "right"}).raise_for_status()
    eventually(lambda: state() == [("right", "amputated")])


@pytest.mark.parametrize("verdict", ["", "uncharted"])
def test_a_wound_that_is_added_from_a_photo_takes_its_outline(client, verdict):
    def areas():
        return {w["title"]: w.get("area_cm2") for w in client.patient(id)["wounds"]}

    id, nurse = f"tied{verdict}", client.nurse
    admit(client, id, *(ulcer(9, f"left {w}", patient=id) for w in ("heel", "toe")))
    reading = nurse.submit(f"/patients/{id}/camera", {"photo": taken(3)}, of="left").url
    (photo,) = eventually(lambda: [p for p in photos(client, id) if p["wounds"]])
    if verdict:
        nurse.submit(f"/patients/{id}/review?resource={photo['resource']}", **{"1.wound": verdict})
    link = re.search(r'href="([^"]+)">Add a wound to the chart', nurse.get(reading).text)[1]
    form = Form(nurse.get(html.unescape(link)))
    typed = {"onset": today(), "team": "treating"}
    assert "as of the left foot" in form.send(nurse, typed | {"place": "right top.midfoot"}).text
    page = form.send(nurse, typed | {"place": "left top.midfoot"})
    others, size = {"left heel": None, "left toe": None}, photo["wounds"][0]["area_cm2"]
    eventually(lambda: areas() == others | {"left dorsal midfoot": size})
    eventually(lambda: not alerts(client, id))

    form = Form(nurse.get(f"/patients/{id}/entries/wound?entry={page.url.params['saved']}"))
    form.send(nurse, {"place": "right top.midfoot"}).raise_for_status()
    eventually(lambda: areas() == others | {"right dorsal midfoot": size})
    eventually(lambda: photos(client, id)[0]["foot"] == "right")


def test_a_newer_photos_area_stands_beside_the_charted_one(client):
    def card():
        return " ".join(re.sub("<[^>]+>", " ", client.nurse.get("/patients/newer").text).split())

    charted = charted_area(6.6, 10, wound="newer", patient="newer")
    admit(client, "newer", ulcer(30, id="newer", patient="newer"), charted)
    assert "Newer, on" not in eventually(lambda: "6.6 cm² charted" in card() and card())
    client.nurse.submit("/patients/newer/camera", {"photo": SCENE}, of="Condition/newer")
    both = r"6\.6 cm² charted Newer, on \d+ \w+ \d{4} [23]\.\d cm² by photo .*not compared"
    eventually(lambda: re.search(both, card()))
