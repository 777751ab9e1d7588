"""A nurse's round in Chromium."""

from contextlib import nullcontext

import pytest

from footwatch_care.web.sessions import sign_in_link
from footwatch_wound.photo.scenes import draw_scene
from tests.care.browser import check_page
from tests.fhir import area, diabetic, observation, ulcer
from tests.parts.servers import eventually
from tests.stack import live

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with live(tmp_path_factory.mktemp("browser")) as running:
        yield running


def tab_to(page, target):
    target.wait_for(state="attached")
    for _ in range(200):
        page.keyboard.press("Tab")
        if target.evaluate("it => it === document.activeElement"):
            return
    raise AssertionError("the keyboard cannot reach it")


@pytest.mark.parametrize(("way", "width"), [("desk", 1280), ("phone", 375), ("keyboard", 1280)])
def test_a_nurses_round(client, browser, way, width):
    from playwright.sync_api import expect

    def use(role, name, key="Enter"):
        target = page.get_by_role(role, name=name).first
        with nullcontext() if role == "radio" else page.expect_navigation():
            if way == "keyboard":
                tab_to(page, target)
                page.keyboard.press(key)
            else:
                target.click()

    expect.set_options(timeout=30_000)
    page = browser.new_context(viewport={"width": width, "height": 800}).new_page()
    faults, outside = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request", lambda request: request.url.startswith(client.url) or outside.append(request.url)
    )
    name = f"Patient at {way}"
    visits = [area(cm2, days, patient=way) for cm2, days in ((4, 29), (3.6, 15), (3.4, 1))]
    client.send(*diabetic(way, name=[{"text": name}]), ulcer(30, id=way, patient=way), *visits)

    page.goto(sign_in_link(client.context.settings, "nurse", ["clinician"]))
    client.send(observation("8310-5", 39.1, "Cel", patient=way))
    # It arrives with no reload, at the top.
    expect(page.locator(".row").first).to_contain_text(f"Emergency {name}")
    check_page(page)
    use("link", name)
    expect(page.get_by_role("heading", level=1)).to_have_text(name)

    use("link", "Add a photo")
    check_page(page)
    use("radio", "Left heel wound", "Space")
    photo = {"name": "foot.jpg", "mimeType": "image/jpeg", "buffer": draw_scene(3.0, 1)}
    page.get_by_label("Photo", exact=True).set_input_files(photo)
    use("button", "Send photo")
    expect(page.get_by_role("status")).to_contain_text("Photo sent")
    eventually(lambda: client.patient(way)["photos"][0]["wound"])
    use("link", name)
    expect(page.get_by_alt_text("1 outlined")).to_be_attached()
    check_page(page)

    use("link", "Correct")
    check_page(page)
    if way == "keyboard":
        tab_to(page, page.get_by_label("True area").first)
        page.keyboard.type("2.5")
    else:
        for x, y in ((100, 100), (120, 100), (120, 120), (100, 120)):
            page.locator("[data-taps]").click(position={"x": x, "y": y})
        page.get_by_label("True area").first.fill("2.5")
    use("button", "Save correction")
    expect(page.get_by_role("status")).to_contain_text("correction is saved")
    eventually(lambda: client.patient(way)["photos"][0]["wounds"][0]["area_cm2"] == 2.5)

    use("link", name)
    use("button", "Acknowledge Limb threat")
    expect(page.locator(".history").get_by_text("Acknowledged by nurse")).to_be_visible()
    assert client.patient(way)["alerts"][0]["state"] == "acknowledged"
    assert (faults, outside) == ([], [])

    expect(page.get_by_text("Chance of death")).to_be_visible()
    page.emulate_media(media="print")
    expect(page.get_by_text("Foot record · printed")).to_be_visible()
    expect(page.get_by_text("Chance of death")).to_be_hidden()
    page.close()


@pytest.mark.parametrize("width", [1280, 375])
def test_the_other_pages_have_no_serious_accessibility_fault(client, browser, width):
    client.send(*diabetic("other"))
    eventually(lambda: client.patient("other"))
    page = browser.new_context(viewport={"width": width, "height": 800}).new_page()
    page.goto(client.url)
    check_page(page)
    page.goto(sign_in_link(client.context.settings))
    for path in ("/lists/everyone", "/clinic", "/audit", "/patients/other"):
        page.goto(client.url + path)
        check_page(page)
    page.get_by_role("button", name="Link for home photos").click()
    page.goto(page.get_by_label("Give the patient this link").input_value())
    check_page(page)
    page.close()
