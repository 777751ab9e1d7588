"""Only a plausible death ends an emergency."""

import pytest
from msgspec.structs import replace

from tests.evidence.records import SURVIVAL, billed, emergencies, fever, from_v2, reasons
from tests.fhir import NOW, ago, assess, fact_of, observation, patient
from tests.gateway.messages import at, dg1, message, pid, segment


def with_gangrene(*resources, days=1):
    return assess(SURVIVAL, [*resources, billed("E11.52", days)])


def admission(days, **period):
    return {
        "resourceType": "Encounter",
        "id": "stay",
        "subject": {"reference": "Patient/p1"},
        "class": {"code": "IMP"},
        "period": {"start": ago(days)} | period,
    }


def merged(**death):
    link = [{"type": "replaced-by", "other": {"reference": "Patient/p1"}}]
    return patient("twin", link=link, **death)


def died(days, **fields):
    return patient(deceasedDateTime=ago(days), **fields)


def adt(*segments, kind="A08", days=0, **fields):
    return message(f"ADT^{kind}", pid(**fields), *segments, days=days)


def told(*messages):
    return assess(SURVIVAL, from_v2(adt(dg1("E11.52", 9), days=9), *messages))


PLACEHOLDERS = ["1900-01-01", "1899-12-30", "1970-01-01", "1800-01-01", "0001-01-01", "9999-12-31"]
DOUBTFUL = {
    **{day: [patient(birthDate=None, deceasedDateTime=day)] for day in PLACEHOLDERS},
    "zeros": [patient(deceasedDateTime="0000-00-00")],
    "before the birth": [patient(deceasedDateTime="1950-05-05")],
    "the same as the birth": [patient(birthDate="1911-11-11", deceasedDateTime="1911-11-11")],
    "in the future": [died(-900)],
    "denied beside its date": [died(0, deceasedBoolean=False)],
    "years before the gangrene": [died(900)],
    "before an admission": [died(20), admission(2)],
    "before a fever": [died(5), fever()],
    "undated, and told before a fever": [
        patient(deceasedBoolean=True, meta={"lastUpdated": ago(9)}),
        fever(),
    ],
    "merged in, undated": [patient(), merged(deceasedBoolean=True)],
    "merged in, before the gangrene": [patient(), merged(deceasedDateTime=ago(9))],
    "merged in, and denied": [patient(deceasedBoolean=False), merged(deceasedDateTime=ago(0))],
}
REAL = {
    "dated": [died(0)],
    "undated": [patient(deceasedBoolean=True), fever()],
    "coded after the discharge": [died(40), admission(45, end=ago(40))],
    "a late laboratory result": [died(9), observation("6690-2", 14, "10*9/L", 1)],
    "last observations charted late": [died(1), fever()],
    "known only by its year": [patient(deceasedDateTime=str(NOW.year)), fever()],
    "merged in, after all else": [patient(), merged(deceasedDateTime=ago(0))],
}


@pytest.mark.parametrize("case", DOUBTFUL)
def test_a_doubtful_death_leaves_the_emergency_and_asks_a_person(case):
    assessment = with_gangrene(*DOUBTFUL[case])
    assert emergencies(assessment) and not assessment.demographics.deceased
    assert "check whether they have died" in reasons(assessment)


@pytest.mark.parametrize("case", REAL)
def test_a_real_death_ends_the_emergency(case):
    assessment = with_gangrene(*REAL[case])
    assert assessment.demographics.deceased and not assessment.findings


def test_a_placeholder_that_is_already_stored_is_doubted():
    stored = replace(fact_of(patient()), dead=True, died=NOW.replace(1900, 1, 1), born=None)
    assert emergencies(with_gangrene(stored))


@pytest.mark.parametrize("flag", ["", "N"])
@pytest.mark.parametrize(
    "day", ["00000000", '""', "19000101", "99991231", "18000101", "18991230", "19700101", "UNK"]
)
def test_a_placeholder_in_pid_29_is_no_death_and_only_n_undoes_one(day, flag):
    assert emergencies(told(adt(f29=day, f30=flag)))
    result = message("ORU^R01", pid(f29=day, f30=flag))
    assert told(adt(f29=at(1)), result).demographics.deceased


def test_a_date_beside_pid_30_n_asks_a_person():
    assessment = told(adt(f29=at(1), f30="N"))
    assert emergencies(assessment) and "PID-30" in reasons(assessment)


@pytest.mark.parametrize("day", ["", "00000000", "19000101", at(1)], ids=range(4))
def test_pid_30_y_is_a_death_whatever_its_date(day):
    assert told(adt(f29=day, f30="Y")).demographics.deceased


@pytest.mark.parametrize("correction", [{"f30": "N"}, {"f29": '""'}, {"f29": at(1), "f30": "N"}])
def test_a_correction_takes_a_death_back(correction):
    assert emergencies(told(adt(f29=at(1), f30="Y"), adt(**correction)))


def test_a_correction_reaches_a_death_under_a_retired_number():
    death = adt(number="200", f29=at(1), f30="Y")
    merge = adt(segment("MRG", f1="200^^^GH^MR"), kind="A40")
    assert told(death, merge).demographics.deceased
    assert emergencies(told(death, merge, adt(f30="N")))


@pytest.mark.parametrize(("kind", "dead"), [("A08", True), ("A01", False)])
def test_an_update_to_the_last_stay_is_no_new_admission(kind, dead):
    later = adt(segment("PV1", f2="I", f19="V1"), kind=kind, f29=at(8), f30="Y")
    assert told(later).demographics.deceased == dead
