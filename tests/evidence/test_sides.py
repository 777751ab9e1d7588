"""An operation or a result ends an emergency only on its own leg, and for what it covers."""

import pytest

from tests.evidence.records import SURVIVAL, emergencies, from_v2, reasons, threatened
from tests.fhir import assess, concept, condition, diabetic, observation, procedure, ulcer
from tests.gateway.messages import at, dg1, message, pid, segment
from tests.risk.charts import abi

CPT, PCS = "http://www.ama-assn.org/go/cpt", "http://www.cms.gov/Medicare/Coding/ICD10"
BYPASS, TOE = "112828007", "371186005"
RIGHT_ISCHAEMIA = condition("I70.235", 9)
BOTH_ISCHAEMIC = [RIGHT_ISCHAEMIA, condition("I70.245", 9)]


def coded(code, system=PCS, days=5, **fields):
    return procedure(TOE, days, **fields) | {"code": concept(code, system)}


def gangrene(site):
    return condition("I96", 9, site=site)


@pytest.mark.parametrize(
    ("code", "left"),
    [
        *[(f"047{artery}3ZZ", ["right"]) for artery in "DJLNQSUW"],
        *[(f"04C{artery}0ZZ", ["left"]) for artery in "CHKMPRTV"],
        ("041K09L", ["left"]),
        ("041K0JJ", ["right"]),  # from the right femoral artery to the left
        ("041C0JK", []),
        ("041K09S", ["left", "right"]),  # to a vein
        ("041C093", ["left", "right"]),  # to a kidney
    ],
)
def test_a_revascularisation_clears_the_leg_that_it_feeds(code, left):
    assert threatened(*BOTH_ISCHAEMIC, coded(code)) == left


def test_the_left_angioplasty_leaves_the_right_emergency():
    assert threatened(RIGHT_ISCHAEMIA, coded("047L3ZZ")) == ["right"]
    assert threatened(ulcer(20, "right heel"), abi(0.3, 9, "right"), coded("047L3ZZ")) == ["right"]


@pytest.mark.parametrize("code", ["M00.072", "M00.172", "M00.272", "M00.872"])
def test_septic_arthritis_is_on_its_own_foot(code):
    assert threatened(ulcer(20, "right heel"), condition(code, 2)) == ["left"]


@pytest.mark.parametrize(
    "both",
    [
        condition("I70.263", 9),
        gangrene("bilateral feet"),
        condition("I96", 9, bodySite=[{"text": "left foot"}, {"text": "right foot"}]),
    ],
)
def test_one_legs_amputation_leaves_the_other_half_of_a_bilateral_disease(both):
    assert threatened(both) == ["left", "right"]
    assert threatened(both, coded("0Y6J0Z1")) == ["right"]


@pytest.mark.parametrize(
    "operation",
    [
        coded("37228-LT", CPT),
        coded("37228", CPT, bodySite=[concept("LT", "urn:oid:2.16.840.1.113883.6.285")]),
        coded("37228", CPT, extension=[{"url": "x/modifier", "valueCoding": {"code": "LT"}}]),
        procedure(TOE, 5)
        | {"code": {"coding": [{"system": CPT, "code": c} for c in ("37228", "LT")]}},
    ],
)
def test_a_cpt_modifier_gives_the_side(operation):
    assert threatened(*BOTH_ISCHAEMIC, operation) == ["right"]


@pytest.mark.parametrize("modifier", ["TA", *(f"T{n}" for n in range(1, 10))])
def test_a_toe_modifier_names_one_toe(modifier):
    toes = [gangrene("left great toe"), gangrene("right third toe")]
    left = {"TA": ["right"], "T7": ["left"]}.get(modifier, ["left", "right"])
    assert threatened(*toes, coded(f"28820-{modifier}", CPT)) == left


def pr1(modifier, days=5):
    return segment("PR1", f1=1, f3="37228^^C4", f5=at(days), f16=modifier)


@pytest.mark.parametrize(
    ("kind", "operations", "sent", "left"),
    [
        ("A08", [pr1("LT")], 0, ["right"]),
        ("A08", [pr1("59~RT")], 0, ["left"]),
        ("A08", [pr1("50")], 0, []),
        ("A08", [pr1("LT"), pr1("RT")], 0, []),
        ("A08", [pr1("LT~53")], 0, ["left", "right"]),
        ("A05", [pr1("LT")], 0, ["left", "right"]),
        ("A08", [pr1("LT")], 8, ["left", "right"]),
    ],
)
def test_pr1_16_gives_the_side_of_what_was_done(kind, operations, sent, left):
    coding = [dg1(code, 9) for code in ("E11.9", "I70.235", "I70.245")]
    resources = from_v2(message(f"ADT^{kind}", pid(), *coding, *operations, days=sent))
    assert emergencies(assess(SURVIVAL, resources)) == left


UNSUCCESSFUL = concept("385671000")
NO_PROOF = {
    **{
        status: [RIGHT_ISCHAEMIA, procedure(BYPASS, 5, site="right", status=status)]
        for status in ("in-progress", "stopped", "on-hold", "unknown", "aborted", "planned")
    },
    "failed": [RIGHT_ISCHAEMIA, procedure(BYPASS, 5, site="right", outcome=UNSUCCESSFUL)],
    "no side": [RIGHT_ISCHAEMIA, condition("I70.212", 30), procedure(BYPASS, 5)],
    "no side, after a low index in each leg": [
        abi(0.7, 9, "left"),
        ulcer(20, "right heel"),
        abi(0.3, 9, "right"),
        procedure(BYPASS, 5),
    ],
    "two sides": [RIGHT_ISCHAEMIA, coded("047L3ZZ", site="right leg")],
    "due in hours": [RIGHT_ISCHAEMIA, procedure(BYPASS, -0.5, site="right")],
    "in the arm": [RIGHT_ISCHAEMIA, procedure("76580007", 5, site="right arm")],
    "one toe of two": [gangrene("right first and second toes"), coded("0Y6R0Z0")],
    "another ray": [gangrene("right great toe"), coded("0Y6M0Z8")],
    "a toe, but not the heel": [gangrene("right heel and toes"), coded("0Y6P0Z0")],
    "a foot, but not the calf": [gangrene("right calf"), coded("0Y6M0Z0")],
    "an unknown level": [gangrene("right midfoot"), procedure("397117006", 5, site="right")],
    "a toe, with bone infection under a heel ulcer": [
        ulcer(30, "right heel"),
        condition("M86.171", 9),
        coded("0Y6P0Z0"),
    ],
    "a normal index with no side": [RIGHT_ISCHAEMIA, observation("77194-9", 1.0, "1", 1)],
    "a normal toe pressure with no side": [
        ulcer(20, "right heel"),
        abi(0.3, 9, "right"),
        observation("toe_pressure", 90, "mmHg", 1),
    ],
    "gangrene that ended before it began": [
        condition("I70.261", 9, abatementDateTime="2001-02-03")
    ],
}


@pytest.mark.parametrize("case", NO_PROOF)
def test_what_proves_nothing_ends_nothing(case):
    assert threatened(*NO_PROOF[case]) == ["right"]


@pytest.mark.parametrize(("case", "asked"), [("no side", "which leg"), ("stopped", "completed")])
def test_a_doubtful_operation_is_listed(case, asked):
    assert asked in reasons(assess(SURVIVAL, [*diabetic(), *NO_PROOF[case]]))


@pytest.mark.parametrize(
    ("site", "code"),
    [("right heel", "0Y6M0Z0"), ("right fifth toe", "0Y6M0Z8"), ("right foot", "0Y6P0Z0")],
)
def test_an_amputation_ends_what_it_takes(site, code):
    assert threatened(gangrene(site), coded(code)) == []
