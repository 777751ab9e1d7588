"""Which signs page again, from the record to the webhook."""

import pytest

from footwatch_care.alerts.alert import Conflict
from tests.care.clinic import Clinic
from tests.care.desk import DAY, HOUR, MINUTE
from tests.fhir import (
    NOW,
    ago,
    concept,
    condition,
    diabetic,
    observation,
    patient,
    procedure,
    ulcer,
)

PCS = "http://www.cms.gov/Medicare/Coding/ICD10"
CLOSINGS = [("dismiss", {"reason": "Wrong alert"}), ("resolve", {"note": "Admitted"})]
RECORD = ("record", {"note": "Surgeons called"})


@pytest.fixture
def clinic(care):
    care.now = NOW.timestamp()
    made = Clinic(care)
    made.chart(*diabetic())
    return made


def pages(care):
    return [event for event in care.told() if event in ("raised", "worsened")]


def temperature(celsius, hours=0, **fields):
    return observation("8310-5", celsius, "Cel", hours / 24, **fields)


def gangrene(site="left foot", **fields):
    return condition("I96", 0, site=site, **fields)


def suspected(code):
    return condition(code, 0, site="left foot", verificationStatus={"text": "provisional"})


def test_a_closed_alert_with_a_lesser_problem_on_its_foot_hides_nothing(care, clinic):
    clinic.chart(gangrene())
    care.act("dismiss", reason="Wrong alert")
    clinic.chart(condition("L03.032", 0))
    assert (pages(care), care.history()[-1].note) == (["raised", "worsened"], "foot infection")


@pytest.mark.parametrize(("action", "said"), [*CLOSINGS, RECORD, ("acknowledge", {})])
@pytest.mark.parametrize(
    ("first", "then", "news"),
    [
        ([gangrene()], condition("R65.21", 0), "septic shock"),
        ([gangrene()], temperature(39), "fever"),
        ([ulcer(5), condition("A41.9", 1)], condition("R65.21", 0), "septic shock"),
        ([ulcer(5), condition("M86.172", 1), temperature(39, 2)], gangrene(), "gangrene"),
        ([ulcer(5), condition("A41.9", 1)], condition("R65.20", 0), "severe sepsis"),
        ([condition("I70.262", 2)], condition("A48.0", 0), "gas gangrene"),
        ([suspected("I96")], gangrene(), "gangrene"),
        ([gangrene("left great toe")], gangrene("left heel"), "gangrene"),
        (
            [ulcer(5), observation("77194-9", 0.5, days=1, site="left foot")],
            observation("77194-9", 0.3, site="left foot"),
            "severe ischaemia",
        ),
    ],
)
def test_a_new_sign_pages_whatever_was_done(care, clinic, action, said, first, then, news):
    clinic.chart(*first)
    care.act(action, **said)
    clinic.chart(then)
    assert (pages(care), care.statuses()) == (["raised", "worsened"], ["open"])
    assert news in care.history()[-1].note


@pytest.mark.parametrize(("action", "said"), [*CLOSINGS, RECORD])
def test_the_same_diagnosis_coded_again_pages_nobody(care, clinic, action, said):
    clinic.chart(ulcer(5), gangrene(), condition("M86.172", 0))
    care.act(action, **said)
    clinic.chart(gangrene("left heel"), condition("M86.172", 0), condition("E11.52", 0), ulcer(0))
    assert pages(care) == ["raised"]


@pytest.mark.parametrize(("action", "said"), [*CLOSINGS, RECORD])
@pytest.mark.parametrize(
    ("first", "again"),
    [
        ([temperature(38.9, 3)], [temperature(36.7, 2), temperature(40.2, 1)]),
        ([temperature(38.9, 3)], [temperature(38.9, 1)]),
        ([temperature(38.9, 3, id="t")], [temperature(40.2, 3, id="t")]),
        ([temperature(38.3, 1)], [temperature(40.1, 1.1)]),
        (
            [observation("77194-9", 0.58, site="left foot")],
            [observation("77194-9", 0.41, days=1, site="left foot")],
        ),
        ([temperature(38.9, -5)], [temperature(39.5, 0)]),
        (
            [observation("77194-9", 0.55, days=0.001, site="left foot")],
            [observation("77194-9", 0.45, site="left foot")],
        ),
    ],
)
def test_a_new_measurement_pages_only_once_the_alert_is_closed(
    care, clinic, action, said, first, again
):
    clinic.chart(ulcer(5), *first)
    care.act(action, **said)
    for reading in again:
        clinic.chart(reading)
    assert pages(care) == (["raised"] if action == "record" else ["raised", "worsened"])


def test_the_ulcer_over_a_known_bone_infection_is_no_new_infection(care, clinic):
    clinic.chart(condition("M86.172", 1))
    care.act("record", note="On antibiotics")
    clinic.chart(ulcer(3))
    assert pages(care) == ["raised"]


def test_a_normal_or_an_older_reading_leaves_a_closed_alert_closed(care, clinic):
    clinic.chart(ulcer(5), temperature(38.9, 3))
    care.act("resolve", note="Admitted")
    clinic.chart(temperature(36.7), temperature(38.4, 20))
    assert (pages(care), care.statuses()) == (["raised"], ["resolved"])


def test_the_same_reading_by_another_feed_or_corrected_downwards_pages_nobody(care, clinic):
    clinic.chart(ulcer(5), temperature(38.9, 3, id="t"))
    care.act("resolve", note="Admitted")
    clinic.chart(observation("8310-5", 102.02, "[degF]", 3 / 24))
    clinic.chart(temperature(38.8, 3, id="t"))
    assert pages(care) == ["raised"]


def test_retracting_the_latest_fever_does_not_make_the_one_before_it_news(care, clinic):
    clinic.chart(ulcer(5), temperature(38.5, 9), temperature(39, 4, id="t"))
    care.act("resolve", note="Admitted")
    clinic.chart(temperature(39, 4, id="t", status="entered-in-error"))
    assert pages(care) == ["raised"]


@pytest.mark.parametrize(("site", "kinds"), [("left foot", ["limb_threat"]), ("left calf", [])])
def test_cellulitis_of_the_leg_with_fever_is_an_emergency_if_it_is_on_the_foot(
    care, clinic, site, kinds
):
    clinic.chart(condition("L03.116", 1, site=site), temperature(39.4))
    assert [alert.finding.kind for alert in care.alerts()] == kinds


def test_a_fever_turns_a_snoozed_foot_infection_into_an_emergency(care, clinic):
    clinic.chart(condition("L03.032", 1))
    care.act("snooze", days=7)
    clinic.chart(temperature(40.2))
    assert [(a.finding.kind, a.state) for a in care.alerts() if a.active] == [
        ("limb_threat", "open")
    ]


@pytest.mark.parametrize(("action", "said", "paged"), [(*RECORD, 1), (*CLOSINGS[0], 2)])
def test_what_is_left_of_an_emergency_pages_only_if_nobody_acted(care, clinic, action, said, paged):
    clinic.chart(ulcer(5), condition("L03.116", 1), temperature(39))
    assert care.alerts()[0].finding.summary == "Left foot: ulcer with fever; foot infection"
    care.act(action, **said)
    clinic.wait(4 * DAY)
    assert [a.finding.kind for a in care.alerts() if a.active] == ["active_foot_problem"]
    assert len(pages(care)) == paged


def test_a_worse_reading_stops_a_stale_page_from_closing_but_not_from_acknowledging(care, clinic):
    clinic.chart(ulcer(5), temperature(38.4, 1))
    version = care.alerts()[0].seen.version
    clinic.chart(temperature(40.6))
    with pytest.raises(Conflict):
        care.act("resolve", note="Settled", version=version)
    care.act("acknowledge", version=version)
    assert (care.statuses(), pages(care)) == (["acknowledged"], ["raised"])


def test_a_fever_that_comes_back_weeks_later_is_news(care, clinic):
    clinic.chart(ulcer(5), gangrene(), temperature(39))
    care.act("record", note="Surgeons called")
    clinic.wait(20 * DAY)
    assert pages(care) == ["raised"]
    clinic.chart(temperature(39, -20 * 24))
    assert pages(care) == ["raised", "worsened"]


def test_a_dismissed_code_with_no_side_does_not_cover_one_that_names_the_foot(care, clinic):
    clinic.chart(condition("I96", 3))
    care.act("dismiss", reason="Wrong alert", note="It is the bowel")
    clinic.chart(gangrene())
    assert pages(care) == ["raised", "worsened"]


def test_nobody_can_close_a_sign_that_came_after_they_looked(care, clinic):
    clinic.chart(ulcer(5), temperature(38.4))
    (shown,) = care.alerts()
    clinic.chart(gangrene())
    with pytest.raises(Conflict, match="new sign"):
        care.act("dismiss", reason="Wrong alert", version=shown.seen.version)
    assert care.statuses() == ["open"]


@pytest.mark.parametrize("acknowledged", [False, True])
def test_time_alone_ends_no_emergency_until_an_action_is_on_record(care, clinic, acknowledged):
    clinic.chart(ulcer(5), temperature(39))
    if acknowledged:
        care.act("acknowledge")
    clinic.wait(4 * DAY)
    assert (care.statuses(), "closed" in care.told()) == (["open"], False)
    care.act("record", note="Rang her; she is well")
    assert (care.statuses(), care.told()[-1]) == (["resolved"], "closed")


def test_evidence_that_is_set_aside_ends_no_emergency_that_awaits_an_action(care, clinic):
    clinic.chart(ulcer(5), temperature(39, id="t"))
    clinic.chart(temperature(39, -24 * 900, id="t"))
    assert (care.statuses(), care.history()[-1].action) == (["open"], "lapsed")


def test_time_ends_an_emergency_that_was_acted_on(care, clinic):
    clinic.chart(ulcer(5), temperature(39))
    care.act("record", note="Admitted")
    clinic.wait(4 * DAY)
    assert care.statuses() == ["resolved"]


@pytest.mark.parametrize(
    "proof",
    [
        procedure("0Y6J0Z1", 0) | {"code": concept("0Y6J0Z1", PCS)},
        gangrene(id="g", verificationStatus={"text": "entered-in-error"}),
        patient(deceasedDateTime=ago(0)),
    ],
)
def test_proof_ends_an_emergency_that_nobody_has_seen(care, clinic, proof):
    clinic.chart(condition("I96", 1, site="left foot", id="g"))
    clinic.chart(proof)
    assert [alert.active for alert in care.alerts()] == [False]


def merge(old, new):
    return patient(old, link=[{"type": "replaced-by", "other": {"reference": f"Patient/{new}"}}])


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(("old", "new"), [("p1", "p2"), ("p2", "p1")])
def test_a_dismissal_on_one_record_does_not_swallow_the_other_records_alert(
    care, clinic, order, old, new
):
    clinic.chart(gangrene())
    care.act("dismiss", reason="Wrong alert")
    clinic.chart(*diabetic("p2"), gangrene(patient="p2"))
    clinic.chart(merge(old, new), order=order)
    care.wait(MINUTE)
    (alert,) = [alert for alert in care.alerts() if alert.active]
    assert (alert.patient, alert.state) == (f"ehr|Patient/{new}", "open")
    assert pages(care) == ["raised", "raised"]


@pytest.mark.parametrize("order", [list, reversed])
def test_a_merge_pages_nobody_for_what_was_dismissed_long_before(care, clinic, order):
    clinic.chart(*diabetic("p2"), gangrene())
    care.act("dismiss", reason="Wrong alert")
    clinic.wait(5 * HOUR)
    clinic.chart(merge("p1", "p2"), order=order)
    assert (pages(care), care.statuses()) == (["raised"], ["dismissed"])
