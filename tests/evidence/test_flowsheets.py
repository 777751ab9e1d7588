"""Rows that say something only together: a flowsheet's, a panel's and a questionnaire's."""

from itertools import permutations

import pytest

from tests.evidence.records import found, resource
from tests.fhir import ago, chart_of, diabetic, observation, ulcer

POSSIBLE = [("possible_foot_problem", "urgent", "left")]
THREAT = [("limb_threat", "emergency", "left")]


def row(question, answer, unit=None, days=0.1, **fields):
    return observation("x", answer, unit, days, code={"text": question}, **fields)


def panel(title, answers):
    parts = [{"code": {"text": q}, "valueString": a} for q, a in answers.items()]
    return row(title, None, component=parts)


def form(answers):
    kinds = {bool: "valueBoolean", str: "valueString", int: "valueInteger"}
    items = [
        {"linkId": str(number), "text": question, "answer": [{kinds[type(answer)]: answer}]}
        for number, (question, answer) in enumerate(answers.items())
    ]
    return resource("QuestionnaireResponse", status="completed", authored=ago(0.1), item=items)


COLD, PALE = row("LLE Temperature", "Cold"), row("LLE Color", "Pale")
SWOLLEN = row("Oedema", "Marked", site="left midfoot")
INJURY = row("Skin Abnormality Type", "Pressure injury")
CASES = {
    "a cold, pale leg": ([COLD, PALE], THREAT),
    "a cold leg alone": ([row("LLE Temperature/Moisture", "Cool;Dry")], []),
    "rows that are typed minutes apart": ([COLD, row("LLE Color", "Pale", days=0.105)], THREAT),
    "signs on different days": ([COLD, row("LLE Color", "Pale", days=2)], []),
    "signs in different legs": ([COLD, row("RLE Color", "Pale")], []),
    "mottled, with no signal": (
        [row("Left foot colour", "Mottled"), row("Left foot Doppler signal", "Absent")],
        THREAT,
    ),
    "pale, with no pulse": ([PALE, row("L Pedal Pulse", "Absent")], []),
    "red and swollen": ([SWOLLEN, row("Erythema", "Present", site="left midfoot")], POSSIBLE),
    "swollen, and as warm as it should be": ([SWOLLEN, row("Left foot skin", "Warm")], []),
    "a wound whose part and side have rows of their own": (
        [row("Incision, Wound Location", "Heel"), row("Wound Laterality", "Left"), INJURY],
        POSSIBLE,
    ),
    "a wound elsewhere": ([row("Wound Location", "Sacrum"), INJURY], []),
    "bone in a wound": (
        [row("Wound Location", "Left heel"), row("Exposed Structures", "Bone")],
        THREAT,
    ),
    "a grade as a number": ([row("Wagner grade", 4, site="left foot")], THREAT),
    "a harmless grade": ([row("WIfI Ischemia Grade", 1, site="left foot")], []),
    "a panel": (
        [panel("Wound assessment", {"Location": "Heel, left", "Type": "Pressure injury"})],
        POSSIBLE,
    ),
    "a panel in which one part is a measure": (
        [
            panel(
                "Foot ulcer assessment",
                {"Site": "Left heel", "Pedal pulses": "Present", "IDSA grade": "4 - Severe"},
            )
        ],
        THREAT,
    ),
    "a questionnaire": ([form({"Left foot skin": "Open ulceration"})], POSSIBLE),
    "a questionnaire's yes": (
        [form({"Wound location": "L 4th toe", "Any gangrenous tissue?": True})],
        THREAT,
    ),
    "a questionnaire's no": ([form({"Ulcer or gangrene of the left foot?": False})], []),
    "a questionnaire about the past and the family": (
        [form({"Have you ever had a foot ulcer?": True, "Family member with gangrene?": True})],
        [],
    ),
}


@pytest.mark.parametrize(("rows", "wanted"), CASES.values(), ids=CASES)
def test_rows_are_read_together_in_any_order(rows, wanted):
    for order in permutations(rows):
        assert found(*order) == wanted


def sizes(*rows):
    size = [row("Wound Length", 2, "cm"), row("Wound Width", 2, "cm")]
    chart = chart_of([*diabetic(), *size, *rows])
    return [(wound.site.label, wound.measured) for wound in chart.wounds]


def test_a_size_is_of_the_wound_that_the_location_names():
    assert sizes(row("Wound Location", "Left heel")) == [("left heel", True)]
    toe = ulcer(10, "right hallux")
    assert sizes(toe) == [("right great toe", True)]
    assert sizes(toe, row("Wound Location", "Sacrum")) == [("right great toe", False)]


def test_with_two_locations_a_size_is_of_neither():
    assert sizes(row("Wound Location", "Left heel"), row("Wound Location", "Sacrum")) == []


def test_two_wounds_that_are_charted_in_turn_keep_their_own_sizes():
    later = [row("Wound Location", "Sacrum", days=0.095), row("Wound Area", 30, "cm2", 0.095)]
    assert sizes(row("Wound Location", "Left heel"), *later) == [("left heel", True)]


def test_a_questionnaire_gives_measures_by_their_names():
    chart = chart_of([*diabetic(), form({"Left toe pressure (mmHg)": 24})])
    assert [(v.value, v.site.side) for v in chart.series("toe_pressure")] == [(24, "left")]
