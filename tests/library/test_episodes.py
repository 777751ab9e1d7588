from datetime import timedelta

import pytest

from tests.fhir import ago, chart_of, condition, diabetic, procedure, ulcer

INFECTION, GANGRENE = ("128276007", "foot_infection", 30), ("I96", "gangrene", 90)


@pytest.mark.parametrize(
    ("illness", "coded", "amputated", "current"),
    [
        (INFECTION, [20, 1], None, True),
        (INFECTION, [100, 1], None, True),
        (INFECTION, [110, 100, 1], None, True),
        (INFECTION, [400, 200, 1], None, True),
        (INFECTION, [57, 43, 29, 15, 1], None, False),
        (GANGRENE, [1_100, 735, 370, 2], None, False),
        (GANGRENE, [150, 120, 80, 40, 2], None, False),
        (GANGRENE, [400, 300, 200, 2], 205, True),
        (GANGRENE, [400, 300, 200, 2], 5, False),
    ],
)
def test_a_recurrence_is_current_and_a_copied_code_is_not(illness, coded, amputated, current):
    code, concept, window = illness
    record = [*diabetic(), *(condition(code, recordedDate=ago(days)) for days in coded)]
    record += [procedure("371186005", amputated)] if amputated else []
    assert bool(chart_of(record).current(concept, timedelta(window))) == current


@pytest.mark.parametrize(("status", "days_since_it_began"), [("recurrence", 2), ("active", 700)])
def test_a_reopened_entry_begins_when_it_was_recorded_again(status, days_since_it_began):
    chart = chart_of([*diabetic(), ulcer(700, status=status, recordedDate=ago(2))])
    assert (chart.now - chart.wounds[0].began).days == days_since_it_began
