"""Taking, correcting and comparing photos in Chromium, in clinic and from home."""

import base64
import io
import re
from contextlib import closing

import cv2
import numpy as np
import pytest
from PIL import Image

from footwatch_wound.photo.drawing import jpeg
from tests.care.browser import PHONE, both_sizes, check_page, press
from tests.care.test_pages import admit
from tests.care.test_photo_entries import DARK, SCENE, alerts, moment, photos, saved_as, taken
from tests.care.web import Visitor, today
from tests.fhir import media, ulcer
from tests.parts.servers import eventually
from tests.wound.test_reviewing import RULER, SQUARE, shares, without_card
from tests.wound.test_thermograms import LEFT, RIGHT, csv, with_spot

pytestmark = pytest.mark.browser


def choose(page, label, content, kind="image/jpeg"):
    file = {"name": "chosen", "mimeType": kind, "buffer": content}
    page.get_by_label(label, exact=True).set_input_files(file)


def add_photo(page, id, content, of="Left heel wound"):
    page.goto(f"/patients/{id}")
    press(page, "Add a photo", "link")
    page.get_by_role("radio", name=of).check()
    choose(page, "Photo", content)
    press(page, "Send photo")


def tap(page, tool, points):
    page.get_by_label("Tap the photo to").select_option(label=tool)
    canvas = page.locator("[data-taps]")
    canvas.locator("img").evaluate("picture => picture.decode()")
    box = canvas.bounding_box()
    for x, y in np.reshape(points, (-1, 2)):
        canvas.click(position={"x": x * box["width"], "y": y * box["height"]})


@both_sizes
def test_two_people_measure_a_photo_with_a_ruler_and_compare_it(ward, width):
    from playwright.sync_api import expect

    def areas():
        wounds = ward.client.patient(id)["wounds"]
        return {wound["site"]: wound.get("area_cm2") for wound in wounds}

    id = f"ruled{width}"
    admit(ward.client, id, *(ulcer(20, f"left {w}", patient=id) for w in ("heel", "toe")))
    nurse = ward.person("Nurse Abara", width)
    add_photo(nurse, id, saved_as(Image.open(io.BytesIO(SCENE)), days_ago=7))
    expect(nurse.locator(".measures")).to_contain_text(re.compile(r"\d × .*% granulation", re.S))
    add_photo(nurse, id, jpeg(without_card()))
    expect(nurse.locator(".measures")).to_contain_text("No size")
    check_page(nurse)
    press(nurse, "Set the scale", "link")
    podiatrist = ward.person("Dr Wu", width, nurse.url)

    nurse.locator("[data-taps] img").evaluate("picture => picture.decode()")
    assert nurse.locator(".viewport").evaluate("view => view.scrollHeight <= view.clientHeight")
    picture, taps = (nurse.locator(f"[data-taps] {part}").bounding_box() for part in ("img", "svg"))
    assert picture == pytest.approx(taps, abs=0.5)
    nurse.get_by_role("button", name="Zoom").click()
    tap(nurse, "Mark two points on a ruler", RULER)
    nurse.get_by_label("Distance between the marks").fill("5")
    tap(nurse, "Draw a wound that was missed", shares([SQUARE[n] for n in (0, 2, 1, 3)]))
    nurse.get_by_role("group", name="Outline 2").get_by_label("Which wound").select_option(
        label=nurse.locator("option", has_text="Left toe").first.inner_text()
    )
    press(nurse, "Save correction")
    expect(nurse.get_by_role("group", name="Outline 2")).to_contain_text("crosses itself")
    check_page(nurse)
    nurse.get_by_role("button", name="Clear").click()
    tap(nurse, "Draw a wound that was missed", shares(SQUARE))
    press(nurse, "Save correction")
    measured = pytest.approx({"left heel": 3, "left toe": 4}, rel=0.15)
    eventually(lambda: areas() == measured)

    podiatrist.get_by_label("Which wound").first.select_option(label="Not a wound")
    press(podiatrist, "Save correction")
    expect(podiatrist.get_by_role("alert")).to_contain_text("Entered by Nurse Abara")
    press(podiatrist, "Keep theirs", "link")

    ward.restart()
    podiatrist.goto(f"/patients/{id}")
    assert areas() == measured
    heel = podiatrist.get_by_role("article").filter(has_text=re.compile("Left heel.*Tissue", re.S))
    expect(heel.last.locator(".tissue-days li")).to_have_count(2)
    check_page(podiatrist)
    press(podiatrist, "Compare two visits", "link")
    expect(podiatrist.locator(".pair .measures")).to_have_count(2)
    expect(podiatrist.get_by_text("The area is")).to_be_visible()
    check_page(podiatrist)

    press(podiatrist, "2 outlined", "link")
    press(podiatrist, "Remove from this chart")
    eventually(lambda: areas()["left toe"] is None)


@both_sizes
def test_an_uncharted_ulcer_leads_from_the_worklist_to_its_photo_and_onto_the_chart(ward, width):
    from playwright.sync_api import expect

    def add_wound(place):
        form = {"place": place, "onset": today(), "date": today(), "team": "treating"}
        with closing(Visitor(ward.client, "clinician")) as colleague:
            colleague.submit(f"/patients/{id}/entries/wound", **form).raise_for_status()

    def tied():
        titles = {wound["id"]: wound["title"] for wound in ward.client.patient(id)["wounds"]}
        return [titles.get(photo.get("wound")) for photo in photos(ward.client, id)]

    admit(ward.client, id := f"uncharted{width}")
    nurse = ward.person("Nurse Abara", width)
    add_photo(nurse, id, SCENE, of="The left foot")
    podiatrist = ward.person("Dr Wu", width, f"/?q={id}&kind=photo_review")
    expect(podiatrist.get_by_role("button", name="Acknowledge")).to_be_in_viewport(ratio=1)
    press(podiatrist, "Photo to review", "link")
    press(podiatrist, "Photo", "link", podiatrist.locator(".evidence"))
    expect(podiatrist.locator(".measures")).to_contain_text("% granulation")
    check_page(podiatrist)
    press(podiatrist, "Add a wound to the chart", "link")
    expect(podiatrist.get_by_role("heading", name="New wound")).to_be_visible()
    first, fifth = (f"left plantar {n} metatarsal head" for n in ("first", "fifth"))
    add_wound("left sole.metatarsal_1")
    eventually(lambda: tied() == [first] and not alerts(ward.client, id))

    add_wound("left sole.metatarsal_5")
    nurse.goto(f"/patients/{id}")
    press(nurse, f"Photo , {fifth}", "link")
    expect(nurse.get_by_role("radio", name=fifth)).to_be_checked()
    choose(nurse, "Photo", taken(0))
    press(nurse, "Send photo")
    expect(nurse.get_by_role("heading", name=f"Outline 1: {fifth}")).to_be_visible()
    assert tied() == [first, fifth]
    press(nurse, "Correct Photo", "link")
    nurse.get_by_role("radio", name=first).check()
    press(nurse, "Save correction")
    eventually(lambda: tied() == [first, first])


@both_sizes
def test_a_poor_photo_is_retaken_and_slips_about_the_ehrs_photo_are_mended(ward, width):
    from playwright.sync_api import expect

    def sizes():
        return [outline["area_cm2"] for p in photos(ward.client, id) for outline in p["wounds"]]

    id = f"slips{width}"
    sent = media({"data": base64.b64encode(SCENE).decode()}, 2, patient=id, site="left heel")
    admit(ward.client, id, *(ulcer(20, f"left {w}", patient=id) for w in ("heel", "toe")), sent)
    measured = eventually(sizes)
    nurse = ward.person("Nurse Abara", width)
    add_photo(nurse, id, DARK, of="Left toe wound")
    expect(nurse.get_by_role("status")).to_contain_text("take the photo again")
    check_page(nurse)
    press(nurse, "Take it again", "link")
    expect(nurse.get_by_role("radio", name="Left toe wound")).to_be_checked()
    check_page(nurse)

    nurse.goto(page := f"/patients/{id}/reading?resource=Media/{sent['id']}")
    press(nurse, "Correct the outlines", "link")
    first = nurse.get_by_role("group", name="Outline 1")
    first.get_by_label("True area").fill("1000000000")
    press(nurse, "Save correction")
    expect(first.get_by_label("True area")).to_have_accessible_description(re.compile("possible"))
    first.get_by_label("True area").clear()
    first.get_by_label("Which wound").select_option(label="Not a wound")
    press(nurse, "Save correction")
    eventually(lambda: sizes() == [])
    press(nurse, "Withdraw")
    eventually(lambda: sizes() == measured)

    nurse.goto(page)
    press(nurse, "Remove from this chart", "link")
    nurse.get_by_label("Why").select_option(label="It is of another patient")
    check_page(nurse)
    press(nurse, "Remove the photo")
    expect(nurse.get_by_alt_text("1 outlined")).to_have_count(0)
    assert sizes() == []


def test_a_large_photo_is_made_smaller_and_keeps_its_time_its_way_up_and_its_area(ward):
    large = Image.open(io.BytesIO(SCENE)).resize((3600, 4800)).rotate(90, expand=True)
    content = saved_as(large, days_ago=2, tags={0x0112: 6}, quality=100)
    admit(ward.client, "large", ulcer(20, patient="large"))
    add_photo(ward.person("Nurse Abara", PHONE), "large", content)
    (photo,) = eventually(lambda: [p for p in photos(ward.client, "large") if p["wounds"]])
    assert photo["date"] == str(moment(2).date())
    assert photo["wounds"][0]["area_cm2"] == pytest.approx(3, rel=0.12)
    blobs = ward.client.context.blobs
    stored = [blobs.files.cat_file(f"{blobs.root}/{name}") for name in blobs.names()]
    (sent,) = [file for file in stored if Image.open(io.BytesIO(file)).size == (2400, 3200)]
    assert len(sent) < len(content) / 2 and Image.open(io.BytesIO(sent)).getexif()[0x0112] == 1


@both_sizes
def test_a_patient_scans_the_link_and_takes_a_photo_again(ward, width):
    from playwright.sync_api import expect

    admit(ward.client, id := f"home{width}", ulcer(20, patient=id))
    clipboard = ["clipboard-read", "clipboard-write"]
    nurse = ward.person("Nurse Abara", width, f"/patients/{id}", permissions=clipboard)
    press(nurse, "Link for home photos")
    nurse.get_by_role("button", name="Copy the link").click()
    expect(nurse.get_by_role("status")).to_have_text("Copied.")
    link = nurse.evaluate("navigator.clipboard.readText()")
    ward.restart()
    nurse.reload()
    check_page(nurse)
    code = Image.open(io.BytesIO(nurse.get_by_role("img", name="QR code").screenshot()))
    assert cv2.QRCodeDetector().detectAndDecode(np.asarray(code.convert("L")))[0] == link

    patient = ward.person("nobody", width)
    patient.context.clear_cookies()
    patient.goto(link)
    assert patient.get_by_label("Photo").get_attribute("capture") is None
    patient.get_by_role("radio", name="Left").check()
    noes = patient.get_by_role("radio", name="No")
    noes.first.check()
    assert not patient.locator("main form").evaluate("form => form.checkValidity()")
    pain = patient.get_by_role("group", name="pain").get_by_role("radio", name="Yes")
    pain.check()
    choose(patient, "Photo", DARK)
    press(patient, "Send")
    patient.reload()
    expect(patient.get_by_role("status")).to_contain_text("take the photo again")
    expect(pain).to_be_checked()
    assert [no.is_checked() for no in noes.all()] == [True] + [False] * 5
    check_page(patient)
    choose(patient, "Photo", SCENE)
    press(patient, "Send")
    expect(patient.get_by_role("status")).to_contain_text("Photo sent")
    expect(patient.get_by_role("button", name="Send")).to_be_hidden()
    check_page(patient)
    eventually(lambda: any(photo["wounds"] for photo in photos(ward.client, id)))
    assert len(photos(ward.client, id)) == 2
    assert [(a["urgency"], a["version"]) for a in alerts(ward.client, id)] == [("urgent", 1)]


@both_sizes
def test_a_thermogram_is_added_and_shown_back(ward, width):
    from playwright.sync_api import expect

    admit(ward.client, id := f"warm{width}")
    nurse = ward.person("Nurse Abara", width, f"/patients/{id}")
    podiatrist = ward.person("Dr Wu", width, f"/patients/{id}")
    nurse.get_by_text("Thermal maps").click()
    press(nurse, "Add a thermogram", "link")
    check_page(nurse)
    choose(nurse, "Left sole", csv(with_spot(LEFT, 4, (32, 140))).encode(), "text/csv")
    choose(nurse, "Right sole", csv(RIGHT).encode(), "text/csv")
    press(nurse, "Compare the soles")
    expect(nurse.get_by_role("status")).to_have_text("Thermogram sent.")
    expect(nurse.get_by_text("Hot spot: left")).to_be_visible()
    check_page(nurse)

    expect(podiatrist.get_by_role("heading", name="Hot spot, seen once")).to_be_visible()
    expect(podiatrist.get_by_alt_text("Where each sole was warmer")).to_be_visible()
    check_page(podiatrist)
    press(podiatrist, "Thermogram: left heel", "link")
    expect(podiatrist.get_by_role("heading", name="Thermogram of")).to_be_visible()
