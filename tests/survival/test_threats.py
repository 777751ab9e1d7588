from datetime import timedelta

import pytest

from footwatch.site import Site
from footwatch_survival.model import SurvivalModel
from tests.fhir import NOW, ago, assess, condition, diabetic, observation, procedure, ulcer
from tests.risk.charts import abi

MODEL = SurvivalModel(Site())
ULCER = ulcer(20, "left forefoot", id="u")
BYPASS, TOE_AMPUTATION = "112828007", "371186005"


def findings(*resources, model=MODEL):
    return list(assess(model, [*diabetic(), *resources]).findings)


def vital(code, value, unit):
    return lambda hours=1, value=value: observation(code, value, unit, hours / 24)


temperature = vital("8310-5", 38.1, "Cel")
heart = vital("8867-4", 91, "/min")
breath = vital("9279-1", 21, "/min")
cells = vital("6690-2", 12.1, "10*9/L")
CRP = observation("1988-5", 51, "mg/L")


def toe_pressure(value, days=1):
    return observation("toe_pressure", value, "mmHg", days, site="left foot")


def wound(code, answer, days=1):
    return observation(code, answer, days=days, wound="u")


EMERGENCIES = {
    "fever": [ULCER, temperature()],
    "fever 71 hours ago": [ULCER, temperature(71.9)],
    "fever that paracetamol hides": [ULCER, temperature(5), temperature(1, 37)],
    "two borderline SIRS signs, with a hint of infection": [ULCER, heart(), breath(), CRP],
    "two SIRS signs, one of them marked": [ULCER, heart(1, 106), breath()],
    "three borderline SIRS signs": [ULCER, heart(), breath(), cells()],
    "cold with high white cells": [ULCER, temperature(1, 35.9), cells(), CRP],
    "two signs a day apart": [ULCER, heart(1), cells(24.9), CRP],
    "coded sepsis": [ULCER, condition("A41.9", 3)],
    "low ankle index": [ULCER, abi(0.59)],
    "low index 180 days ago": [ULCER, abi(0.3, 180)],
    "low toe pressure behind a stiff ankle": [ULCER, abi(1.5), toe_pressure(39)],
    "ankle worse since a good toe pressure": [ULCER, toe_pressure(80, 60), abi(0.3)],
    "the other leg bypassed": [ULCER, abi(0.3, 9), procedure(BYPASS, 5, site="right")],
    "ischaemic again after bypass": [ULCER, procedure(BYPASS, 5, site="left"), abi(0.3)],
    "ischaemic ulcer coded": [condition("I70.245", 5)],
    "ulcer with rest pain": [ULCER, condition("I70.222", 5)],
    "gangrene": [condition("I96", 90)],
    "gangrene of the other foot than was cut": [
        condition("I70.262", 9),
        procedure(TOE_AMPUTATION, 5, site="right"),
    ],
    "heel gangrene after a toe was cut": [
        condition("I96", 9, site="left heel"),
        procedure(TOE_AMPUTATION, 5, site="left"),
    ],
    "gangrene after an amputation": [procedure(TOE_AMPUTATION, 30), condition("I96", 2)],
    "acute ischaemia": [condition("I74.3", 14)],
    "osteomyelitis of the foot": [condition("M86.172", 5)],
    "unplaced osteomyelitis with an ulcer": [ULCER, condition("M86.9", 5)],
    "suspected osteomyelitis": [
        condition("M86.172", 5, verificationStatus={"coding": [{"code": "provisional"}]})
    ],
    "probes to bone": [ULCER, observation("probe_to_bone", "positive", site="left foot")],
    "bone seen 90 days ago": [ulcer(200, "left forefoot", id="u"), wound("39114-4", "bone", 90)],
    "infected down to tendon": [ULCER, wound("39114-4", "tendon"), condition("L03.116", 2)],
    "foot infection with SIRS": [condition("L03.032", 2), heart(), cells()],
}
QUIET = {
    "ulcer alone": [ULCER],
    "fever alone": [temperature(), heart()],
    "exactly 38": [ULCER, temperature(1, 38)],
    "exactly 100.4 F": [ULCER, observation("8310-5", 100.4, "[degF]")],
    "fever 72 hours ago": [ULCER, temperature(72.1)],
    "fever with a healed ulcer": [ulcer(20, status="resolved"), temperature()],
    "fever with a visit's ulcer code from years ago": [
        ulcer(900, encounter={"reference": "Encounter/e"}),
        temperature(),
    ],
    "one SIRS sign twice": [ULCER, heart(1), heart(2), CRP],
    "two borderline SIRS signs alone": [ULCER, heart(), breath()],
    "SIRS limits": [ULCER, heart(1, 90), breath(1, 20), cells(1, 12), temperature(1, 36), CRP],
    "two signs over a day apart": [ULCER, heart(1), cells(25.1), CRP],
    "old sepsis": [ULCER, condition("A41.9", 4)],
    "mildly low index": [ULCER, abi(0.6)],
    "low index with no ulcer": [abi(0.3)],
    "low index of the other leg": [ULCER, abi(0.3, side="right")],
    "low index 181 days ago": [ULCER, abi(0.3, 181)],
    "low index since improved": [ULCER, abi(0.3, 9), abi(0.9)],
    "good toe pressure decides": [ULCER, abi(0.5), toe_pressure(70)],
    "revascularised": [ULCER, abi(0.3, 9), procedure(BYPASS, 5, site="left")],
    "ischaemic ulcer revascularised": [condition("I70.245", 9), procedure(BYPASS, 5)],
    "old gangrene": [condition("I96", 91)],
    "undated gangrene": [condition("I96")],
    "gangrene copied forward": [condition("I96", recordedDate=ago(d)) for d in (300, 150, 1)],
    "gangrene amputated": [condition("I96", 9), procedure(TOE_AMPUTATION, 5)],
    "gangrene of the bowel": [ULCER, condition("372070002", 2, site="bowel")],
    "old acute ischaemia": [condition("I74.3", 15)],
    "osteomyelitis of the spine": [ULCER, condition("60168000", 2, site="lumbar spine")],
    "osteomyelitis of the thigh": [ULCER, condition("M86.152", 2)],
    "unplaced osteomyelitis alone": [condition("M86.9", 2)],
    "bone last seen 91 days ago": [
        ulcer(200, "left forefoot", id="u"),
        wound("39114-4", "bone", 91),
        wound("39123-5", "improving"),
    ],
    "old foot infection": [condition("L03.032", 31)],
    "one sign of infection": [ULCER, wound("72301-5", "erythema")],
    "infection that has cleared": [
        ULCER,
        wound("72301-5", "erythema", 9),
        wound("72290-0", "purulent", 9),
        wound("72301-5", "intact"),
    ],
    "WIfI stage 2": [ULCER, wound("39114-4", "tendon"), abi(0.8)],
}
URGENT = {
    "foot infection": [condition("L03.032", 30)],
    "rest pain": [condition("I70.222", 90)],
    "two signs of infection": [ULCER, wound("72301-5", "erythema"), wound("72290-0", "purulent")],
    "WIfI stage 3": [ULCER, wound("39114-4", "tendon"), abi(0.79)],
}


@pytest.mark.parametrize("case", EMERGENCIES)
def test_limb_threat(case):
    (finding,) = findings(*EMERGENCIES[case])
    assert (finding.kind, finding.urgency) == ("limb_threat", "emergency")
    assert finding.evidence


@pytest.mark.parametrize("case", QUIET)
def test_no_finding(case):
    assert findings(*QUIET[case]) == []


@pytest.mark.parametrize("case", URGENT)
def test_active_foot_problem(case):
    (finding,) = findings(*URGENT[case])
    assert (finding.kind, finding.urgency, finding.foot) == (
        "active_foot_problem",
        "urgent",
        "left",
    )


def test_a_fever_names_its_wound_and_its_end():
    (finding,) = findings(ULCER, temperature(2))
    assert (finding.foot, finding.wound) == ("left", "Condition/u")
    assert finding.expires == (NOW + timedelta(hours=70)).isoformat()


def test_severity_grows_as_things_get_worse():
    chart, severities = [ULCER], []
    for worse in (temperature(), heart(), abi(0.5), abi(0.3, 0), condition("I96", 0)):
        chart.append(worse)
        severities += [finding.severity for finding in findings(*chart)]
    assert len(severities) == 5
    assert severities == sorted(set(severities))


def test_each_foot_has_its_own_finding():
    found = findings(ULCER, temperature(), condition("M86.171", 2))
    assert {(f.foot, f.wound) for f in found} == {("left", "Condition/u"), ("right", "")}


def test_a_site_can_change_a_threshold():
    model = SurvivalModel(Site(survival={"threat_ischaemia_grade": "1"}))
    assert findings(ULCER, abi(0.79), model=model)[0].kind == "limb_threat"
