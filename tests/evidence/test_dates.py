"""An odd date does not cost its resource."""

import json
from datetime import UTC, date, datetime

import pytest

from footwatch_gateway.parsing.admission import admit
from footwatch_gateway.parsing.unpacking import unpack
from tests.evidence.records import SURVIVAL, emergencies, from_v2, threatened
from tests.fhir import READER, ago, assess, chart_of, condition, fact_of, observation, patient
from tests.gateway.messages import message, obx, oru, pid, segment

LAST_SECOND = datetime(2016, 12, 31, 23, 59, 59, tzinfo=UTC)


@pytest.mark.parametrize(
    ("written", "born"),
    [
        ("0000-00-00", None),
        ("1960-00-00", date(1960, 1, 1)),
        ("1960-05-00", date(1960, 5, 1)),
        ("1960-02-30", None),
        ("unknown", None),
    ],
)
def test_a_bad_birth_date_keeps_the_patient(written, born):
    (sent,) = from_v2(message("ADT^A08", pid(f7=written.replace("-", ""))))
    for resource in (patient(birthDate=written), sent):
        person = fact_of(resource)
        assert (person.sex, person.born) == ("male", born)


def test_a_placeholder_birth_gives_no_age():
    assert chart_of([patient(birthDate="1900-01-01")]).age is None


@pytest.mark.parametrize("hour", ["23:59:60", "24:00:00"])
def test_a_leap_second_and_midnight_stay_on_their_day(hour):
    resource = observation("4548-4", 8, "%", effectiveDateTime=f"2016-12-31T{hour}Z")
    sent = from_v2(oru(obx(f14=f"20161231{hour.replace(':', '')}+0000")))[-1]
    assert fact_of(resource).time == fact_of(sent).time == LAST_SECOND


@pytest.mark.parametrize("field", ["recordedDate", "abatementDateTime"])
@pytest.mark.parametrize("written", ["0000-00-00", "2026-13-45"])
def test_a_diagnosis_outlives_a_date_that_it_can_spare(field, written):
    diagnosis = fact_of(condition("I96", 2, **{field: written}))
    assert diagnosis.active and diagnosis.onset


def test_a_visit_and_a_problem_outlive_a_bad_end():
    visit = segment("PV1", f2="I", f19="V1", f44="20260101", f45="99999999")
    problem = segment("PRB", f1="AD", f2="20260101", f3="I96^^I10", f9="20261345")
    _, stay, diagnosis = map(fact_of, from_v2(message("ADT^A08", pid(), visit, problem)))
    assert stay.end is None and diagnosis.active


@pytest.mark.parametrize(
    "dates",
    [
        {"onsetDateTime": "2072-01-02"},
        {"recordedDate": "2072-01-02"},
        {"onsetDateTime": "1900-01-01", "recordedDate": ago(0)},
        {"onsetDateTime": "1970-01-01T00:00:00Z", "recordedDate": ago(0)},
        {"onsetDateTime": ago(1), "recordedDate": "1900-01-01"},
    ],
)
def test_a_future_or_placeholder_date_hides_no_gangrene(dates):
    assert threatened(condition("I70.262", **dates)) == ["left"]


def test_a_record_that_lies_wholly_in_the_future_still_waits():
    coded = [condition(code, onsetDateTime="2150-01-01") for code in ("E11.9", "I96")]
    assert not chart_of([patient(birthDate="2090-05-05"), *coded]).in_scope


def test_a_placeholder_in_dg1_5_gives_way_to_the_time_of_the_message():
    coded = (segment("DG1", f3=f"{code}^^I10", f5="19000101") for code in ("E11.9", "I70.262"))
    assert emergencies(assess(SURVIVAL, from_v2(message("ADT^A08", pid(), *coded)))) == ["left"]


def test_the_sender_is_warned_of_a_birth_date_that_cannot_be_read():
    (entry,) = unpack(json.dumps(patient(birthDate="01/02/1960")).encode()).entries
    assert "birthDate" in admit(entry, "ehr", READER, str).warnings[0]
