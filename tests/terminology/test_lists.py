"""The lists themselves, and ICD-10's editions."""

import csv
import os
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from footwatch.fhir.codes import body_site, codes
from footwatch.fhir.resources import Coding, Concept
from footwatch.site import Site
from footwatch.terminology.catalogue import DATA, Terminology
from tests.fhir import READER

ANY = "http://hl7.org/fhir/sid/icd-10"
CM, AM, CA, UK = (f"{ANY}-{edition}" for edition in ("cm", "am", "ca", "uk"))
GM = "http://fhir.de/CodeSystem/bfarm/icd-10-gm"
SNOMED = "http://snomed.info/sct"
MIMIC = "http://mimic.mit.edu/fhir/mimic/CodeSystem/mimic-diagnosis-icd9"


def meaning(system, code, name=None, terms=READER.terms):
    concept = Concept([Coding(system, code, name)])
    site = body_site(terms, [concept])
    place = {True: "foot", False: "elsewhere", None: None}[site.on_foot]
    return {*terms.diagnoses.coded(codes(terms, concept)), site.side, place} - {None}


@pytest.mark.parametrize(
    ("system", "code", "name", "has", "lacks"),
    [
        (ANY, "R02X", None, "gangrene", ""),
        (CM, "R02", None, "gangrene", ""),
        (UK, "L97X", None, "leg_ulcer wound", "foot elsewhere"),
        (UK, "L97XD", None, "leg_ulcer", ""),
        (UK, "E115", None, "diabetes diabetic_circulation", "gangrene"),
        (ANY, "E11.6† M14.6*", None, "type_2_diabetes charcot", ""),
        (ANY, "M146A", None, "charcot", ""),
        (ANY, "M14.2", None, "diabetes", "charcot"),
        (ANY, "E11.7", None, "diabetes", "foot_ulcer"),
        (ANY, "M86.97", None, "osteomyelitis foot", ""),
        (ANY, "M86.94", None, "osteomyelitis elsewhere", "foot"),
        (ANY, "L03.0", "Cellulitis of finger and toe", "limb_cellulitis", "foot elsewhere"),
        (ANY, "Z89.5", None, "past_major_amputation", ""),
        (ANY, "T87.4", None, "stump_infection", "foot elsewhere"),
        (ANY, "L89.0", None, "", "wound"),
        (ANY, "L89.2", None, "wound", "elsewhere"),
        (ANY, "R65.2", None, "", "sepsis"),
        (ANY, "R65.2", "Severe sepsis", "severe_sepsis", ""),
        # Only ICD-10-CM has these.
        (ANY, "I70.262", None, "gangrene left", ""),
        (UK, "L97.421", None, "foot_ulcer left", ""),
        (ANY, "S91.332A", None, "wound left foot", ""),
        (CM, "T87.41", "Infection of amputation stump, right upper extremity", "elsewhere", "foot"),
        # The editions differ: the system settles it, else the name, else WHO.
        (ANY, "I70.21", None, "gangrene", "claudication"),
        (
            ANY,
            "I70.21",
            "Atherosclerosis with intermittent claudication",
            "claudication",
            "gangrene",
        ),
        (CM, "I70.21", None, "claudication", "gangrene"),
        (AM, "I70.21", None, "claudication", "gangrene"),
        (AM, "I70.24", None, "gangrene", "left"),
        (ANY, "I70.24", "Atherosclerosis of extremities with gangrene", "gangrene", "left"),
        (GM, "I70.23", None, "rest_pain", "wound right"),
        (GM, "I70.26", None, "elsewhere", "gangrene"),
        (ANY, "E11.51", "Peripheral angiopathy without gangrene", "diabetes", "gangrene"),
        (CA, "E11.51", None, "gangrene", ""),
        (CA, "E10.71", None, "foot_ulcer gangrene type_1_diabetes", ""),
        (AM, "E11.73", None, "foot_ulcer", ""),
        (GM, "E11.73", None, "diabetes", "foot_ulcer"),
        (GM, "L89.27", None, "wound foot", "elsewhere"),
        (GM, "L03.02 G L", None, "foot_infection left", ""),
        (GM, "I70.25R", None, "gangrene right", ""),
        (GM, "I70.25 A", None, "", "gangrene"),
        (GM, "E11.74+", None, "diabetic_circulation", ""),
        (MIMIC, "25080", None, "diabetes", ""),
        (
            MIMIC,
            "6826",
            "Cellulitis and abscess of leg, except foot",
            "lower_limb_cellulitis",
            "foot",
        ),
        (SNOMED, "421631007", None, "gangrene type_2_diabetes", ""),
        (SNOMED, "1511000119107", None, "neuropathy type_2_diabetes", ""),
        (SNOMED, "11687002", None, "pregnancy", "diabetes"),
        (SNOMED, "714628002", None, "not_diabetes", "diabetes"),
    ],
)
def test_a_code_is_read_in_its_edition(system, code, name, has, lacks):
    found = meaning(system, code, name)
    assert found >= set(has.split())
    assert found.isdisjoint(lacks.split())


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from([ANY, UK, CM, AM, CA, GM]),
    st.sampled_from(["E11.5", "I70.21", "M14.6", "L89.2", "R02", "L97.421", "T87.44"]),
    st.sampled_from([str, str.lower, lambda code: code.replace(".", "")]),
    st.sampled_from(["", " ", "†", "*", "+", "!"]),
)
def test_the_way_that_a_code_is_written_makes_no_difference(system, code, written, mark):
    assert meaning(system, written(code) + mark) == meaning(system, code) != set()


def test_a_site_that_names_its_edition_outranks_a_codes_name():
    terms = Terminology(Site(code_systems={ANY: "icd10gm", "urn:dx": "icd10"}))
    assert "rest_pain" in meaning(ANY, "I70.23", "Right leg with ulceration", terms)
    assert "foot_ulcer" in meaning(ANY, "L97.421", None, terms)
    assert "claudication" in meaning("urn:dx", "I70.21", None, terms)
    assert "gangrene" in meaning("urn:dx", "R02", None, terms)


def listed(system, entry):
    for key, value in entry.items():
        if key == system and isinstance(value, str):
            yield from value.split()
        elif isinstance(value, dict):
            yield from listed(system, value)


def verhoeff(code):
    step, check = [1, 5, 7, 6, 2, 8, 3, 0, 9, 4], 0
    for place, digit in enumerate(map(int, reversed(code))):
        for _ in range(place % 8):
            digit = step[digit]
        # Multiplication in the dihedral group of order 10.
        turn = (check + digit if check < 5 else check - digit) % 5
        check = turn + 5 * ((check < 5) != (digit < 5))
    return check == 0


def luhn(code):
    digits = map(int, reversed(code.removeprefix("LA").replace("-", "")))
    return sum(sum(divmod(d * (1 + place % 2), 10)) for place, d in enumerate(digits)) % 10 == 0


@pytest.mark.parametrize(("system", "valid"), [("snomed", verhoeff), ("loinc", luhn)])
def test_each_typed_code_has_its_check_digit(system, valid):
    files = [yaml.load(path.read_bytes(), yaml.CBaseLoader) for path in DATA.glob("*.yaml")]
    typed = [code for file in files for code in listed(system, file) if code[0].isdigit()]
    assert len(typed) > 100
    assert [code for code in typed if not valid(code)] == []


def test_every_pattern_compiles():
    terms = Terminology(Site())
    answers = [measure.answers for measure in terms.measures.values() if measure.answers]
    for table in [terms.diagnoses, terms.procedures, terms.medications, terms.sites, *answers]:
        table.check()
        assert table.coded([("footwatch", table.names[0])]) == [table.names[0]]


@pytest.mark.datasets
def test_the_published_diabetes_sets_are_read_whole():
    path = Path(os.environ["FOOTWATCH_DATASETS"]).parent / "reference" / "value-sets.tsv"
    with path.open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["set"] == "Diabetes"]
    assert len(rows) > 300
    assert [r["code"] for r in rows if "diabetes" not in meaning(r["system"], r["code"])] == []
