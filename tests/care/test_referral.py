"""The referral, as a surgeon gets it on paper."""

import re
from contextlib import closing
from datetime import date

import pypdfium2
import pytest

from tests.care.browser import Ward, both_sizes, check_page, press
from tests.care.web import Visitor
from tests.fhir import ago, area, condition, diabetic, observation, procedure, ulcer
from tests.parts.servers import eventually
from tests.stack import live, stepped

pytestmark = pytest.mark.browser
NAME = "Åse O'Brien <b>"


def day(days):
    then = date.fromisoformat(ago(days)[:10])
    return f"{then.day} {then:%b %Y}"


def drug(id, name, days, status="active"):
    return {
        "resourceType": "MedicationRequest",
        "id": f"{id}-{name.split()[0]}-{days}",
        "subject": {"reference": f"Patient/{id}"},
        "status": status,
        "intent": "order",
        "authoredOn": ago(days),
        "medicationCodeableConcept": {"text": name},
    }


def threatened_limb(id):
    own, wound = {"patient": id}, {"patient": id, "wound": f"{id}-w"}
    left, right = own | {"site": "left foot"}, own | {"site": "right foot"}
    number = {"value": f"MRN-{id}", "type": {"coding": [{"code": "MR"}]}}
    return [
        *diabetic(id, name=[{"text": NAME}], identifier=[number]),
        ulcer(40, id=f"{id}-w", **own),
        area(3.2, 2, **wound),
        observation("39127-6", 0.6, "cm", 2, **wound),
        observation("39114-4", "tendon", None, 2, **wound),
        observation("infection_grade", 2, None, 2, **left),
        *(observation("pedal_pulse", "absent", None, 1, **left) for _ in range(2)),
        *(observation("pedal_pulse", felt, None, 1, **right) for felt in ("present", "absent")),
        observation("abi", 0.8, None, 90, **left),
        observation("abi", 0.35, None, 1, **left),
        observation("abi", 0.5, None, 100, **right),
        observation("toe_pressure", 22, "mm[Hg]", 1, **left),
        observation("monofilament", "not felt", None, 500, **left),
        observation("2160-0", 168, "umol/L", 200, **own),
        observation("4548-4", 9.1, "%", 20, **own),
        observation("1988-5", 84, "mg/L", 1, **own),
        observation("8310-5", 37.2, "Cel", 0, **own),
        procedure("112828007", 60, site="right leg", **own),
        procedure("371186005", 700, site="right great toe", **own),
        *(condition(code, 900, **own) for code in ("I50.9", "I48.91", "N18.4", "F32.9")),
        *(drug(id, name, 30) for name in ("Apixaban 5 mg", "Clopidogrel 75 mg", "Atorvastatin")),
        *(drug(id, name, 30) for name in ("Metformin 1 g", "Jardiance 10 mg", "Insulin glargine")),
        drug(id, "Metformin 1 g", 3, "stopped"),
        drug(id, "Co-amoxiclav 625 mg", 5),
        drug(id, "Doxycycline", 120),
        drug(id, "Warfarin 3 mg", 400, "stopped"),
    ]


def printed(page):
    """The text of each sheet."""
    with closing(pypdfium2.PdfDocument(page.pdf(format="A4"))) as pdf:
        return [" ".join(sheet.get_textpage().get_text_bounded().split()) for sheet in pdf]


def admit(client, id):
    client.send(*threatened_limb(id))
    eventually(lambda: len((client.patient(id) or {}).get("models", ())) == 4)
    return eventually(
        lambda: [a for a in client.patient(id)["alerts"] if a["kind"] == "limb_threat"]
    )


@pytest.fixture(scope="module")
def shared_ward(browser, tmp_path_factory):
    site = {"care": {"referral_contact": "Foot clinic, 01632 960123"}}
    with closing(Ward(browser, tmp_path_factory.mktemp("ward"), site)) as running:
        yield running


@both_sizes
def test_a_referral_is_written_and_printed(ward, width):
    id = f"at{width}"
    (alert,) = admit(ward.client, id)
    page = ward.person("Pat Okafor", width, f"/patients/{id}")
    with closing(Visitor(ward.client, "clinician")) as colleague:
        done = {"action": "resolve", "note": "Referred to vascular by phone"}
        colleague.submit(f"/alerts/{alert['id']}", **done).raise_for_status()
    press(page, "Referral", "link")
    press(page, "Write the referral", "link")
    page.get_by_label("Emergency").check()
    page.get_by_label("Why you are referring").fill("Rest pain, ?gangrene.\nPlease see <today>.")
    page.get_by_label("How to reach you").fill("Bleep 4711")
    press(page, "Save")
    check_page(page)
    if width == 1280:
        ward.restart()
        page.reload()

    sheets = printed(page)
    assert len(sheets) == 2
    for number, sheet in enumerate(sheets, 1):
        assert f"{NAME} Record MRN-{id} Born" in sheet and f"Page {number} of 2" in sheet
    for line in (
        "Foot referral to Vascular surgery",
        "Emergency: see today Rest pain, ?gangrene. Please see <today>. Referred by Pat Okafor",
        "Contact: Bleep 4711; Foot clinic, 01632 960123",
        "Allergies: Not known. Footwatch holds no allergy list",
        "Limb threat, left foot",
        "Resolved by a clinician",
        "Referred to vascular by phone",
    ):
        assert line in sheets[0]
    text = " ".join(sheets)
    for line in (
        "Test Right foot Left foot",
        f"Foot pulses Present (1 of 2) Absent (1 of 2) {day(1)} Absent (2 of 2) {day(1)}",
        f"Ankle-brachial index 0.5 {day(100)}, from before a revascularisation 0.35 {day(1)}",
        "Toe-brachial index Not recorded Not recorded",
        f"Toe pressure Not recorded 22 mmHg {day(1)}",
        f"Sensation (monofilament) Not recorded Not felt {day(500)}, old",
        f"Left heel Began {day(40)}",
        f"Area 3.2 cm² {day(2)} Depth 0.6 cm {day(2)} Deepest tissue Tendon",
        "WIfI wound 3 WIfI ischaemia 3 WIfI infection 2 WIfI stage 4",
        f"Temperature 37.2 °C {day(0)} Heart rate Not recorded",
        f"Creatinine 1.9 mg/dL (168 µmol/L) {day(200)}, old eGFR Not recorded",
        f"9.1 % (76 mmol/mol) {day(20)} CRP 84 mg/L",
        f"Amputation: right great toe {day(700)} Revascularisation: right leg {day(60)}",
        "This is not a full drug list",
        "Anticoagulant: Apixaban 5 mg active",
        "Antiplatelet: Clopidogrel 75 mg active",
        "Antibiotic: Co-amoxiclav 625 mg active",
        "Insulin: Insulin glargine active",
        "SGLT2 inhibitor: Jardiance 10 mg active",
        f"Metformin 1 g active on a record of {day(30)}; given, finished or stopped on a later",
        f"Doxycycline active on a record of {day(120)}, old",
        "This is not a full history",
        *("Type 2 diabetes", "Chronic kidney disease", "Heart failure", "Atrial fibrillation"),
    ):
        assert line in text
    assert not re.search("death|Warfarin|Sign out|Write a new", text, re.IGNORECASE)
    # The referrer's own words are no news to the team.
    assert ward.client.api.get(f"/api/alerts/{alert['id']}").json()["state"] == "resolved"


def test_a_long_referral_names_the_patient_on_every_sheet(ward):
    admit(ward.client, "long")
    ward.client.send(*(drug("long", f"Insulin{n} insulin", n) for n in range(45)))
    page = ward.person("Pat Okafor", path="/patients/long/referral")
    eventually(lambda: page.reload() and "Insulin44" in page.content())
    sheets = printed(page)
    assert len(sheets) > 2 and all(f"{NAME} Record MRN-long" in sheet for sheet in sheets)
    assert "No referrer has given a reason or an urgency" in sheets[0]


def test_a_referral_says_on_paper_that_the_survival_service_is_down(ward, monkeypatch):
    admit(ward.client, "down")
    monkeypatch.delitem(ward.client.context.peers.addresses, "survival")
    text = " ".join(printed(ward.person("Pat Okafor", path="/patients/down/referral")))
    assert "This referral is incomplete" in text and "Limb threat" in text
    assert not re.search("Not recorded|None is on|No open wound", text)


def test_an_old_or_withdrawn_referral_is_not_printed_as_todays(ward, monkeypatch):
    admit(ward.client, "old")
    path, entry = "/patients/old/entries/referral", {"entry.id": "a" * 32}
    with closing(Visitor(ward.client, "clinician")) as nurse:
        words = {"urgency": "routine", "to": "Vascular", "reason": "Slow to heal", "contact": "1"}
        assert "Slow to heal" in nurse.submit(path, **entry, **words).text
        manager = ward.client.services["care"].manager
        later = manager.clock() + 15 * 86_400
        with monkeypatch.context() as patch:
            patch.setattr(manager, "clock", lambda: later)
            page = nurse.get("/patients/old/referral").text
        assert "Slow to heal" not in page and "too old to print" in page
        nurse.submit(f"{path}/withdrawal", **entry, **{"entry.version": "1"}).raise_for_status()
        assert "Slow to heal" not in nurse.get("/patients/old/referral").text


def test_a_site_may_print_the_chance_of_death_and_a_result_with_no_side_is_neither_foots(tmp_path):
    with stepped(tmp_path) as stack:
        stack.send(*diabetic(), observation("77194-9", 0.62, None, 3))
    with live(tmp_path, {"care": {"show_mortality": True}}, ["survival", "care"]) as client:
        page = Visitor(client, "viewer").get("/patients/p1/referral").text
    text = " ".join(re.sub("<[^>]+>", " ", page).split())
    assert "Chance of death" in text and "Write the referral" not in text
    assert "Left foot Side not recorded" in text
    assert "Ankle-brachial index Not recorded Not recorded 0.62" in text


def test_a_pulse_is_printed_with_its_artery(ward):
    def pulse(name, felt):
        named = {"code": {"text": name}}
        return observation("x", felt, patient="pulses", site="left foot") | named

    ward.client.send(*diabetic("pulses"), pulse("DP pulse", "absent"), pulse("PT pulse", "2+"))
    eventually(lambda: ward.client.patient("pulses"))
    page = ward.person("Pat Okafor", path="/patients/pulses/entries/examination")
    right = page.get_by_role("group", name="Right foot")
    right.get_by_role("radiogroup", name="Posterior tibial").get_by_label("Absent").check()
    right.get_by_label("Ankle pressure").fill("85")
    press(page, "Save")

    def sheet():
        page.goto("/patients/pulses/referral")
        return "Ankle pressure 85 mmHg" in (text := printed(page)[0]) and text

    pulses = f"Posterior tibial: absent {day(0)} Dorsalis pedis: absent Posterior tibial: present"
    assert pulses in eventually(sheet)


@both_sizes
def test_an_auditor_picks_a_period_and_exports_it(ward, width):
    admit(ward.client, f"audit{width}")
    page = ward.person("Governance", width, "/clinic", ["auditor"])
    press(page, "Ulcer audit", "link")
    page.get_by_label("To", exact=True).fill(ago(0)[:10])
    press(page, "Show")
    check_page(page)
    count = int(page.get_by_role("status").inner_text().split()[0])
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert len(download.value.path().read_text().splitlines()) == count + 1 > 1
