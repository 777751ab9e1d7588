import pytest

from footwatch.site import Site
from footwatch_risk.model import RiskModel
from tests.fhir import ago, assess, condition, diabetic, observation

MODEL = RiskModel(Site())
NEUROPATHY = condition("E11.42", 400)


def found(kind, *resources):
    findings = assess(MODEL, [*diabetic(), *resources]).findings
    return [finding for finding in findings if finding.kind == kind]


def pair(days, gap, left="heel", right="heel", hours_apart=0):
    return [
        observation("39106-0", 30.1 + gap, "Cel", days, site=f"left {left}"),
        observation("39106-0", 30.1, "Cel", days + hours_apart / 24, site=f"right {right}"),
    ]


@pytest.mark.parametrize(
    ("readings", "foot"),
    [
        (pair(1, 2.3) + pair(0, 2.3), "left"),
        (pair(1, -2.3) + pair(0, -2.3), "right"),
        (pair(1, 2.2) + pair(0, 2.2), None),
        (pair(0, 5), None),
        (pair(2, 3) + pair(0, 3), None),
        (pair(1, 3) + pair(0, -3), None),
        (pair(2, 3) + pair(1, 3) + pair(0, 1), None),
        (pair(4, 3) + pair(3, 3) + pair(0, 3), "left"),
        (pair(8, 3) + pair(7, 3), "left"),
        (pair(9, 3) + pair(8, 3), None),
        (pair(1, 3, right="hallux") + pair(0, 3, right="hallux"), None),
        (pair(1, 3) + pair(0, 3, "hallux", "hallux"), None),
        (pair(1, 3, hours_apart=3) + pair(0, 3, hours_apart=3), None),
        (pair(1, 3, "knee", "knee") + pair(0, 3, "knee", "knee"), None),
    ],
)
def test_hot_spot(readings, foot):
    assert [spot.foot for spot in found("hot_spot", *readings)] == ([foot] if foot else [])


def test_four_degrees_fahrenheit_is_a_hot_spot():
    readings = [
        observation("39106-0", value, "[degF]", day, site=f"{side} heel")
        for day in (0, 1)
        for side, value in (("left", 90), ("right", 86))
    ]
    assert len(found("hot_spot", *readings)[0].evidence) == 4


def test_newly_coded_charcot_says_no_weight_bearing():
    (finding,) = found("suspected_charcot", condition("M14.672", 30))
    assert (finding.foot, finding.urgency) == ("left", "urgent")
    assert "no weight-bearing" in finding.summary


def test_old_closed_or_recoded_charcot_is_history():
    assert not found("suspected_charcot", condition("E11.610", 31))
    assert not found("suspected_charcot", condition("E11.610", 3, status="resolved"))
    yearly = [condition("E11.610", recordedDate=ago(days)) for days in (367, 2)]
    assert not found("suspected_charcot", *yearly)


def sign(name, side="left", days=0, answer="yes"):
    return observation(name, answer, days=days, site=f"{side} foot")


def test_a_hot_swollen_foot_with_neuropathy():
    hot, swollen = sign("foot_warmth", days=14), sign("foot_swelling", days=14)
    assert found("suspected_charcot", hot, swollen, NEUROPATHY)[0].foot == "left"
    assert found("suspected_charcot", *pair(1, 3), *pair(0, 3), swollen, NEUROPATHY)
    assert not found("suspected_charcot", hot, swollen)
    assert not found("suspected_charcot", hot, sign("foot_swelling", "right"), NEUROPATHY)
    assert not found("suspected_charcot", hot, sign("foot_swelling", days=15), NEUROPATHY)
    settled = sign("foot_swelling", answer="no")
    assert not found("suspected_charcot", hot, swollen, settled, NEUROPATHY)


def test_signs_and_a_code_with_no_side_make_one_finding():
    chart = [sign("foot_warmth"), sign("foot_swelling"), NEUROPATHY, condition("E11.610", 1)]
    assert [finding.foot for finding in found("suspected_charcot", *chart)] == ["left"]
