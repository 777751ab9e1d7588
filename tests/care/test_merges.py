"""A merge that moves resources, as `Patient/$merge` does, through all the services."""

import itertools
import random

import pytest

from footwatch.runtime import moves
from footwatch_care.alerts.actions import Action
from footwatch_care.store.alerts import load_alerts
from tests.fhir import condition, diabetic, observation, patient, procedure, screening, ulcer
from tests.stack import stepped

_numbers = itertools.count()


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    services = ["gateway", "risk", "survival", "healing", "care"]
    with stepped(tmp_path_factory.mktemp("merges"), services=services) as running:
        yield running


class Pair:
    def __init__(self, stack):
        self.stack, self.care = stack, stack.services["care"]
        self.old, self.new = (f"p{next(_numbers)}" for _ in range(2))
        stack.send(*diabetic(self.old), *diabetic(self.new), *screening(self.new))

    def alerts(self, id=None):
        keys = [f"ehr|Patient/{each}" for each in ([id] if id else (self.old, self.new))]
        with self.care.database.read() as connection:
            return [alert for alert in load_alerts(connection) if alert.patient in keys]

    def emergencies(self, id):
        return [alert for alert in self.alerts(id) if alert.emergency and alert.active]

    def moved(self, resource):
        return resource | {"subject": {"reference": f"Patient/{self.new}"}}

    def link(self):
        other = {"reference": f"Patient/{self.new}"}
        return patient(self.old, link=[{"type": "replaced-by", "other": other}])

    def gangrene(self, days=0, **fields):
        return condition("I96", days, **{"patient": self.old, "site": "left toe"} | fields)


def fever(id):
    return observation("8310-5", 39.2, "Cel", patient=id)


@pytest.mark.parametrize("seed", range(20))
def test_in_any_order_a_merge_pages_nobody_and_changes_no_alert(stack, seed):
    pair = Pair(stack)
    infection = condition("L03.116", 1, patient=pair.old, site="left heel")
    charted = [diabetic(pair.old)[1], ulcer(1, patient=pair.old), infection, fever(pair.old)]
    stack.send(*charted)
    for alert in pair.alerts():
        action = Action("record", "Ann", "Admitted") if alert.emergency else Action("snooze", "Ann")
        action.days = 3
        pair.care.manager.act(alert, action)

    def pressing():
        found = [alert for alert in pair.alerts() if alert.finding.urgency != "routine"]
        return {alert.id: (alert.status, alert.notices, alert.check_at) for alert in found}

    before, arrivals = pressing(), [*map(pair.moved, charted), pair.link()]
    assert {status for status, *_ in before.values()} == {"snoozed", "acknowledged"}
    random.Random(seed).shuffle(arrivals)
    for resource in arrivals:
        stack.send(resource)
    assert pressing() == before and not [a for a in pair.alerts(pair.old) if a.active]


@pytest.mark.parametrize("news", ["fever", "gangrene", "a moved fever", "the same on the other"])
def test_a_new_emergency_is_raised_in_the_middle_of_a_merge(stack, news):
    pair = Pair(stack)
    stack.send(wound := ulcer(1, patient=pair.old), hot := fever(pair.old))
    if news == "a moved fever":
        stack.send(wound | {"verificationStatus": {"text": "entered-in-error"}})
        stack.send(ulcer(1, patient=pair.new), pair.moved(hot))
    elif news == "the same on the other":
        stack.send(pair.gangrene())
        stack.send(pair.moved(hot))
        stack.send(pair.gangrene(patient=pair.new))
    else:
        stack.send(pair.moved(wound))
        assert not pair.alerts(pair.new)
        hotter = observation("8310-5", 40.1, "Cel", patient=pair.new)
        stack.send(hotter if news == "fever" else pair.gangrene(patient=pair.new))
    assert [alert.state for alert in pair.emergencies(pair.new)] == ["open"]


def test_gangrene_that_moves_before_its_amputation_is_no_emergency(stack):
    pair = Pair(stack)
    operation = procedure("0Y6J0Z1", 1, patient=pair.old)
    operation["code"]["coding"][0]["system"] = "http://www.cms.gov/Medicare/Coding/ICD10"
    stack.send(gangrene := pair.gangrene(3), operation)
    for resource in (pair.moved(gangrene), pair.moved(operation), pair.link()):
        stack.send(resource)
    assert not [alert for alert in pair.alerts() if alert.emergency]


def test_a_misfiled_emergency_pages_for_the_right_patient_once_no_link_has_come(stack, monkeypatch):
    pair = Pair(stack)
    stack.send(gangrene := pair.gangrene())
    monkeypatch.setattr(moves, "MERGE_SECONDS", 0)
    stack.send(pair.moved(gangrene))
    assert len(pair.emergencies(pair.new)) == 1 and not pair.emergencies(pair.old)


@pytest.mark.parametrize("moving", [False, True])
@pytest.mark.parametrize("action", ["dismiss", "snooze"])
@pytest.mark.parametrize("handled", ["old", "new"])
def test_of_two_alerts_for_one_ulcer_the_open_one_survives(stack, moving, action, handled):
    pair = Pair(stack)
    stack.send(wound := ulcer(2, patient=pair.old), ulcer(1, patient=pair.new))

    def new_ulcers(id=None):
        return [alert for alert in pair.alerts(id) if alert.finding.kind == "new_ulcer"]

    (quiet,) = new_ulcers(getattr(pair, handled))
    pair.care.manager.act(quiet, Action(action, "Ann", "Known", days=3))
    (unseen,) = [alert.id for alert in new_ulcers() if alert.state == "open"]
    for resource in [pair.moved(wound), pair.link()] if moving else [pair.link()]:
        stack.send(resource)
    assert [(a.id, a.state) for a in new_ulcers(pair.new) if a.active] == [(unseen, "open")]
