"""A wound's care from the foot map to its healing, and the marks on a problem, in Chromium."""

import re
from datetime import timedelta

import pytest

from tests.care.browser import DESK, PHONE, both_sizes, check_page, expect, press
from tests.evidence.records import LISTED, report
from tests.fhir import NOW, area, condition, diabetic, observation, procedure, ulcer
from tests.parts.servers import eventually

pytestmark = pytest.mark.browser


def day(days):
    return str((NOW - timedelta(days)).date())


def chart(ward, id, *resources):
    ward.client.send(*diabetic(id), *resources)
    eventually(lambda: ward.client.patient(id))
    return f"/patients/{id}"


def cards(page):
    return page.locator("article.wound")


def alerts(ward, id):
    return sorted(a["kind"] for a in ward.client.alerts() if a["patient"] == f"Patient/{id}")


def unfold(page, name, within):
    within.get_by_text("Amputated, or charted wrongly").click()
    press(page, name, "link", within)


@both_sizes
def test_a_wound_is_added_seen_by_two_people_and_healed(ward, width):
    id = f"new{width}"
    path = chart(ward, id)
    nurse, podiatrist = ward.person("Nia", width, path), ward.person("Paul", DESK, path)

    press(nurse, "Add a wound", "link")
    nurse.get_by_role("radio", name="Left plantar first metatarsal head").click()
    expect(nurse.locator(".chosen")).to_have_text("Left plantar first metatarsal head")
    nurse.get_by_label("Began on").fill(day(20))
    nurse.get_by_label("First shown").fill(day(30))
    nurse.get_by_label("Seen on").fill(day(7))
    nurse.get_by_label("already treating").check()
    nurse.get_by_label("Length").fill("2")
    nurse.get_by_label("Width").fill("1.5")
    press(nurse, "Save")
    expect(nurse.locator("#presented-problems")).to_contain_text("before it began")
    expect(nurse.get_by_role("radio", name="Left plantar first metatarsal head")).to_be_checked()
    check_page(nurse)
    nurse.get_by_label("First shown").fill(day(10))
    press(nurse, "Save")
    expect(cards(podiatrist)).to_contain_text("2 × 1.5 cm")

    press(nurse, "Healed", "link", cards(nurse))
    press(podiatrist, "Record a visit", "link")
    expect(podiatrist.locator(".visits")).to_contain_text("2 × 1.5 cm")
    for label, text in (("Length", "0.25"), ("Width", "0.2"), ("Granulation", "90")):
        podiatrist.get_by_label(label).fill(text)
    podiatrist.get_by_label("Deepest tissue").select_option("Skin")
    podiatrist.get_by_label("None of these").check()
    podiatrist.get_by_label("Offloading").select_option("Felt or footwear")
    check_page(podiatrist)
    press(podiatrist, "Save")
    for text in ("0.039 cm²", "90% granulation", "felt or footwear", "None (1)", "Wagner"):
        expect(cards(podiatrist)).to_contain_text(text)
    check_page(podiatrist)
    assert "new_ulcer" not in alerts(ward, id)

    press(nurse, "Save")
    expect(nurse.locator("#seen")).to_contain_text("since you opened the form")
    nurse.get_by_label("I have checked").check()
    press(nurse, "Save")
    expect(cards(podiatrist).locator(".state")).to_contain_text("Healed")

    if width == PHONE:
        ward.restart()
        nurse.reload()
    expect(cards(nurse).locator(".state")).to_contain_text("Healed")
    press(nurse, "Withdraw Wound healed")
    expect(cards(nurse).locator(".state")).to_have_text("Open")


def test_the_foot_map_works_by_keyboard_and_without_scripts(ward):
    path = chart(ward, "keys")
    page = ward.person("Nia", DESK, f"{path}/entries/wound", java_script_enabled=False)
    page.get_by_role("radio", name="Right plantar great toe").focus()
    page.keyboard.press("ArrowDown")
    page.get_by_label("Began on").fill(day(2))
    page.get_by_label("alert them").check()
    press(page, "Save")
    expect(page.get_by_role("status").first).to_contain_text("Right plantar second toe")
    eventually(lambda: "new_ulcer" in alerts(ward, "keys"))


@both_sizes
def test_the_ehrs_wounds_are_sorted_out_and_an_amputation_is_drawn(ward, width):
    id = f"ehr{width}"
    one, two = (ulcer(days, "left forefoot", patient=id, category=LISTED) for days in (100, 90))
    path = chart(
        ward,
        id,
        *(one, two, area(3, 72, patient=id, wound=one["id"]), area(2, 3, patient=id)),
        procedure("88312006", 900, patient=id, site="right leg"),
    )
    page = ward.person("Paul", width, path)
    expect(cards(page).locator("h3")).to_have_text(["1. Left forefoot (B)", "2. Left forefoot (A)"])
    expect(cards(page).last).to_contain_text("Out of date")
    expect(cards(page).last).not_to_contain_text("Closed in")
    first, second = (marker.bounding_box() for marker in page.locator("circle.mark").all())
    assert max(abs(first[axis] - second[axis]) for axis in "xy") > 0.6 * first["width"]
    right, left = page.locator(".foot-map figure").all()
    expect(right.locator(".sole :is(path, ellipse):not(.lost)")).to_have_count(0)

    expect(page.get_by_text("Left forefoot (B) wound: no area")).to_be_visible()
    press(page, "Referral", "link")
    for title in ("Left forefoot (A)", "Left forefoot (B)"):
        expect(page.get_by_role("heading", name=title)).to_be_visible()
    page.goto(f"{path}/entries/examination")
    page.get_by_label("Ankle-brachial index").first.fill("1")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("right foot is on record as amputated")
    press(page, "Cancel", "link")

    press(page, "Assign to a wound", "link")
    expect(page.get_by_label("area 2 cm²")).to_be_checked()
    page.get_by_label("Left forefoot (B)").check()
    check_page(page)
    press(page, "Save")
    expect(cards(page).first).to_contain_text("2.0 cm²")

    unfold(page, "Join with another", cards(page).first)
    page.get_by_label("Left forefoot (A)").check()
    press(page, "Save")
    expect(cards(page)).to_have_count(1)

    unfold(page, "Split in two", cards(page))
    page.get_by_label("2.0 cm²").check()
    page.get_by_label("Where that wound is").select_option("Left dorsal second toe")
    check_page(page)
    press(page, "Save")
    toe = cards(page).filter(has=page.get_by_role("heading", name="Left dorsal second toe"))
    expect(toe).to_contain_text("2.0 cm²")

    unfold(page, "Amputated", toe)
    page.get_by_label("Level").select_option("Toe")
    page.get_by_label("Second toe").check()
    check_page(page)
    press(page, "Save")
    expect(toe.locator(".state")).to_contain_text("Amputated")
    expect(page.locator(".amputations")).to_contain_text("Left: second toe amputated")
    expect(left.locator("ellipse.lost")).to_have_count(1)
    expect(cards(page).first.locator(".state")).to_have_text("Open")
    check_page(page)


def test_a_known_problem_stays_on_the_meeting_list_until_its_mark_is_ended(ward):
    path = chart(ward, "known", condition("M86.172", 1, patient="known"))
    page = ward.person("Paul", PHONE, path)
    press(page, "Known and under treatment", "link")
    page.get_by_label("Treatment").fill("Six weeks of antibiotics")
    check_page(page)
    press(page, "Save")
    eventually(lambda: "limb_threat" not in alerts(ward, "known"))
    meeting = ward.person("Nia", DESK, "/lists/meeting")
    expect(meeting.locator("main")).to_contain_text("left foot: known and under treatment")
    marks = page.get_by_role("region", name="Known and under treatment")
    for address in (f"{path}/referral", path):
        page.goto(address)
        expect(marks).to_contain_text(re.compile("Six weeks of antibiotics.*by Paul", re.S))
    closed = page.get_by_role("region", name="Closed, though")
    expect(closed.locator(".state")).to_have_text("Known and under treatment")

    press(page, "End the mark", "link")
    page.get_by_label("Why it is over").fill("Stopped the antibiotics")
    press(page, "Save")
    eventually(lambda: "limb_threat" in alerts(ward, "known"))


@both_sizes
def test_a_note_is_confirmed_and_rejected_and_the_foot_goes_into_a_cast(ward, width):
    id = f"noted{width}"
    note = report("New ulcer on the left heel. Right foot is red, hot and swollen.", 1)
    numb = observation("monofilament", "not felt", patient=id, site="right foot")
    path = chart(ward, id, numb, note | {"subject": {"reference": f"Patient/{id}"}})
    page, meeting = ward.person("Paul", width, path), ward.person("Nia", width)
    expect(page.get_by_role("button", name="Confirm")).to_have_count(2)
    check_page(page)
    press(page, "Reject New ulcer")
    press(page, "Confirm Right foot")
    eventually(lambda: alerts(ward, id) == ["suspected_charcot"])
    page.reload()
    press(page, "In a cast", "link", page.get_by_role("region", name="Why they are listed"))
    expect(page.get_by_label("Right")).to_be_checked()
    check_page(page)
    press(page, "Save")
    eventually(lambda: alerts(ward, id) == [])
    meeting.goto("/lists/meeting")
    row = meeting.locator(".row").filter(has_text=id)
    expect(row).to_contain_text("Charcot foot in a cast, right foot")
