"""A43, A44 and A45 move what was filed under the wrong patient, and its alert goes with it."""

import base64
import json

import pytest

from footwatch.chart.facts import Photo
from footwatch.site import Hl7Feed
from footwatch.v1.common_pb2 import Evidence
from footwatch_care.alerts.actions import Action
from footwatch_care.store.alerts import load_alerts
from footwatch_gateway.hl7v2.translation import unpack_hl7
from tests.care.desk import MINUTE, bench, found
from tests.gateway.messages import FEED, at, by_number, dg1, message, obr, obx, pid, segment
from tests.gateway.running import footwatch
from tests.stack import Receiver, stepped

WRONG, RIGHT = by_number("100"), by_number("200")
PHOTO = "^IM^JPEG^Base64^" + base64.b64encode(b"a picture").decode()


def visit(number="V1", **fields):
    return segment("PV1", f2="I", f19=number, f44=at(0.5), **fields)


def stay(number, account="ACC1", visit_number="V1"):
    """One of each thing that HL7 v2 can give. Only the admission names its account."""
    who, where = pid(number), visit(visit_number)
    admitted = [segment("PV2", f3="^Foot pain"), dg1("E11.621", 0.5), dg1("L97.419", 0.5)]
    history = [segment("PRB", f1="AD", f3="230572002^^SCT", f4="9"), "PR1|1||28820^^C4||" + at(900)]
    results = [obx(), obx("LOCAL^^L"), obx("72170-4^^LN", PHOTO, "", kind="ED")]
    report = [obr("R", 0.4), obx("IMP", "No fracture.", "", kind="TX")]
    note = [segment("TXA", f2="PN", f4=at(0.4), f12="D1"), obx("NOTE", "Seen.", "", kind="TX")]
    return [
        message("ADT^A01", pid(number, f18=account), where, *admitted, *history, days=0.5),
        message("ORU^R01", who, where, obx("8310-5^^LN", 39.2, "Cel", f14=at(0.1)), days=0.1),
        message("ORU^R01", who, where, obr(days=0.4), *results, *report, days=0.4),
        message("MDM^T02", who, where, *note, days=0.4),
        message("ORM^O01", who, where, "ORC|NW|O1", obr(f31="^Ulcer"), days=0.4),
        message("RDE^O11", who, where, "ORC|NW|O2", "RXE||723^amoxicillin^RXNORM", days=0.4),
        message("SIU^S12", segment("SCH", f1="S1", f11=f"^^^{at(-3)}"), who, where, days=0.4),
    ]


def move(event, old="100", new="200", account="ACC1", visit_number="V1", days=0.05):
    prior = {"A43": {}, "A44": {"f3": "ACC1"}, "A45": {"f3": "ACC1", "f5": "V1"}}[event]
    segments = [segment("MRG", f1=f"{old}^^^GH^MR", **prior), f"PV1|||{'|' * 16}{visit_number}"]
    return message(f"ADT^{event}", pid(new, f18=account), *segments, days=days)


def post(served, *messages):
    reply = served.post("".join(messages).encode(), "/hl7v2")
    assert reply.status_code == 200 and '"error"' not in reply.text, reply.text


def standing(served):
    """Each resource but the patients, without its note of where it was moved from."""
    held = {row.resource: served.held(row.resource) for row in served.rows()}
    for resource in filter(None, held.values()):
        resource["extension"] = [
            e for e in resource.get("extension", []) if "moved" not in e["url"]
        ]
    return {name: r for name, r in held.items() if r and not name.startswith("Patient/")}


def without_accounts(resources):
    return {
        name: r | {"extension": [e for e in r["extension"] if "account" not in e["url"]]}
        for name, r in resources.items()
    }


@pytest.mark.parametrize(
    ("event", "numbers"),
    [("A43", ()), ("A44", ()), ("A44", ("ACC2", "V1")), ("A45", ()), ("A45", ("ACC2", "V2"))],
)
@pytest.mark.parametrize("at_once", [False, True])
def test_it_is_as_if_it_had_been_sent_for_the_right_patient(served, event, numbers, at_once):
    sent = [*stay("100"), move(event, "100", "200", *numbers)]
    for messages in [sent] if at_once else [sent[:-1], sent[-1:], sent]:
        post(served, *messages)
    moved = standing(served)
    assert len({name.partition("/")[0] for name in moved}) == 10
    assert served.values("temperature") == {RIGHT: [39.2]}
    [photo] = served.charts()[RIGHT].facts(Photo)
    assert served.context.blobs.get(photo.url) == b"a picture"
    post(
        served,
        *(text.replace(at(0.5) + "||ADT", at(0) + "||ADT") for text in stay("200", *numbers)),
    )
    assert without_accounts(standing(served)) == without_accounts(moved)


@pytest.mark.parametrize("event", ["A44", "A45"])
def test_other_visits_stay_and_a_move_can_be_taken_back(served, event):
    other = [pid("100", f18="ACC9"), visit("V9"), obr("Z", 9), obx(value=6)]
    own = [pid("200"), visit("V8"), obx("8310-5^^LN", 36.6, "Cel", f14=at(0.1))]
    post(served, message("ORU^R01", *other), message("ORU^R01", *own), *stay("100"))
    post(served, move(event))
    assert served.values("hba1c") == {WRONG: [6], RIGHT: [8.1]}
    assert sorted(served.values("temperature")[RIGHT]) == [36.6, 39.2]
    post(served, move(event, "200", "100", days=0.04))
    assert served.values("hba1c") == {WRONG: [6, 8.1]}
    assert served.values("temperature") == {WRONG: [39.2], RIGHT: [36.6]}


def test_an_a43_moves_only_the_record_that_both_patients_are_given(served):
    def both(number, record):
        return f"{number}^^^GH^PE~{record}^^^LAB^MR"

    for record, value in (("M1", 7), ("M2", 9)):
        post(served, message("ORU^R01", pid(f3=both(100, record)), obr(record), obx(value=value)))
    post(served, message("ADT^A43", pid(f3=both(200, "M2")), f"MRG|{both(100, 'M2')}"))
    assert served.values("hba1c") == {WRONG: [7], RIGHT: [9]}


def test_a_move_that_does_not_say_what_moves_is_an_error():
    for event, lacks in (("A44", "MRG-3"), ("A45", "MRG-5")):
        text = message(f"ADT^{event}", pid("200"), "MRG|100^^^GH^MR")
        assert unpack_hl7(text.encode(), Hl7Feed()).entries[-1].error.startswith(lacks)


def test_a_file_is_moved_too(tmp_path):
    (tmp_path / "a.hl7").write_text("".join(stay("100")))
    (tmp_path / "b.hl7").write_text(move("A45"))
    report = json.loads(footwatch("assess", tmp_path, "--json").stdout)
    assert report["record_number"] == "200" and "limb_threat" in json.dumps(report)


@pytest.mark.parametrize(
    ("event", "action", "user"),
    [
        ("A43", "acknowledge", "nurse"),
        ("A43", "resolve", "nurse"),
        ("A44", "record", "nurse"),
        ("A45", "dismiss", "nurse"),
        ("A45", "acknowledge", "nurse (in the EHR)"),
    ],
)
def test_the_alert_goes_with_it_unless_the_wrong_patient_was_seen(tmp_path, event, action, user):
    with Receiver() as pager, Receiver() as engine:
        teams = {"pager": {"webhook": pager.url}}
        teams["engine"] = {"webhook": engine.url, "inside_hospital": True}
        site = {"sources": {"ehr": {"hl7v2": FEED | {"ports": []}}}, "care": {"teams": teams}}
        with stepped(tmp_path, site, ["gateway", "survival", "care"]) as stack:
            care = stack.services["care"]

            def send(*messages):
                document = unpack_hl7("".join(messages).encode(), Hl7Feed(**FEED))
                stack.services["gateway"].receive("ehr", [document], None)
                stack.settle()
                with care.database.read() as connection:
                    return [a for a in load_alerts(connection) if a.ended is None]

            [before] = send(*stay("100"))
            before = care.manager.act(before, Action(action, user, "Seen"))
            [after] = send(move(event))
        pages = [notice["event"] for notice in pager.notices() if notice["event"] != "closed"]
        assert after.patient == RIGHT
        if (action, user) != ("acknowledge", "nurse"):
            assert (pages, after.state) == (["raised", "raised"], "open")
            assert after.id != before.id  # So its history and its Task are new too.
        else:
            assert (after.id, after.state, after.due_at) == (before.id, before.state, before.due_at)
            assert pages == ["raised"]
            assert [notice["patient"] for notice in engine.notices("moved")] == [RIGHT[4:]]


@pytest.mark.parametrize("wrong_first", [False, True])
@pytest.mark.parametrize("store", ["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def test_care_may_hear_of_either_patient_first(tmp_path, request, store, wrong_first):
    database = {"database_url": request.getfixturevalue(store)} if store == "postgres" else {}
    with Receiver() as pager, bench(tmp_path, webhook_url=pager.url, **database) as care:
        care.finds(found("new_ulcer", "Condition/old"))
        care.act("snooze", days=2)
        shared = found("new_ulcer", "Condition/c3")
        shared.evidence.append(Evidence(resource="Condition/own"))
        care.finds(shared, patient="p3")
        moved = {"Condition/new": "Condition/old"}
        arrived = care.assessment(found("new_ulcer", "Condition/new"), patient="p2", moved=moved)
        for assessment in [arrived, care.assessment()][:: -1 if wrong_first else 1]:
            care.deliver(assessment)
        # Part of this alert's evidence stays, so two patients now need the team.
        moved = {"Condition/c4": "Condition/c3"}
        care.finds(found("new_ulcer", "Condition/c4"), patient="p4", moved=moved)
        care.wait(MINUTE)
        states = {alert.patient[-2:]: alert.status for alert in care.alerts()}
    assert states == {"p2": "snoozed", "p3": "open", "p4": "open"}
    assert [notice["event"] for notice in pager.notices()] == ["raised"] * 3
