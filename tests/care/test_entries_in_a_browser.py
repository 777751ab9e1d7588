"""Examining feet in Chromium: slips, corrections, colleagues and restarts."""

import pytest

from tests.care.browser import both_sizes, check_page, expect, press
from tests.fhir import diabetic, ulcer
from tests.parts.servers import eventually

pytestmark = pytest.mark.browser


def left(page, label):
    return page.get_by_role("group", name="Left foot").get_by_label(label, exact=True)


@both_sizes
def test_a_slip_is_queried_saved_corrected_and_withdrawn(ward, width):
    def threats():
        return [a for a in ward.client.patient(who)["alerts"] if a["kind"] == "limb_threat"]

    who = f"slip{width}"
    ward.client.send(*diabetic(who), ulcer(3, id=who, patient=who))
    eventually(lambda: ward.client.patient(who))
    page = ward.person("Ann", width, f"/patients/{who}")
    press(page, "Examine the feet", "link")
    left(page, "Ankle-brachial index").fill("0,11")
    left(page, "Toe pressure (mmHg)").fill("good")
    press(page, "Save")
    expect(left(page, "Toe pressure (mmHg)")).to_have_value("good")
    expect(left(page, "Toe pressure (mmHg)")).to_have_accessible_description(
        "Enter one number, in digits."
    )
    check_page(page)
    left(page, "Toe pressure (mmHg)").fill("")
    page.get_by_label("I have checked").check()
    with page.expect_navigation():
        page.get_by_role("button", name="Save").dblclick()
    page.reload()
    expect(page.locator(".entries > li")).to_have_count(1)
    expect(page.get_by_role("status")).to_contain_text("Ankle-brachial index: 0.11")
    eventually(threats)

    press(page, "Correct", "link")
    left(page, "Ankle-brachial index").fill("1.1")
    press(page, "Save correction")
    eventually(lambda: not threats())
    press(page, "Withdraw")
    expect(page.get_by_role("status")).to_contain_text("is withdrawn")
    press(page, "Restore")

    ward.restart()
    page.goto(f"/patients/{who}")
    check_page(page)
    entries = page.get_by_role("region", name="Entered here")
    expect(entries).to_contain_text("Restored by Ann")
    expect(entries.get_by_text("Ankle-brachial index: 0.11")).to_be_visible()


@both_sizes
def test_the_page_follows_a_colleague_and_keeps_what_is_being_typed(ward, width):
    who = f"round{width}"
    ward.client.send(*diabetic(who), ulcer(3, id=who, patient=who))
    eventually(lambda: ward.client.patient(who)["alerts"])
    ann = ward.person("Ann", width, f"/patients/{who}")
    ann.get_by_text("Record an action").click()
    note = ann.locator("form:has([value=record]) [name=note]").element_handle()
    note.fill("Offloaded with a")
    button = ann.get_by_role("button", name="Record action").element_handle()
    button.hover()
    place = button.bounding_box()

    bob = ward.person("Bob", width, f"/patients/{who}")
    press(bob, "Change the checklist", "link")
    check_page(bob)
    bob.get_by_role("group", name="Offloading").get_by_label("State").select_option("Done")
    press(bob, "Save")
    press(bob, "Examine the feet", "link")
    left(bob, "Ankle-brachial index").fill("0.3")
    press(bob, "Save")
    expect(bob.get_by_role("heading", name="Limb threat")).to_be_visible()

    expect(ann.get_by_role("heading", name="Limb threat")).to_be_attached()
    expect(ann.get_by_role("region", name="Entered here")).to_contain_text("Entered by Bob")
    expect(ann.locator(".checks")).to_contain_text("By Bob")
    expect(ann.locator("#arrived")).to_contain_text("Emergency: Left foot")
    assert button.bounding_box() == pytest.approx(place, abs=1)
    ann.keyboard.type(" boot")
    assert note.input_value() == "Offloaded with a boot"
    with ann.expect_navigation():
        button.click()
    expect(bob.get_by_text("Offloaded with a boot")).to_be_attached()

    press(ann, "Sign out")
    bob.context.clear_cookies()
    expect(bob.get_by_text("This page has stopped updating")).to_be_visible()
