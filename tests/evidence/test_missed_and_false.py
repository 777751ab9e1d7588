"""Emergencies that no single code states, and codes that only look like one."""

import pytest

from footwatch.site import Site
from footwatch_risk.model import RiskModel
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
    assess,
    chart_of,
    concept,
    condition,
    diabetic,
    observation,
    patient,
    procedure,
    ulcer,
)
from tests.risk.charts import abi

ULCER = ulcer(20, "left forefoot")
WHO = "http://hl7.org/fhir/sid/icd-10"
BYPASS, TOE_OFF, LEG_OFF = "112828007", "371186005", "88312006"
STAY = visit("IMP", 20, 8, id="stay")
IN_STAY = {"encounter": {"reference": "Encounter/stay"}}
HEALED = ulcer(200, "left heel", category=LISTED, abatementDateTime=ago(25))
PALLIATIVE = billed("Z51.5", 30)


def who(code, days=0, **fields):
    return billed(code, days, code=concept(code, WHO), **fields)


def vital(name, value, unit=None):
    return observation(name, value, unit, 0.01)


def pulse(answer, days=0):
    return observation("pedal_pulse", answer, days=days, site="left foot")


def index(value, days=1):
    return observation("tbi", value, "1", days, site="left foot")


PULSE, LOW_PRESSURE = vital("heart_rate", 112, "/min"), vital("systolic", 82, "mmHg")
EMERGENCIES = {
    "shock with no fever": [ULCER, PULSE, LOW_PRESSURE],
    "high lactate with a fast pulse": [ULCER, PULSE, vital("lactate", 4.2, "mmol/L")],
    "new confusion with a fast pulse": [ULCER, PULSE, vital("consciousness", "confused")],
    "NEWS2 of 5": [ULCER, vital("news2", 5)],
    "NEWS2 of 7 in heart failure": [ULCER, billed("I50.23", 1), vital("news2", 7)],
    "coded fever": [ULCER, billed("R50.9", 0)],
    "bacteraemia": [ULCER, billed("R78.81", 0)],
    "a low toe-brachial index": [ULCER, index(0.39)],
    "no pulse, newly": [ULCER, pulse("present", 30), pulse("absent")],
    "a blocked graft": [procedure(BYPASS, 90, site="left"), billed("T82.868A", 0)],
    "a necrotic stump": [procedure(LEG_OFF, 20, site="left"), billed("T87.54", 0)],
    "an infected stump with fever": [billed("T87.44", 0), fever()],
    "a debrided foot with fever": [procedure("312775003", 5, site="left foot"), fever()],
    "a cultured foot with fever": [report("", 2, "Wound culture, left heel"), fever()],
    "a diabetic skin infection with fever": [billed("E11.628", 0), billed("L08.9", 0), fever()],
    "a reason for a visit": [visit("EMER", 0, reasonCode=[concept("I70.262")])],
    "a coded conclusion": [report("", title="MRI left foot", conclusionCode=[concept("60168000")])],
    "an unknown code's name": [
        condition("x", 1, code={"coding": [{"code": "A1", "display": "Gangrene of left toe"}]})
    ],
    "old gangrene, first recorded today": [condition("I96", 120, recordedDate=ago(0))],
    "gangrene again, after the stay": [
        STAY,
        procedure(TOE_OFF, 15, site="left"),
        billed("I70.262", 0),
    ],
    "a discharge code for the other leg": [
        STAY,
        procedure(LEG_OFF, 15, site="right"),
        billed("I70.262", 5, **IN_STAY),
    ],
    "gangrene in a stay that is not over": [
        visit("IMP", 20, id="stay"),
        procedure(TOE_OFF, 15, site="left"),
        billed("I70.262", 1, **IN_STAY),
    ],
    "ischaemic again, months after a bypass": [
        billed("I70.245", 130),
        procedure(BYPASS, 120, site="left"),
        billed("I70.245", 0),
    ],
    "ischaemic again, as an emergency": [
        billed("I70.245", 30),
        procedure(BYPASS, 20, site="left"),
        visit("EMER", 0),
        billed("I70.245", 0),
    ],
    "new gangrene under palliative care": [PALLIATIVE, billed("I96", 0)],
    "known gangrene under palliative care, with sepsis": [
        ULCER,
        billed("I96", 40),
        PALLIATIVE,
        billed("A41.9", 0),
    ],
    "bone infection that an open ulcer covers": [ulcer(100, "left foot"), billed("M86.172", 75)],
    "a healed ulcer coded again, with fever": [HEALED, billed("E11.621", 1), fever()],
}
TREATED = [billed("M86.172", 30), drug("ceftriaxone", 29)]
EMERGENCIES |= {
    "bone infection in its first two weeks": [billed("M86.172", 14), drug("ceftriaxone", 13)],
    "treated bone infection with fever": [*TREATED, fever()],
    "treated bone infection, admitted again": [*TREATED, visit("IMP", 1), billed("M86.172", 1)],
}
URGENT = {
    "bone infection under treatment": [*TREATED, billed("M86.172", 1)],
    "one pulse newly absent": [ULCER, pulse("present"), pulse("absent")],
    "an open stump": [billed("T87.81", 0)],
    "an infected stump, coded at discharge": [
        STAY,
        procedure(LEG_OFF, 15, site="left"),
        billed("T87.44", 5, **IN_STAY),
    ],
    "a skin infection beside an ulcer": [ULCER, billed("L08.9", 0)],
    "an ulcer of the leg or foot": [who("L97")],
}
ROUTINE = {
    "known gangrene under palliative care": [billed("I96", 40), PALLIATIVE, billed("I96", 2)],
    "a healed ulcer coded again": [HEALED, billed("E11.621", 1)],
    "the same, with influenza": [HEALED, billed("E11.621", 1), billed("J10.1", 0), fever()],
}
QUIET = {
    "low pressure alone": [ULCER, LOW_PRESSURE],
    "NEWS2 of 4": [ULCER, vital("news2", 4)],
    "NEWS2 of 5 in heart failure": [ULCER, billed("I50.23", 1), vital("news2", 5)],
    "shock with no wound": [PULSE, LOW_PRESSURE],
    "a toe-brachial index of 0.4": [ULCER, index(0.4)],
    "a low toe-brachial index before a bypass": [
        ULCER,
        index(0.2, 9),
        procedure(BYPASS, 5, site="left"),
    ],
    "a pulse long absent": [ULCER, pulse("absent", 30), pulse("absent")],
    "no pulse, and a good pressure": [ULCER, pulse("absent"), abi(0.95)],
    "a blocked graft, with none in a leg": [ULCER, billed("T82.868A", 0)],
    "a skin infection somewhere, with fever": [billed("L08.9", 0), fever()],
    "a venous ulcer of the leg": [who("L97"), who("I83.0")],
    "a nail's culture with fever": [report("", 2, "Fungal culture, left great toe nail"), fever()],
    "a discharge code for an amputated leg": [
        STAY,
        procedure(LEG_OFF, 15, site="left"),
        billed("E11.52", 2, **IN_STAY),
    ],
    "a discharge code that names no stay": [
        STAY,
        procedure(TOE_OFF, 15, site="left"),
        billed("I96", 7),
    ],
    "gangrene copied past a major amputation": [
        billed("I70.262", 30),
        procedure(LEG_OFF, 25, site="left"),
        billed("I70.262", 0),
    ],
    "ischaemia copied past a bypass": [billed("I70.245", days) for days in (70, 40, 10)]
    + [procedure(BYPASS, 60, site="left")],
    "bone infection whose ulcer has healed": [HEALED, billed("M86.172", 75)],
    "a healed ulcer coded beside its history": [
        HEALED,
        billed("E11.621", 1),
        billed("Z86.31", 1),
        fever(),
    ],
    "a healed ulcer coded beside a note of healing": [
        HEALED,
        billed("E11.621", 1),
        report("Left foot ulcer remains healed.", 1),
        fever(),
    ],
}
WANTED = {"emergency": EMERGENCIES, "urgent": URGENT, "routine": ROUTINE, None: QUIET}


@pytest.mark.parametrize(("urgency", "case"), [(u, case) for u in WANTED for case in WANTED[u]])
def test_urgency(urgency, case):
    assert [each[1] for each in found(*WANTED[urgency][case])] == [urgency] * bool(urgency)


def test_another_cause_of_fever_is_named():
    flu = billed("J10.1", 0)
    flu["code"]["text"] = "Influenza"
    (finding,) = assess(SURVIVAL, [*diabetic(), ULCER, fever(), flu]).findings
    assert finding.urgency == "emergency"
    assert finding.summary.endswith("Also on record: Influenza")


def test_shock_is_a_worse_sign_than_sepsis():
    def level(*more):
        (finding,) = assess(SURVIVAL, [*diabetic(), ULCER, fever(), PULSE, *more]).findings
        return next(sign.level for sign in finding.signs if sign.name == "sepsis")

    assert level(LOW_PRESSURE) > level()


@pytest.mark.parametrize(
    ("resources", "feet"),
    [
        ([billed("E11.610", 900), billed("M14.671", 900), billed("M14.672", 1)], ["left"]),
        ([billed("M14.672", 900, abatementDateTime=ago(700)), billed("M14.672", 1)], ["left"]),
        ([billed("M14.672", 900), billed("M14.672", 1)], []),
        ([billed("E11.42", 900), billed("S93.325A", 1)], ["left"]),
        ([billed("S93.325A", 1)], []),
    ],
)
def test_a_new_charcot_foot(resources, feet):
    findings = assess(RiskModel(Site()), [*diabetic(), *resources]).findings
    assert [each.foot for each in findings if each.kind == "suspected_charcot"] == feet


def hba1c(value, days):
    return observation("4548-4", value, "%", days)


@pytest.mark.parametrize(
    ("resources", "shown_by"),
    [
        ([hba1c(6.5, 700), hba1c(6.5, 0)], "HbA1c"),
        ([hba1c(6.5, 740), hba1c(6.5, 0)], ""),
        ([hba1c(6.4, 100), hba1c(7.9, 0)], ""),
        ([hba1c(7, 0), hba1c(7, 0)], ""),
        ([hba1c(8, 0)], "HbA1c"),
        ([drug("insulin glargine", 9)], "insulin"),
        ([drug("gliclazide 80mg tablets", 9)], "a sulfonylurea"),
        ([drug("insulin regular", 9, "MedicationAdministration")], ""),
        ([visit("IMP", 10, 5), drug("insulin lispro", 9)], ""),
        ([visit("OBSENC", 10, 8), drug("insulin lispro", 9)], ""),
        ([drug("insulin regular", 9, "MedicationDispense")], ""),
        ([drug("Insulin Response Enhancers - Biguanides", 9)], ""),
        (
            [visit("IMP", 10, 5), drug("insulin glargine", 6, category=[concept("discharge")])],
            "insulin",
        ),
        ([billed("O24.414", 30), drug("insulin glargine", 9)], ""),
        ([drug("metformin", days) for days in (90, 60, 30)], ""),
        ([drug("metformin", 90), hba1c(6.6, 0)], "HbA1c and a glucose-lowering drug"),
        ([report("Diabetic foot ulcer, left heel.")], "a note"),
    ],
)
def test_probable_diabetes(resources, shown_by):
    chart = chart_of([patient(), *resources])
    assert (chart.probable_diabetes, chart.in_scope) == (shown_by, bool(shown_by))


def test_diagnosed_diabetes_is_not_marked_probable():
    assert assess(SURVIVAL, [*diabetic(), hba1c(11, 0)]).demographics.probable_diabetes == ""
    assert assess(SURVIVAL, [patient(), hba1c(11, 0)]).demographics.probable_diabetes == "HbA1c"


def test_an_appointment_is_filed_under_its_patient_and_not_its_clinician():
    people = [{"actor": {"reference": name}} for name in ("Practitioner/x", "Patient/p1")]
    missed = resource(
        "Appointment", status="noshow", start=ago(1), participant=people, subject=None
    )
    assert [v.answer for v in chart_of([*diabetic(), missed]).series("appointment")] == ["missed"]
