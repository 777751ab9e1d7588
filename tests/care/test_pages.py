import base64
import csv
import io
import re

import pytest
from PIL import Image

from footwatch_care.web.paging import PAGE_SIZE
from footwatch_wound.photo.scenes import draw_scene
from tests.care.web import Visitor, today
from tests.fhir import ago, area, condition, diabetic, media, observation, screening, ulcer
from tests.parts.servers import eventually
from tests.stack import live
from tests.wound.test_thermograms import LEFT, RIGHT, with_spot
from tests.wound.test_thermograms import csv as as_csv

SCENE = draw_scene(3.0, 1)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with live(tmp_path_factory.mktemp("pages"), {"care": {"patient_phone": "0100 000"}}) as running:
        yield running


@pytest.fixture(scope="module")
def nurse(client):
    return Visitor(client, "clinician")


def admit(client, id, *resources, **person):
    client.send(*diabetic(id, **person), *resources)
    return eventually(lambda: len(client.patient(id)["models"]) == 4 and client.patient(id))


def stay(id, **period):
    about = {"resourceType": "Encounter", "id": f"{id}-stay", "class": {"code": "IMP"}}
    return about | {"subject": {"reference": f"Patient/{id}"}, "period": period}


def test_markup_and_formulas_in_a_name_stay_text(client, nurse):
    name = '=HYPERLINK("x")<script>alert(1)</script>'
    admit(client, "marked", ulcer(1, patient="marked"), name=[{"text": name}])
    for path in (
        "/?q=hyperlink",
        "/lists/meeting?q=<script>",
        "/patients/marked",
        "/patients/marked/camera",
    ):
        page = nurse.get(path).text
        assert "&lt;script&gt;alert(1)" in page and "<script>alert" not in page
    for path in ("/worklist.csv?q=hyperlink", "/lists/everyone.csv?q=hyperlink"):
        (row,) = csv.DictReader(io.StringIO(nurse.get(path).content.decode("utf-8-sig")))
        assert row["name"] == f"'{name}"


def test_the_worklist_puts_emergencies_first_and_pages_searches_and_filters(client, nurse):
    def names(query):
        return re.findall(r'class="name"[^>]*>([^<]+)', nurse.get(f"/?{query}").text)

    for n in range(PAGE_SIZE + 2):
        client.send(*diabetic(f"m{n}", name=[{"family": f"Müller {n}"}]), ulcer(1, patient=f"m{n}"))
    client.send(observation("8310-5", 39.5, "Cel", patient="m7"))
    eventually(lambda: len(names("q=muller&page=2")) == 3)
    assert names("q=muller")[0] == "Müller 7" and names("q=MULLER&urgency=emergency") == [
        "Müller 7"
    ]
    assert (
        names("q=%25") == names("q=muller&kind=hot_spot") == names("q=muller&state=snoozed") == []
    )


def test_each_ready_list_holds_whom_it_should(client, nurse):
    people = {
        "fine": screening("fine"),
        "inside": [stay("inside", start=ago(2)), ulcer(30, patient="inside")],
        "sent-home": [
            stay("sent-home", start=ago(9), end=ago(5)),
            ulcer(8, id="home", patient="sent-home"),
        ],
        "mended": [ulcer(60, patient="mended", status="resolved", abatementDateTime=ago(10))],
    }
    for id, resources in people.items():
        admit(client, id, *resources, name=[{"text": f"listed {id}"}])

    def lists():
        names = (
            "meeting",
            "admitted",
            "admission-check",
            "no-follow-up",
            "healed",
            "never-examined",
            "due-now",
        )
        pages = {name: nurse.get(f"/lists/{name}?q=listed").text for name in names}
        return {name: set(re.findall(r">listed ([\w-]+)<", page)) for name, page in pages.items()}

    assert lists() == {
        "meeting": {"inside", "sent-home"},
        "admitted": {"inside"},
        "admission-check": {"inside"},
        "no-follow-up": {"sent-home"},
        "healed": {"mended"},
        "never-examined": {"inside", "sent-home", "mended"},
        "due-now": {"inside", "sent-home", "mended"},
    }
    booked = {
        "appointment.value": "planned",
        "appointment.date": ago(-7)[:10],
        "appointment.owner": "Podiatry",
    }
    page = nurse.submit("/patients/sent-home/plan", wound="Condition/home", goal="heal", **booked)
    assert "Planned, Podiatry" in page.text and lists()["no-follow-up"] == set()


def test_high_risk_and_never_examined_is_counted_until_the_feet_are_examined(client, nurse):
    def count():
        return int(re.search(r"due now \((\d+)\)</a>", nurse.get("/lists/everyone").text)[1])

    before = count()
    admit(client, "unknown-risk")
    report = admit(client, "dialysed", condition("46177005", 400, patient="dialysed"))
    assert (report["risk"]["nice_group"], report["alerts"], count()) == ("high", [], before + 1)
    assert "End-stage renal disease" in nurse.get("/lists/due-now?q=dialysed").text
    page = nurse.get("/patients/dialysed").text
    assert "<dd>High " in page and "Due now" in page and "on: End-stage renal disease." in page
    admit(client, "dialysed", *screening("dialysed"))
    eventually(lambda: count() == before)


def test_a_limb_threat_shows_as_an_active_foot_problem_on_the_page(client, nurse):
    admit(client, "threatened", condition("372070002", 40, patient="threatened", site="left foot"))
    assert "<dd>Active foot problem " in nurse.get("/patients/threatened").text


def test_an_examination_goes_in_as_fhir_and_an_impossible_value_is_refused(client, nurse):
    assert "iwgdf_category" not in admit(client, "examined")["risk"]
    form = "/patients/examined/entries/examination"
    found = {"date": today()} | {
        f"{s}.{n}": v
        for s in ("left", "right")
        for n, v in (("monofilament", "not_felt"), ("dorsalis_pedis", "present"))
    }
    refused = nurse.submit(form, **found, **{"left.abi": "95"})
    assert refused.status_code == 400 and "That is not possible" in refused.text
    nurse.submit(form, **found, **{"left.abi": "1,1", "left.deformity": "yes"})
    eventually(lambda: client.patient("examined")["risk"]["iwgdf_category"] == 2)


def test_a_clinicians_reading_of_a_photo_outranks_the_models(client, nurse):
    def areas():
        return {w["id"]: w.get("area_cm2") for w in client.patient("two")["wounds"]}

    def review(seen, **outline):
        fields = {f"1.{name}": value for name, value in outline.items()} | {"entry.version": seen}
        assert nurse.submit("/patients/two/review?resource=Media/m", **fields).status_code == 200

    photo = media(
        {"data": base64.b64encode(SCENE).decode()}, id="m", patient="two", site="left foot"
    )
    wounds = [ulcer(20, f"left {part}", id=part, patient="two") for part in ("heel", "toe")]
    admit(client, "two", *wounds, photo)
    eventually(lambda: "any of 2 wounds" in str(client.patient("two")["set_aside"]))
    review(0, wound="Condition/toe")
    eventually(
        lambda: areas() == {"Condition/heel": None, "Condition/toe": pytest.approx(3, rel=0.15)}
    )
    review(1, wound="Condition/heel", area_cm2="2.5")
    client.send(photo)
    eventually(lambda: areas() == {"Condition/heel": 2.5, "Condition/toe": None})
    review(2, wound="rejected")
    eventually(lambda: areas() == {"Condition/heel": None, "Condition/toe": None})
    assert "Reading rejected" in eventually(lambda: nurse.get("/patients/two").text)


def test_a_home_link_only_uploads_and_a_red_flag_gets_through_with_any_photo(client, nurse):
    def reviews():
        alerts = client.patient("home")["alerts"]
        return sorted(a["urgency"] for a in alerts if a["kind"] == "photo_review")

    admit(
        client,
        "home",
        ulcer(20, patient="home"),
        area(3, 1, patient="home"),
        name=[{"text": "Marked"}],
    )
    link = re.search(r'value="(http[^"]+)"', nurse.submit("/patients/home/home-link").text)[1]
    at_home = Visitor(client)
    page = at_home.arrive(link).text
    assert "0100 000" in page and "Nobody watches this page live" in page and "Marked" not in page
    assert at_home.get("/patients/home").status_code == 401

    assert "Photo sent" in at_home.submit(link, {"photo": SCENE}, side="left").text
    eventually(lambda: reviews() == ["routine"])
    Image.new("RGB", (900, 900), (8, 6, 6)).save(dark := io.BytesIO(), "JPEG")
    assert "too dark" in at_home.submit(link, {"photo": dark.getvalue()}, side="left").text
    assert "Call <a" in at_home.submit(link, side="left", flag0="yes").text
    eventually(lambda: reviews() == ["urgent"])

    shown = re.search(r'name="replace" value="([^"]+)"', nurse.get("/patients/home/home-link").text)
    nurse.submit("/patients/home/home-link", replace=shown[1])
    assert at_home.get(link).status_code == 410


def test_the_page_shows_reasons_and_what_ifs_and_does_without_a_service_that_is_down(
    client, nurse, monkeypatch
):
    admit(client, "asked", observation("2160-0", 1.0, "mg/dL", patient="asked"))
    page = nurse.get("/patients/asked").text
    name = re.search(r'<input name="(if\.\w+)"[^>]*placeholder="\d', page)[1]
    assert "Reasons" in page and "→" not in page
    assert "banner bad" in nurse.get(f"/patients/asked?{name}=99999").text
    assert (
        'class="changed' in nurse.get("/patients/asked?if.age=80&if.hba1c=12&if.creatinine=3").text
    )
    monkeypatch.delitem(client.context.peers.addresses, "survival")
    page = nurse.get("/patients/asked").text
    assert "survival service is not answering" in page and "Chance of death" in page


def test_views_and_actions_are_audited_and_counted_on_the_clinic_page(client, nurse):
    admit(client, "audited", ulcer(1, patient="audited"))
    (alert,) = client.patient("audited")["alerts"]
    nurse.submit(
        f"/alerts/{alert['id']}", action="dismiss", reason="Wrong alert", back="//elsewhere"
    )
    nurse.get("/patients/audited")
    log = Visitor(client, "auditor").get("/audit?q=audited").text
    assert re.findall(r"<td>a clinician</td><td>([\w-]+)", log) == ["view", "dismiss"]
    assert re.search(r"New ulcer</th>[^/]*(/td[^/]*){3}>1</td></tr>", nurse.get("/clinic").text)


def test_the_clinic_page_counts_screening_and_healing(tmp_path):
    with live(tmp_path) as client:
        healed = {"status": "resolved", "abatementDateTime": ago(60)}
        admit(client, "a", ulcer(100, patient="a", **healed))
        admit(client, "b", *screening("b", 9))
        admit(client, "c", *screening("c", 500))
        admit(client, "d", ulcer(100, patient="d"), deceasedBoolean=True)
        page = Visitor(client, "viewer").get("/clinic").text
    assert "1 of 3 living patients" in page and "1 of 1 ulcer episodes" in page
    assert "The outcome of 1 more is unknown" in page


def test_a_quiet_feed_gets_a_banner(tmp_path):
    with live(tmp_path, {"care": {"quiet_feed_hours": 1e-6}}, ["gateway", "care"]) as client:
        client.send(*diabetic())
        assert "Nothing has come from &#39;ehr&#39;" in Visitor(client, "viewer").get("/").text


def test_a_thermogram_gives_a_map_on_the_patients_page_and_no_wound(client, nurse):
    admit(client, "warm", ulcer(20, patient="warm"))
    path, right = "/patients/warm/thermogram", as_csv(RIGHT).encode()
    assert nurse.submit(path, {"left": b"a,b", "right": right}).status_code == 400
    nurse.submit(path, {"left": as_csv(with_spot(LEFT, 4, (32, 140))).encode(), "right": right})
    (drawn,) = eventually(lambda: [p for p in client.patient("warm")["photos"] if "model" in p])
    assert drawn["wounds"] == [] and "Hot spot: left" in nurse.get("/patients/warm").text
    assert (
        nurse.get(f"/patients/warm/photo?resource={drawn['resource']}").content[:2] == b"\xff\xd8"
    )
