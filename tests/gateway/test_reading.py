"""FHIR as it really comes, from one resource to a chart."""

from datetime import UTC, datetime
from itertools import permutations

import pytest

from footwatch.chart.memory import records_of
from footwatch.fhir.reader import FactReader, InvalidResource, NoPatient
from footwatch.site import Site
from tests.fhir import LOINC, ago, chart_of, concept, condition, fact_of, observation, patient

MRN = {"system": "urn:example:mrn", "value": "100"}


def reading(code, **fields):
    [found] = fact_of(observation(code, None, **fields)).readings
    return found


@pytest.mark.parametrize(
    ("fields", "moment"),
    [
        ({"effectiveDateTime": "2024"}, "2024-01-01T05:00"),
        ({"effectiveDateTime": "2024-07"}, "2024-07-01T04:00"),
        ({"effectiveDateTime": "2024-07-03"}, "2024-07-03T04:00"),
        ({"effectiveDateTime": "2024-07-03T23:30:00"}, "2024-07-04T03:30"),
        ({"effectiveInstant": "2024-07-03T23:30:00.0000001+05:30"}, "2024-07-03T18:00"),
        (
            {"effectivePeriod": {"start": "2024-07-03T10:00:00Z", "end": "2024-08"}},
            "2024-07-03T10:00",
        ),
        ({"effectivePeriod": {"end": "2024-07-03T10:00:00Z"}}, "2024-07-03T10:00"),
        ({"effectiveDateTime": "0001-01-01", "issued": "2024-07-03T10:00:00Z"}, "2024-07-03T10:00"),
    ],
)
def test_dates_with_no_zone_are_the_sites(fields, moment):
    reader = FactReader(Site(timezone="America/New_York"))
    fact = fact_of(observation("4548-4", 8, "%", None, **fields), reader)
    assert fact.time == datetime.fromisoformat(moment).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("code", "fields", "value", "bound"),
    [
        ("1988-5", {"valueQuantity": {"value": 5, "comparator": "<", "unit": "mg/L"}}, 5, "<"),
        ("1988-5", {"valueString": "< 0.5 mg/dL"}, 5, "<"),
        ("4548-4", {"valueQuantity": {"value": " 8,1", "unit": "PERCENT"}}, 8.1, None),
        ("4548-4", {"valueQuantity": {"value": "8.1%", "unit": "%"}}, 8.1, None),
        ("4548-4", {"valueQuantity": {"value": 8.1}}, 8.1, None),
        ("4548-4", {"valueQuantity": {"value": 65}}, 8.1, None),
        ("2160-0", {"valueQuantity": {"value": 88.4, "unit": "µmol/L"}}, 1, None),
        ("8310-5", {"valueQuantity": {"value": 100.4, "unit": "°F"}}, 38, None),
        ("8310-5", {"valueQuantity": {"value": 38, "unit": "Grad", "code": "Cel"}}, 38, None),
        ("89260-4", {"valueQuantity": {"value": 250, "unit": "mm²"}}, 2.5, None),
        ("8867-4", {"valueInteger": "88"}, 88, None),
    ],
)
def test_numbers(code, fields, value, bound):
    found = reading(code, **fields)
    assert (found.value, found.bound) == (pytest.approx(value, abs=0.01), bound)


@pytest.mark.parametrize(
    ("code", "fields", "reason"),
    [
        ("4548-4", {"valueQuantity": {"value": 20}}, "has no unit, and fits more than one"),
        ("39126-8", {"valueQuantity": {"value": 3}}, "has no unit, and fits more than one"),
        ("39126-8", {"valueQuantity": {"value": 3, "unit": "furlong"}}, "is not a length"),
        ("4548-4", {"valueQuantity": {"value": -8, "unit": "%"}}, "outside the plausible"),
        ("4548-4", {"valueQuantity": {"value": "5 to 7", "unit": "%"}}, "'to 7' is not"),
        ("1988-5", {"valueQuantity": {"value": "1e2", "unit": "mg/L"}}, "'e2' is not"),
        ("1988-5", {"valueQuantity": {"value": "5 mg/dL", "unit": "mg/L"}}, "but its unit is"),
        ("9318-7", {"valueString": "1,234"}, "thousands or decimals"),
        ("4548-4", {"valueString": "haemolysed"}, "is not a number"),
        ("4548-4", {"dataAbsentReason": concept("error")}, "it has no value (error)"),
        ("4548-4", {"valueRange": {"low": {"value": 7}}}, "a range"),
    ],
)
def test_a_doubtful_value_is_set_aside_with_its_reason(code, fields, reason):
    found = reading(code, **fields)
    assert found.value is None and reason in found.problem


def test_components_and_a_useful_coding_that_is_not_first():
    local_first = {
        "coding": [{"system": "urn:local", "code": 7}, {"system": LOINC, "code": "8480-6"}]
    }
    parts = [
        {"code": local_first, "valueQuantity": {"value": 140, "code": "mm[Hg]"}},
        {"code": concept("8462-4"), "dataAbsentReason": {"text": "cuff"}},
    ]
    high, low = fact_of(observation("85354-9", None, component=parts)).readings
    assert (high.measure, high.value, low.problem) == ("systolic", 140, "it has no value (cuff)")


def report(*results, **fields):
    about = {"subject": {"reference": "Patient/p1"}, "effectiveDateTime": ago(2), "status": "final"}
    return {"resourceType": "DiagnosticReport", "id": "r", "contained": results} | about | fields


def test_results_inside_a_report_or_a_panel():
    results = [
        observation("4548-4", 8.1, "%", None, id="a"),
        observation("2160-0", 9, "mg/dL", None, status="cancelled"),
        observation("1988-5", 90, "mg/L", 40),
    ]
    chart = chart_of([report({"resourceType": "Specimen", "status": "available"}, *results)])
    assert (chart.latest("hba1c").value, chart.latest("hba1c").time.isoformat()) == (8.1, ago(2))
    assert not chart.latest("creatinine") and not chart.latest("crp")
    assert chart.set_aside == [("DiagnosticReport/r", "its crp is from an earlier day")]
    assert fact_of(report(*results, status="entered-in-error")) is None
    panel = observation("24323-8", None, contained=results, hasMember=[{"reference": "#a"}])
    assert [m.value for m in chart_of([panel]).series("hba1c")] == [8.1]


def test_a_report_on_both_feet_keeps_them_apart():
    sides = {"left": 0.4, "right": 1.1}
    results = [observation("77194-9", abi, "1", site=f"{side} foot") for side, abi in sides.items()]
    assert {m.site.side: m.value for m in chart_of([report(*results)]).series("abi")} == sides
    areas = [observation("89260-4", 2, "cm2", site=f"{side} heel") for side in sides]
    chart = chart_of([report(*areas)])
    assert len(chart.series("wound_area")) == 1 and "second wound" in chart.set_aside[0][1]


@pytest.mark.parametrize(
    "resource",
    [
        observation("4548-4", 8, "%", status="cancelled"),
        observation("4548-4", 8, "%", status="entered-in-error"),
        condition("E11.9", 1, verificationStatus={"coding": [{"code": "refuted"}]}),
        condition("E11.9", 1, verificationStatus={"coding": [{"code": "entered-in-error"}]}),
    ],
)
def test_what_is_retracted_is_no_fact(resource):
    assert fact_of(resource) is None


@pytest.mark.parametrize(
    "fields",
    [
        {"subject": {"reference": "https://ehr.example/r4/Patient/p1"}},
        {"subject": {"reference": "Patient/p1/_history/3"}},
        {"subject": {"reference": "urn:uuid:p1"}},
        {
            "subject": {
                "reference": "Patient/p1",
                "type": "http://hl7.org/fhir/StructureDefinition/Patient",
            }
        },
        {"subject": {"reference": "Patient?identifier=urn%3Aexample%3Amrn%7C100"}},
        {"subject": {"identifier": MRN | {"value": " 100"}}},
        {"subject": {"identifier": MRN | {"value": 100}}},
        {"subject": {"reference": "#who"}, "contained": [patient("who", identifier=[MRN])]},
    ],
)
def test_every_form_of_reference_finds_a_patient_who_comes_later(fields):
    chart = chart_of([observation("4548-4", 8, "%", **fields), patient(identifier=[MRN])])
    assert (chart.record.patient, chart.latest("hba1c").value) == ("ehr|Patient/p1", 8)


def test_a_resource_with_no_patient_or_an_unknown_status_says_so():
    with pytest.raises(NoPatient):
        fact_of(observation("4548-4", 8, "%", subject={"reference": "Group/g"}))
    with pytest.raises(InvalidResource, match="status"):
        fact_of(observation("4548-4", 8, "%", status="bogus"))


def owners(resources):
    records = records_of(map(fact_of, resources))
    return {
        r.patient[4:]: sorted(f.resource for f in r.facts if f.resource[0] == "O") for r in records
    }


def test_merges_chain_in_any_order_and_can_be_undone():
    def link(kind, other):
        return [{"type": kind, "other": {"reference": f"Patient/{other}"}}]

    results = [observation("4548-4", 8, "%", id=name, patient=name) for name in "ab"]
    people = [
        patient("a", link=link("replaced-by", "b")),
        patient("b"),
        patient("c", link=link("replaces", "b")),
    ]
    for order in permutations(people):
        assert owners([*results, *order]) == {"Patient/c": ["Observation/a", "Observation/b"]}
    undone = owners([*results, patient("a"), *people[1:]])
    assert undone == {"Patient/a": ["Observation/a"], "Patient/c": ["Observation/b"]}


def test_a_number_that_two_people_hold_points_at_neither():
    result = observation("4548-4", 8, "%", subject={"identifier": MRN})
    found = owners([patient("a", identifier=[MRN]), patient("b", identifier=[MRN]), result])
    assert found["Patient/a"] == found["Patient/b"] == []
