"""What words alone raise, and what a clinician's verdict on them does."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.evidence.records import (
    LISTED,
    SURVIVAL,
    billed,
    drug,
    fever,
    found,
    report,
    resource,
    visit,
)
from tests.fhir import (
    ago,
    area,
    assess,
    chart_of,
    concept,
    condition,
    diabetic,
    observation,
    procedure,
    ulcer,
)
from tests.risk.charts import abi

WOUND = "There is a new ulcer on the left heel."
GANGRENE = "The left second toe is gangrenous."
POSSIBLE = [("possible_foot_problem", "urgent", "left")]
THREAT = [("limb_threat", "emergency", "left")]


def verdict(answer, sentence, days=0):
    given = {"valueCodeableConcept": concept(answer), "note": [{"text": sentence}]}
    return observation("quoted_sentence", None, days=days, **given)


def problem(text, days, **fields):
    return condition("x", code={"text": text}, recordedDate=ago(days), category=LISTED, **fields)


def order(reason, days=0):
    why = {"code": {"text": "MRI left foot"}, "reasonCode": [{"text": reason}]}
    return resource("ServiceRequest", status="active", authoredOn=ago(days), **why)


def complaint(text, days=0):
    return visit("EMER", days, reasonCode=[{"text": text}])


CASES = {
    "a wound": ([report(WOUND)], POSSIBLE),
    "a toe's wound, beside a charted forefoot's": (
        [ulcer(30, "left forefoot"), report("Ulcer of the left 5th toe redressed.")],
        [],
    ),
    "a new toe's wound, beside a charted forefoot's": (
        [ulcer(30, "left forefoot"), report("New ulcer of the left 5th toe.")],
        POSSIBLE,
    ),
    "a wound, 14 days ago": ([report(WOUND, 14)], POSSIBLE),
    "a wound, 15 days ago": ([report(WOUND, 15)], []),
    "several problems of one foot": ([report(WOUND), report("Left foot cellulitis.")], POSSIBLE),
    "a complaint": ([complaint("left foot wound")], POSSIBLE),
    "a drug's reason": (
        [drug("cefalexin", 0, reasonCode=[{"text": "left foot infection"}])],
        POSSIBLE,
    ),
    "an uncoded problem": ([problem("Ulcer of left great toe", 1)], POSSIBLE),
    "a flowsheet's answer": ([observation("x", "Yes", code={"text": "Left foot ulcer"})], POSSIBLE),
    "a flowsheet's denial": ([observation("x", "No", code={"text": "Left foot ulcer"})], []),
    "a wound that is charted": ([ulcer(20), report(WOUND)], []),
    "a wound on the other foot": ([ulcer(20, "right heel"), report(WOUND)], POSSIBLE),
    "a wound elsewhere on that foot": ([ulcer(20, "left great toe"), report(WOUND)], POSSIBLE),
    "a wound said since to have healed": (
        [report(WOUND, 12), report("Left heel ulcer has healed.")],
        [],
    ),
    "a sentence copied for a month": ([report(WOUND, days) for days in (30, 20, 10, 0)], []),
    "the same complaint at a new visit": (
        [complaint("left foot wound", d) for d in (30, 0)],
        POSSIBLE,
    ),
    "gangrene": ([report(GANGRENE)], THREAT),
    "gas, placed by the title": ([report("Soft tissue gas.", title="XR left foot")], THREAT),
    "gas in the bowel": ([ulcer(20), report("Free gas.", title="XR abdomen")], []),
    "an order's suspicion": ([order("concern for osteomyelitis")], THREAT),
    "gangrene, since amputated": (
        [report(GANGRENE, 5), procedure("371186005", 2, site="left second toe")],
        [],
    ),
    "a suspicion that a scan rules out": (
        [order("r/o osteomyelitis", 5), report("No osteomyelitis.", title="MRI left foot")],
        [],
    ),
    "a finding that an X-ray does not show": (
        [
            report("Osteomyelitis.", 5, "MRI left foot"),
            report("No osteomyelitis.", title="XR left foot"),
        ],
        THREAT,
    ),
    "a low index in a report": ([ulcer(20), report("ABI left 0.35, right 0.9.")], THREAT),
    "a low index of the other leg": ([ulcer(20), report("ABI left 0.9, right 0.35.")], []),
    "a low index with no wound": ([report("ABI left 0.35.")], []),
    "a low index, since bypassed": (
        [ulcer(20), report("Left ABI 0.35.", 5), procedure("112828007", 2, site="left")],
        [],
    ),
    "absent pulses": ([ulcer(20), report("Left pedal pulses absent.")], THREAT),
    "absent pulses with a good index": (
        [ulcer(20), report("Left pedal pulses absent. Left ABI 1.0.")],
        [],
    ),
    "a flowsheet's denial of several things": (
        [observation("x", "N", code={"text": "Red, hot, swollen foot"})],
        [],
    ),
    "a wound with fever": ([report(WOUND, 40), fever()], THREAT),
    "an old listed wound with fever": ([problem("Ulcer of left heel", 200), fever()], THREAT),
    "a resolved uncoded wound with fever": (
        [problem("Ulcer of left heel", 9, status="resolved"), fever()],
        [],
    ),
    "a charted wound with fever in words": ([ulcer(20), complaint("fever and rigors")], THREAT),
    "fever in words alone": ([complaint("fever and rigors")], []),
    "a wound with a low index": ([report(WOUND), abi(0.3)], THREAT),
    "infection with no place, beside an ulcer": (
        [ulcer(20), report("The wound is infected.")],
        POSSIBLE,
    ),
    "infection with no place, alone": ([report("The wound is infected.")], []),
    "rejected": ([report(GANGRENE, 1), verdict("rejected", GANGRENE)], []),
    "rejected, and copied forward": (
        [report(GANGRENE, 3), verdict("rejected", GANGRENE, 2), report(GANGRENE)],
        [],
    ),
    "rejected, and then a fever": ([report(WOUND, 3), verdict("rejected", WOUND, 2), fever()], []),
    "rejected, and said in other words": (
        [report(GANGRENE, 3), verdict("rejected", GANGRENE, 2), report("Left foot gangrene.")],
        THREAT,
    ),
    "rejected, and complained of again": (
        [
            complaint("left foot wound", 9),
            verdict("rejected", "left foot wound", 8),
            complaint("left foot wound"),
        ],
        POSSIBLE,
    ),
    "confirmed, which lasts as a code does": (
        [report(GANGRENE, 40), verdict("confirmed", GANGRENE, 39)],
        THREAT,
    ),
    "rejected, and then confirmed": (
        [report(GANGRENE, 3), verdict("rejected", GANGRENE, 2), verdict("confirmed", GANGRENE)],
        THREAT,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_what_words_raise(case):
    resources, expected = CASES[case]
    assert found(*resources) == expected


def test_the_finding_quotes_the_sentence_and_keeps_no_other():
    note = report(f"Lives with her daughter. {WOUND} Follow up in a week.")
    (finding,) = assess(SURVIVAL, [*diabetic(), note]).findings
    assert [item.quote for item in finding.evidence] == [WOUND]
    assert WOUND in finding.evidence[0].text
    assert "daughter" not in repr(chart_of([*diabetic(), note]).record.facts)


def test_gangrene_that_is_coded_is_not_put_to_a_clinician():
    both = [*diabetic(), billed("I70.262", 1), report(GANGRENE)]
    (finding,) = assess(SURVIVAL, both).findings
    assert not any(item.quote for item in finding.evidence)


def test_a_confirmed_wound_is_on_the_chart():
    (wound,) = chart_of([*diabetic(), report(WOUND, 1), verdict("confirmed", WOUND)]).wounds
    assert (wound.site.label, wound.open) == ("left heel", True)


HEALED = "The left heel ulcer has healed."


@pytest.mark.parametrize(
    ("resources", "still_open"),
    [
        ([ulcer(60), report(HEALED)], [False]),
        ([ulcer(60, "right heel"), report(HEALED)], [True]),
        ([ulcer(3), report(HEALED)], [True]),
        ([ulcer(60), area(2, 0, site="left heel"), report(HEALED)], [True]),
        ([ulcer(60), report(HEALED, 90), report(HEALED)], [True]),
        ([ulcer(400, abatementDateTime=ago(300)), ulcer(60), report(HEALED)], [False, True]),
        (
            [ulcer(60), ulcer(30, "left great toe"), report("Left foot ulcer has healed.")],
            [True, True],
        ),
    ],
)
def test_words_close_only_the_wound_that_they_must_mean(resources, still_open):
    assert [wound.open for wound in chart_of([*diabetic(), *resources]).wounds] == still_open


@settings(max_examples=40)
@given(st.lists(st.sampled_from(list(CASES)), min_size=2, max_size=3), st.randoms())
def test_the_order_of_arrival_changes_nothing(cases, random):
    resources = list({r["id"]: r for case in cases for r in CASES[case][0]}.values())
    shuffled = random.sample(resources, len(resources))
    assert assess(SURVIVAL, diabetic() + shuffled) == assess(SURVIVAL, diabetic() + resources)
