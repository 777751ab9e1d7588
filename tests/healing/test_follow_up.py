"""Wounds that stay open, go unseen, or whose appointments are missed."""

from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from footwatch.chart.facts import (
    BodySite,
    Diagnosis,
    Encounter,
    Photo,
    Reading,
    Result,
    Statement,
    Treatment,
)
from tests.evidence.records import LISTED, billed, report
from tests.fhir import NOW, area, media, procedure, ulcer
from tests.healing.wounds import alerts, measured

LEFT, RIGHT = BodySite("left", on_foot=True), BodySite("right", on_foot=True)
HEEL_ULCER, DEBRIDEMENT = "L97.422", "312775003"


def fact(kind, days, resource_type="", **fields):
    known = {"source": "ehr", "subject": "Patient/p1", "time": NOW - timedelta(days=days)}
    return kind(resource=f"{resource_type or kind.__name__}/{days}", **known, **fields)


def appointment(days, answer="missed", **fields):
    return fact(
        Result, days, "Appointment", readings=(Reading("appointment", answer=answer),), **fields
    )


def said(site=LEFT, quote="The heel ulcer is clean.", **fields):
    return (Statement(frozenset({"wound"}), site, quote=quote, **fields),)


def care(concept, days, site=LEFT):
    return fact(Treatment, days, concepts=frozenset({concept}), site=site)


def codes(*days):
    return [billed(HEEL_ULCER, day) for day in days]


@pytest.mark.parametrize(
    ("since", "seen"),
    [
        (care("wound_care", 5), True),
        (care("offloading_cast", 5), True),
        (care("wound_care", 5, RIGHT), False),
        (fact(Diagnosis, 5, concepts=frozenset({"wound", "wound_seen"}), site=LEFT), True),
        (media({"url": "blob:1"}, 5, site="left foot"), True),
        (media({"url": "blob:1"}, 5), False),
        (fact(Result, 5, "DiagnosticReport", statements=said()), True),
        (fact(Result, 5, "DiagnosticReport", statements=said(RIGHT)), False),
        (report("Left heel ulcer redressed.", 5), True),
        (report("He did not attend. He has an ulcer on the left heel.", 5), False),
        (fact(Result, 5, "DiagnosticReport", statements=said(quote="")), False),
        (fact(Result, 5, "DiagnosticReport", statements=said(suspected=True)), False),
        (fact(Treatment, 5, concepts=frozenset(), statements=said()), False),
        (fact(Photo, 5, "DocumentReference", url="", from_home=True, statements=said()), False),
        (fact(Result, 5, "ServiceRequest", statements=said()), False),
        (fact(Encounter, 5, statements=said()), False),
        (appointment(5, "kept"), False),
        (appointment(5, statements=said()), False),
        (billed(HEEL_ULCER, 5), False),
    ],
)
def test_what_counts_as_seeing_a_wound(since, seen):
    assert ("visit_overdue" not in alerts([*measured({0: 2}, last=40), since])) == seen


def test_a_wound_that_was_only_ever_coded_is_overdue_from_its_first_code():
    assert "visit_overdue" not in alerts([*codes(21, 1), procedure(DEBRIDEMENT, 400)])
    assert "no examination on record" in alerts(codes(22, 1))["visit_overdue"].summary


@pytest.mark.parametrize(
    ("since", "severity"),
    [
        ([appointment(9)], 1),
        ([appointment(9), appointment(2)], 2),
        ([appointment(9), billed(HEEL_ULCER, 3), appointment(2, "kept")], 1),
        ([appointment(9), area(1.5, 3)], None),
        ([appointment(9), area(1.5, 9)], None),
        ([appointment(9), area(1.5, 5), appointment(2)], 1),
        ([appointment(30)], None),
    ],
)
def test_a_missed_appointment_counts_until_the_wound_is_seen(since, severity):
    found = alerts([*measured({0: 2}, last=16), *since]).get("visit_overdue")
    assert (found and found.severity) == severity


@pytest.mark.parametrize(
    ("resources", "alerted"),
    [
        (codes(84, 56, 28, 1), True),
        (codes(83, 56, 28, 1), False),
        (measured({0: 9, 28: 4, 56: 1.5, 84: 0.4}), True),
        (measured({0: 9, 28: 4, 56: 1.5, 84: 0}), False),
        ([ulcer(500), procedure(DEBRIDEMENT, 3, site="left foot")], True),
        # Nothing says that it was still open near its twelfth week.
        (codes(85, 70), False),
    ],
)
def test_twelve_weeks_open_is_not_healing(resources, alerted):
    assert ("not_healing" in alerts(resources)) == alerted


def test_a_code_that_was_never_closed_raises_one_alert_at_most():
    carried = [ulcer(2000, category=LISTED), *codes(*range(10, 2000, 90)), appointment(20)]
    (found,) = alerts(carried).values()
    assert [sign.name for sign in found.signs] == ["visit_overdue"]
    assert not alerts([*codes(2000, 1950, 1900), appointment(20)])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(22, 4000), st.lists(st.integers(0, 21), max_size=3))
def test_neither_time_nor_codes_quieten_a_measured_wound(last, coded):
    assert "visit_overdue" in alerts([*measured({0: 2, 28: 3}, last), *codes(*coded)])
