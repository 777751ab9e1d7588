"""A clinic visit in Chromium, with each service in its own process, on Kafka and PostgreSQL."""

import pytest

from footwatch_wound.photo.scenes import draw_scene
from tests.care.browser import DESK, PHONE, People, check_page, expect, press
from tests.fhir import ago, diabetic
from tests.parts.servers import eventually
from tests.stack import settings_for

pytestmark = [pytest.mark.browser, pytest.mark.kafka, pytest.mark.postgres]
PAGE = "/patients/visitor"


def test_two_people_see_a_patient_and_it_all_outlasts_a_kill(six, browser):
    six.client.send(*diabetic("visitor", name=[{"text": "Ada Reed"}]))
    eventually(lambda: six.client.patient("visitor"), 120)
    people = People(browser, settings_for(six.folder, port=six.ports["care"]))
    nurse, podiatrist = people.person("Nia", PHONE, PAGE), people.person("Paul", DESK, PAGE)
    wound, threat = podiatrist.locator("article.wound"), podiatrist.locator(".alert.emergency")

    press(nurse, "Add a wound", "link")
    nurse.get_by_role("radio", name="Left plantar heel").click()
    nurse.get_by_label("Began on").fill(ago(10)[:10])
    nurse.get_by_label("already treating").check()
    nurse.get_by_label("Length").fill("2")
    nurse.get_by_label("Width").fill("1.5")
    check_page(nurse)
    press(nurse, "Save")
    expect(wound).to_contain_text("2 × 1.5 cm")

    press(nurse, "Add a photo", "link")
    nurse.get_by_role("radio", name="heel wound").check()
    photo = {"name": "foot.jpg", "mimeType": "image/jpeg", "buffer": draw_scene(3.0, 1)}
    nurse.get_by_label("Photo", exact=True).set_input_files(photo)
    press(nurse, "Send photo")
    expect(wound.locator(".photos img")).to_be_attached()

    press(podiatrist, "Examine the feet", "link")
    podiatrist.get_by_label("Toe pressure").last.fill("25")
    press(podiatrist, "Save")
    expect(threat).to_contain_text("25 mmHg")
    nurse.goto(PAGE)
    press(nurse, "Correct Foot examination", "link")
    press(podiatrist, "Correct Foot examination", "link")
    podiatrist.get_by_label("Toe pressure").last.fill("22")
    press(podiatrist, "Save correction")
    nurse.get_by_label("Toe pressure").last.fill("85")
    press(nurse, "Save correction")
    expect(nurse.get_by_role("alert")).to_contain_text("Corrected by Paul")
    check_page(nurse)
    press(nurse, "Keep theirs", "link")

    press(nurse, "Referral", "link", nurse.locator(".head"))
    press(nurse, "Write the referral", "link")
    nurse.get_by_label("Emergency").check()
    nurse.get_by_label("Why you are referring").fill("Ischaemic heel ulcer.")
    nurse.get_by_label("How to reach you").fill("Bleep 4711")
    for name in six.ports:
        six.kill(name)
    expect(podiatrist.get_by_text("This page has stopped updating")).to_be_visible()
    six.start(*six.ports)

    press(nurse, "Save")
    for text in ("Ada Reed", "Ischaemic heel ulcer.", "22 mmHg", "Left plantar heel"):
        expect(nurse.locator(".sheet")).to_contain_text(text)
    check_page(nurse)
    entries = podiatrist.get_by_role("region", name="Entered here")
    for text in ("Bleep 4711", "Corrected by Paul", "Length: 2 cm"):
        expect(entries).to_contain_text(text)
    expect(threat).to_contain_text("22 mmHg")
    check_page(podiatrist)

    press(podiatrist, "Withdraw Foot examination")
    eventually(lambda: six.client.alerts("limb_threat") == [], 120)
    nurse.goto("/clinic/ulcers")
    expect(nurse.get_by_role("status")).to_contain_text("1 ulcer episode")
    assert people.faults == []
