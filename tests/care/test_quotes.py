"""Confirming and rejecting a quoted sentence, through the running services."""

from contextlib import closing

import pytest

from footwatch_care.settings import Route
from tests.care.forms import Form
from tests.care.web import Visitor
from tests.evidence.records import report
from tests.fhir import diabetic
from tests.parts.servers import eventually
from tests.stack import live

SENTENCE = "New <b>ulcer</b> & callus on the left heel."


@pytest.fixture
def clinic(tmp_path):
    with live(tmp_path) as client, closing(Visitor(client, "clinician")) as nurse:
        client.send(*diabetic(), report(f"Seen today. {SENTENCE}", 1))
        (alert,) = eventually(lambda: client.alerts("possible_foot_problem"))
        yield client, nurse, f"/alerts/{alert['id']}"


def test_a_rejected_sentence_is_not_raised_again_when_it_is_copied(clinic):
    client, nurse, alert = clinic
    page = nurse.arrive(alert).text
    assert 'value="New &lt;b&gt;ulcer' in page
    assert "<b>ulcer" not in page
    assert nurse.submit(f"{alert}/quote", verdict="rejected", quote="Another.").status_code == 409
    nurse.arrive(alert)
    nurse.submit(f"{alert}/quote", verdict="rejected", quote=SENTENCE).raise_for_status()
    client.send(report(SENTENCE), report("Gangrene of the right great toe."))
    eventually(lambda: client.alerts("limb_threat"))
    assert not client.alerts("possible_foot_problem")
    eventually(lambda: 'value="New &lt;b&gt;ulcer' not in nurse.get(alert).text)


def test_a_confirmed_wound_goes_on_the_chart(clinic):
    client, nurse, alert = clinic
    nurse.arrive(alert)
    nurse.submit(f"{alert}/quote", verdict="confirmed", quote=SENTENCE).raise_for_status()
    eventually(lambda: [wound["site"] for wound in client.patient()["wounds"]] == ["left heel"])
    eventually(lambda: not client.alerts("possible_foot_problem"))


def test_a_route_for_foot_problems_takes_possible_ones_too():
    route = Route(to=["clinic"], kinds=["active_foot_problem"])
    assert route.takes("possible_foot_problem", "urgent")
    assert not Route(to=["clinic"], kinds=["hot_spot"]).takes("possible_foot_problem", "urgent")


def test_a_decision_is_shown_back_once_and_withdrawing_it_asks_again(clinic):
    client, nurse, alert = clinic
    form = Form(nurse.arrive(alert), "/quote")
    for _ in range(2):
        page = form.send(nurse, {"verdict": "rejected"})
    assert "Decision: Rejected" in page.text and "Earlier versions" not in page.text
    eventually(lambda: "Closed, though" not in nurse.get(alert).text)
    assert not client.alerts("possible_foot_problem")
    Form(page, "/withdrawal").send(nurse, {"action": "withdraw"}).raise_for_status()
    eventually(lambda: client.alerts("possible_foot_problem"))
