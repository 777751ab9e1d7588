"""Two people work through the worklist in Chromium."""

import itertools
import re

import pytest

from tests.care.browser import PHONE, both_sizes, check_page, press
from tests.care.test_worklist import alerted, gangrene

pytestmark = pytest.mark.browser

_BROKEN_WORDS = """() => [...document.querySelectorAll("th, td")].flatMap((cell) => {
  const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), broken = [];
  while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/\\w+/g)) {
    const range = new Range();
    range.setStart(texts.currentNode, word.index);
    range.setEnd(texts.currentNode, word.index + word[0].length);
    if (range.getClientRects().length > 1) broken.push(word[0]);
  }
  return broken;
})"""


@both_sizes
def test_nothing_moves_under_the_pointer(ward, width):
    from playwright.sync_api import expect

    def buttons():
        return [page.locator(f"#alert-{id} .end").bounding_box() for id in ids]

    def middles(boxes):
        return [box["y"] + box["height"] / 2 for box in boxes]

    group = f"still{width}"
    ids = [alerted(ward.client, f"{group}-{n}").removeprefix("/alerts/") for n in range(3)]
    page = ward.person("Ann", width, f"/?q={group}&state=open")
    row = page.locator(f"#alert-{ids[0]}")
    row.get_by_role("button", name="Acknowledge").hover()
    places, box = middles(buttons()), row.get_by_role("button").bounding_box()
    alerted(ward.client, f"{group}-new", gangrene(f"{group}-new"))
    arrived = page.get_by_role("alert").filter(has_text=f"New emergency: {group}-new")
    for step in itertools.islice(itertools.cycle(range(10, 30)), 600):
        page.mouse.move(box["x"] + step, box["y"] + 15)
        if arrived.is_visible():
            break
        page.wait_for_timeout(50)
    expect(arrived).to_be_in_viewport(timeout=1)
    expect(page.locator(".row").first).to_contain_text(f"Emergency {group}-new")
    assert middles(buttons()) == pytest.approx(places, abs=1)

    page.mouse.dblclick(box["x"] + 20, box["y"] + 15, delay=100)
    expect(row).to_contain_text("Acknowledged by Ann")
    assert middles(buttons()) == pytest.approx(places, abs=1)
    row.get_by_role("button", name="Undo").click()
    expect(row.get_by_role("button", name="Acknowledge")).to_be_visible()
    histories = [ward.client.api.get(f"/api/alerts/{id}").json()["history"] for id in ids]
    assert [[step["action"] for step in steps[1:]] for steps in histories] == [
        ["acknowledge", "undo"],
        [],
        [],
    ]
    check_page(page)


@both_sizes
def test_two_people_share_an_alert(ward, width):
    from playwright.sync_api import expect

    name = f"shared{width}"
    alerted(ward.client, name, gangrene(name))
    ann = ward.person("Ann", width, f"/?q={name}")
    press(ann, "Limb threat", "link")
    press(ann, "angrene", "link", ann.locator(".evidence"))
    expect(ann.get_by_text("left foot", exact=True)).to_be_visible()
    check_page(ann)
    ann.go_back()
    ann.get_by_text("Record an action").click()
    ann.get_by_label("What was done").fill("Referred to vascular")

    bo = ward.person("Bo", width, f"/?q={name}", java_script_enabled=False)
    press(bo, "Acknowledge")
    expect(bo.get_by_role("button", name="Undo")).to_be_visible()

    press(ann, "Resolve")
    expect(ann.get_by_label("What was done")).to_have_value("Referred to vascular")
    expect(ann.get_by_label("What was done")).to_have_accessible_description(
        "Bo has acted on this alert since you saw it. Look again."
    )
    check_page(ann)
    press(ann, "Resolve")
    press(bo, "Undo")
    expect(bo.get_by_role("alert")).to_contain_text("Ann has acted")

    ward.restart()
    ann.goto(f"/?q={name}")
    ann.get_by_label("State").select_option("closed")
    ann.get_by_label("Mine").check()
    press(ann, "Filter")
    expect(ann.locator(".row")).to_contain_text("Resolved by Ann")
    check_page(ann)
    press(ann, name, "link")
    expect(ann.locator(".history li")).to_contain_text(["Raised", "by Bo", "Resolved by Ann"])


@both_sizes
def test_a_dismissal_shows_at_the_meeting_and_an_auditor_learns_only_who_did_it(ward, width):
    from playwright.sync_api import expect

    def search(page, label, words):
        page.get_by_label(label).fill(words)
        press(page, "Search")

    id, number = f"met{width}", {"value": f"943 476 {width}"}
    person = {"name": [{"text": f"Åse Jørgensen-O'Brien {id}"}], "identifier": [number]}
    alert = alerted(ward.client, id, gangrene(id), **person)
    ann = ward.person(f"Ann {id}", width, alert)
    ann.get_by_text("Record an action").click()
    ann.get_by_label("Reason to dismiss").select_option("Wrong alert")
    ann.get_by_label("Detail").fill("It is a bruise")
    press(ann, "Dismiss")
    press(ann, "Lists", "link")
    for words in (f"jorgensen obrien {id}", f"943476{width}"):
        search(ann, "Name or record number", words)
        expect(ann.locator(".row")).to_contain_text("Limb threat (alert dismissed)")
    check_page(ann)
    ann.goto("/no/such/page")
    expect(ann.get_by_text("no page at this address")).to_be_visible()
    check_page(ann)

    auditor = ward.person("Governance", width, roles=("auditor",))
    search(auditor, "User, or a patient", "nobody at all")
    expect(auditor.get_by_role("status")).to_contain_text("No entry matches")
    search(auditor, "User, or a patient", f"ann {id}")
    expect(auditor.locator(".audit")).to_contain_text("dismiss")
    expect(auditor.locator(".audit")).not_to_contain_text(re.compile("bruise|limb|Wrong", re.I))
    check_page(auditor)


def test_no_table_breaks_a_word_on_a_phone(ward):
    alerted(ward.client, "tabled", gangrene("tabled"))
    page = ward.person("Administrator", PHONE, roles=("clinician", "auditor"))
    for path in ("/patients/tabled", "/clinic", "/audit"):
        page.goto(path)
        check_page(page)
        assert page.evaluate(_BROKEN_WORDS) == [], path
