"""Measurements, procedures and drugs that are known only by name."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from footwatch.events import Envelope
from footwatch.fhir.reader import FactReader
from footwatch.fhir.resources import Component, Concept, Observation, Quantity
from footwatch.fhir.values import read_component
from footwatch.site import LocalCode, Site
from footwatch_gateway.archive.coverage import Coverage
from tests.fhir import LOINC, READER, SNOMED, fact_of, observation, procedure

OPCS = "https://fhir.hl7.org.uk/CodeSystem/OPCS-4"


def named(name, value, unit=None, system="urn:flowsheet", code="17", **fields):
    concept = {"coding": [{"system": system, "code": code, "display": name}]}
    return observation("1-8", value, unit, **fields) | {"code": concept}


def readings(resource, reader=READER):
    found = getattr(fact_of(resource, reader), "readings", ())
    return [
        " ".join(filter(None, [r.side, r.measure, r.bound, r.answer or f"{r.value:g}"]))
        for r in found
    ]


@pytest.mark.parametrize(
    ("name", "value", "unit", "expected"),
    [
        ("Left toe pressure", 22, "mmHg", "left toe_pressure 22"),
        ("Toe systolic pressure - Right", 22, "mm[Hg]", "right toe_pressure 22"),
        ("Systolic pressure, L great toe (mmHg)", 22, None, "left toe_pressure 22"),
        ("L TBI", 0.2, None, "left tbi 0.2"),
        ("Toe-brachial index (TBI), right", 0.2, "1", "right tbi 0.2"),
        ("ABPI right", 0.4, None, "right abi 0.4"),
        ("Ankle pressure left", 45, "mmHg", "left ankle_pressure 45"),
        ("TcPO2", 18, "mmHg", "tcpo2 18"),
        ("Temp", 102.2, None, "temperature 39"),
        ("Temperature Oral", 39, "degC", "temperature 39"),
        ("Left foot temperature", 35, "Cel", "left skin_temperature 35"),
        ("Pulse", 118, "bpm", "heart_rate 118"),
        ("Heart Rate Monitored", 118, "{beats}/min", "heart_rate 118"),
        ("Resp", 24, "br/min", "respiratory_rate 24"),
        ("MAP", 58, "mmHg", "mean_pressure 58"),
        ("BP systolic (left arm)", 82, "mmHg", "systolic 82"),
        ("NEWS2 score", 7, None, "news2 7"),
        ("ACVPU", "New confusion", None, "consciousness not_alert"),
        ("AVPU", "A", None, "consciousness alert"),
        ("Wound length (cm)", 2.5, None, "wound_length 2.5"),
        ("Wound Width (mm)", 25, None, "wound_width 2.5"),
        ("Wound drainage", "Purulent", None, "wound_drainage purulent"),
        ("Wound drainage", "Moderate", None, "wound_exudate moderate"),
        ("Probe to bone", "Positive", None, "probe_to_bone positive"),
        ("Probes to bone?", "Y", None, "probe_to_bone positive"),
        ("R DP pulse", "Absent", None, "right pedal_pulse absent"),
        ("Pulse, posterior tibial, left", "2+", None, "left pedal_pulse present"),
        ("Monofilament L", "3/10", None, "left monofilament not_felt"),
        ("HbA1c", 9.1, "%", "hba1c 9.1"),
        ("Lactate (mmol/L)", 4.2, None, "lactate 4.2"),
        ("WBC", 17.2, "x10(3)/mcL", "white_cells 17.2"),
        ("WBC", "GT 14 k/uL", None, "white_cells > 14"),
        ("CRP", "LT 5 mg/L", None, "crp < 5"),
        ("ESR", "greater than 120", None, "esr > 120"),
        ("ESR", "greater than or equal to 120", None, "esr >= 120"),
        ("ABI", "LE0.4", None, "abi <= 0.4"),
        ("Blood culture", "Staphylococcus aureus", None, "blood_culture growth"),
        ("Blood culture", "Gram negative rods", None, "blood_culture growth"),
        ("Blood culture", "Coagulase-negative staphylococci", None, "blood_culture growth"),
        ("Blood culture", "Gram positive cocci, ID pending", None, "blood_culture growth"),
        ("Blood culture", "No growth at 48 hours", None, "blood_culture no_growth"),
        ("Wound swab", "E. coli. No anaerobes isolated", None, "wound_culture growth"),
        ("Wound swab", "No anaerobes. Heavy growth of MRSA", None, "wound_culture growth"),
        ("Wound culture", "No growth of Staphylococcus aureus", None, "wound_culture no_growth"),
    ],
)
def test_a_measurement_is_read_by_its_name(name, value, unit, expected):
    assert readings(named(name, value, unit)) == [expected]
    assert readings(named(name, value, unit) | {"code": {"text": name}}) == [expected]


def test_a_blood_pressure_in_one_value_is_two_readings():
    expected = ["systolic 82", "diastolic 50"]
    assert readings(named("BP", "82/50")) == expected
    assert readings(observation("85354-9", "82/50 mmHg")) == expected


@pytest.mark.parametrize(
    ("name", "value", "unit"),
    [
        ("Room temperature", 39, "Cel"),
        ("Ventilator set rate", 24, "/min"),
        ("Resp rate (set)", 24, "/min"),
        ("Fetal heart rate", 140, "/min"),
        ("Heart rate alarm - high", 130, "/min"),
        ("Urine WBC", 15, "10*9/L"),
        ("WBC", 15, "/HPF"),
        ("WBC", 200, "/uL"),
        ("WBC", 15, None),
        ("Lactate dehydrogenase", 30, None),
        ("CSF lactate", 5, "mmol/L"),
        ("Traumatic brain injury (TBI) score", 0, None),
        ("Pulse pressure", 40, "mmHg"),
        ("Pulse ox", 95, "%"),
        ("Pulse", 95, "%"),
        ("Radial pulse left", "Absent", None),
        ("MAP goal", 65, "mmHg"),
        ("Target BP", "85/50", None),
        ("Systolic BP < 90", 90, None),
        ("PA systolic pressure", 35, "mmHg"),
        ("Left and right toe pressure", 20, "mmHg"),
        ("NEWS2 pulse score", 3, None),
        ("Wound length", 12, None),
        ("Blood culture", "Pending", None),
        ("Blood culture", "MRSA not detected", None),
        ("Urine culture", "E. coli", None),
    ],
)
def test_a_name_that_means_something_else_is_not_read(name, value, unit):
    assert readings(named(name, value, unit)) == []


def test_a_name_never_overrides_a_standard_code():
    assert readings(named("Creatinine", 9, "mg/dL", LOINC, "2161-8")) == []
    assert readings(named("Pulse", 24, "/min", LOINC, "9279-1")) == ["respiratory_rate 24"]
    other = named("Room temperature", 39, "Cel", SNOMED, "250825003")
    other["code"]["text"] = "Temp"
    assert readings(other) == []


def test_a_reading_at_the_foot_is_not_a_vital_sign():
    assert readings(named("Systolic BP", 40, "mmHg", site="left great toe")) == []
    toe = observation("8480-6", 40, "mmHg")
    toe["code"]["text"] = "Left toe pressure"
    assert readings(toe) == ["left toe_pressure 40"]


def test_a_row_is_read_in_the_light_of_its_panel_and_specimen():
    assert readings(named("Glucose", 900, "mg/dL", specimen={"display": "Urine"})) == []
    row = Component(code=Concept(text="Systolic"), value_quantity=Quantity(60, unit="mmHg"))
    for panel, read in [("Vital signs", 1), ("Left ABI", 0), ("Toe pressures", 0), ("BP goal", 0)]:
        whole = Observation(code=Concept(text=panel), component=[row])
        assert len(read_component(READER.terms, row, whole)) == read, panel


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(["Temp", "Pulse", "L toe pressure", "NEWS2"]), st.text(max_size=12))
def test_a_name_with_an_unknown_word_is_never_read(name, noise):
    assert readings(named(f"{name} xq {noise}", 30)) == []
    assert readings(named(name, 30 if name != "NEWS2" else 3)) != []


@pytest.mark.parametrize(
    ("local", "expected"),
    [
        ({"system": "urn:flowsheet", "code": "17", "means": "nothing"}, []),
        ({"system": "urn:flowsheet", "code": "17", "means": "loinc|60832-3"}, []),
        (
            {"system": "urn:flowsheet", "code": "17", "means": "skin_temperature"},
            ["skin_temperature 39"],
        ),
        ({"system": "urn:flowsheet", "code": "18", "means": "nothing"}, ["temperature 39"]),
    ],
)
def test_a_sites_own_word_wins(local, expected):
    reader = FactReader(Site(codes=[LocalCode(**local)]))
    assert readings(named("Temp", 39, "Cel"), reader) == expected


def test_coverage_shows_what_was_read_by_name():
    coverage = Coverage(READER)
    toe = procedure("1", 1) | {"code": {"text": "Amputation of toe"}}
    for each in [named("Temp", 39, "Cel"), named("Pulse", 95, "%"), observation("8310-5", 39), toe]:
        key = f"{each['resourceType']}/{each['id']}"
        coverage.add(Envelope("ehr", key, b""), json.dumps(each).encode())
    report = coverage.report(10)
    assert [(row["display"], row["read_as"]) for row in report["by_name"]] == [
        ("Temp", "temperature"),
        ("Amputation of toe", "amputation"),
    ]
    assert [row["display"] for row in report["unmapped"]] == ["Pulse"]


def done(code, **fields):
    fact = fact_of(procedure("1", 1, **fields) | {"code": code})
    return (
        " ".join([*sorted(fact.concepts), fact.site.side or "", *sorted(fact.site.regions)]).split()
        if fact
        else []
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Amputation of left second toe", "amputation left toe"),
        ("Right below-knee amputation", "amputation major_amputation right"),
        ("L BKA", "amputation major_amputation left"),
        ("Left transmetatarsal amputation", "amputation left forefoot toe"),
        ("Right Chopart amputation", "amputation right forefoot midfoot toe"),
        ("Left fem-pop bypass with vein graft", "revascularisation left"),
        ("Angioplasty of right posterior tibial artery", "revascularisation right"),
        ("Sharp debridement of left heel ulcer", "debridement left heel"),
        ("Application of total contact cast", "offloading_cast"),
        ("Negative pressure wound therapy", "wound_care"),
        ("End of life care", "palliative_care"),
        ("Amputation of left 2nd toe with debridement of wound", "amputation debridement left toe"),
        ("Debridement of left toe amputation wound", "debridement left toe"),
        ("Surgical debridement of left foot", "debridement left"),
        ("Debridement of callus, left foot", ""),
        ("Wound closure, left below knee amputation", ""),
        ("Left 2nd ray amputation, hand", ""),
        ("Amputation", ""),
        ("Amputation of finger", ""),
        ("Amputation education", ""),
        ("Consent for left below knee amputation", ""),
        ("Prosthesis fitting, below knee amputation", ""),
        ("Nail debridement", ""),
        ("Debridement of pre-ulcerative callus, left foot", ""),
        ("Coronary angioplasty via right femoral artery", ""),
        ("Attempted left tibial angioplasty", ""),
        ("Duplex of femoral bypass", ""),
        ("Left iliac vein stent", ""),
        ("Left leg angiogram", ""),
        ("Referral to palliative care", ""),
    ],
)
def test_a_procedure_is_read_by_its_name(name, expected):
    assert done({"text": name}) == expected.split()


def test_a_procedures_site_completes_its_name():
    assert done({"text": "Amputation"}, site="left great toe") == ["amputation", "left", "toe"]


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ("X09.5 Z94.3", "amputation major_amputation left"),
        ("X111 Z942", "amputation right toe"),
        ("L63.1 Z94.2", "revascularisation right"),
        ("L63.3", ""),
        ("S571 Z506 Z943", "debridement left toe"),
    ],
)
def test_opcs_4_with_its_site_and_side(sent, expected):
    assert done({"coding": [{"system": OPCS, "code": c} for c in sent.split()]}) == expected.split()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Lantus SoloStar", "insulin"),
        ("insulin glargine 100 UNT/ML Prefilled Syringe", "insulin"),
        ("Insulin syringe 0.5 mL", ""),
        ("Insulin pen needles", ""),
        ("Insulin-like growth factor", ""),
        ("Gliclazide 80mg tablets", "sulfonylurea"),
        ("Januvia", "diabetes_drug"),
        ("alogliptin / pioglitazone", "diabetes_drug shared_diabetes_drug"),
        ("Ozempic", "shared_diabetes_drug"),
        ("Co-amoxiclav 625mg", "antibiotic"),
        ("cephalexin", "antibiotic"),
        ("Zosyn", "antibiotic"),
        ("Ciprofloxacin 0.3% eye drops", ""),
        ("Penicillamine", ""),
        ("Noradrenaline infusion", "vasopressor"),
        ("Lidocaine with epinephrine", ""),
        ("Phenylephrine nasal spray", ""),
        ("Eliquis", "anticoagulant"),
    ],
)
def test_a_drug_is_read_by_its_name(name, expected):
    assert READER.terms.medications.worded([name]) == expected.split()
    mimic = "http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-medication-name"
    assert READER.terms.medications.coded([READER.terms.code(mimic, name)]) == expected.split()
