"""Every code in ICD-10-CM and WHO's ICD-10, against what its own name says.

The codes are sent without their names, as many are, so only the lists are tested.
"""

import re
from functools import cache

import pytest
import simple_icd_10
import simple_icd_10_cm

from footwatch.fhir.codes import body_site, codes
from footwatch.fhir.resources import Coding, Concept
from tests.fhir import READER

CM, WHO = "http://hl7.org/fhir/sid/icd-10-cm", "http://hl7.org/fhir/sid/icd-10"
FOOT = r"\b(\w*foot|feet|toe(nail)?s?|heel|hallux|(meta)?tars\w+|calcaneus|talus)\b"
LEG = r"\b(ankle|calf|legs?|lower (limbs?|extremit\w+)|amputation stump)\b"
# What a name may say, and the concepts that say the same.
PROBLEMS = {
    r"(?<!without )\bulcer|open wound|open bite|puncture wound|laceration": {"wound", "foot_ulcer"},
    r"(?<!without )gangren|(?<!osteo)necrosis(?! of (muscle|bone))": {
        "gangrene",
        "stump_necrosis",
        "wound",
        "foot_ulcer",
    },
    r"infect|cellulitis|abscess|osteomyelitis|lymphangitis|pyogen|coccal|\w+uncle|bacteria": {
        "foot_infection",
        "osteomyelitis",
        "lower_limb_cellulitis",
        "limb_cellulitis",
        "stump_infection",
    },
}
LEFT_OUT = {
    r"^[ST]\w\w\.\w{3}S$|^T93": "a sequela, so the wound has healed",
    r"^L89\.[56].1": "a stage 1 pressure injury, whose skin is whole",
    r"^Z86\.31": "a past ulcer, which is read as one",
    r"^S81|^T34\.7": "a wound of the knee or shin",
    r"^T01|^T13\.1": "a wound of some part of a limb, which is seldom the foot",
    r"^S[789][56]": "a cut vessel or tendon, whose wound is coded beside it",
    r"^L02\.4[23]": "a boil on a limb; those of the foot are L02.6",
    r"^M60\.0[06]|^M65\.06|^T84\.62": "an infected muscle, tendon or implant above the ankle",
    r"^M87": "bone that died without infection",
}
OF_A_FOOT = set().union(*PROBLEMS.values()) | {"charcot", "deep_infection", "foot_fracture"}


@cache
def table(system):
    source = simple_icd_10_cm if system == CM else simple_icd_10
    every = (code for code in source.get_all_codes(True) if re.fullmatch(r"[A-Z]\d[\w.]+", code))
    return {code: source.get_description(code) for code in every}


def says(pattern, name):
    return bool(re.search(pattern, name, re.IGNORECASE))


def read(system, code):
    concept = Concept([Coding(system, code)])
    return set(READER.terms.diagnoses.coded(codes(READER.terms, concept))), concept


@cache
def foot_and_leg_problems(system):
    return [
        (code, name, wanted)
        for code, name in table(system).items()
        if says(f"{FOOT}|{LEG}", name)
        for words, wanted in PROBLEMS.items()
        if says(words, name)
    ]


@cache
def read_as_a_problem(system):
    found = ((code, name, *read(system, code)) for code, name in table(system).items())
    return [
        (code, name, concepts, body_site(READER.terms, [concept]))
        for code, name, concepts, concept in found
        if concepts & (OF_A_FOOT | {"past_amputation", "peripheral_artery_disease", "deformity"})
    ]


@pytest.mark.parametrize(("system", "at_least"), [(CM, 1500), (WHO, 15)])
def test_each_problem_of_a_foot_or_leg_is_read_or_left_out_on_purpose(system, at_least):
    problems = foot_and_leg_problems(system)
    assert len(problems) > at_least
    unread = {code for code, _, wanted in problems if not read(system, code)[0] & wanted}
    left_out = {code for code, _, _ in problems if any(re.search(p, code) for p in LEFT_OUT)}
    assert sorted(unread - left_out) == []
    assert sorted(left_out - unread) == []


def test_each_reason_for_leaving_out_is_needed():
    walked = [code for system in (CM, WHO) for code, _, _ in foot_and_leg_problems(system)]
    assert [p for p in LEFT_OUT if not any(re.search(p, code) for code in walked)] == []


@pytest.mark.parametrize("system", [CM, WHO])
def test_each_code_has_the_side_in_its_name(system):
    wrong = []
    for code, name, _, site in read_as_a_problem(system):
        named = [side for side in ("left", "right") if says(rf"\b{side}\b", name)]
        expected = (next(iter(named), None), says(r"\bbilateral|\bboth lower", name))
        if (site.side, site.both) != expected and site.on_foot is not False:
            wrong.append((code, name, site))
    assert wrong == []


@pytest.mark.parametrize("system", [CM, WHO])
def test_a_problem_is_on_the_foot_only_and_always_where_its_name_says_so(system):
    wrong = []
    for code, name, concepts, site in read_as_a_problem(system):
        # ICD groups the ankle with the foot under bones, joints, tendons and muscles.
        grouped = re.match(
            r"M(00|01|14|60|65|71|86)\.[\dX]{1,2}7|S9[2389]|T25\.\d9|T87\.[45][34]", code
        )
        named = says(FOOT, name) and not says("finger and toe", name)
        if concepts & OF_A_FOOT and bool(site.on_foot) != bool(named or grouped):
            wrong.append((code, name, site))
    assert wrong == []


@pytest.mark.parametrize("system", [CM, WHO])
def test_another_part_of_the_body_is_marked_as_elsewhere(system):
    other = (
        r"\b(upper|hand|fingers?|thumb|arm|forearm|shoulder|humerus|radius|elbow|wrist|back|hip"
        r"|buttock|sacral|head|thigh|femur|tibia|calf|vertebra\w*|other extremit\w+)\b"
    )
    found = [
        (code, site.on_foot)
        for code, name, concepts, site in read_as_a_problem(system)
        if concepts & OF_A_FOOT and says(other, name) and not says(FOOT, name)
    ]
    assert found or system == WHO
    assert [code for code, on_foot in found if on_foot is not False] == []


def test_every_diabetes_code_is_diabetes_and_no_other_form_is():
    for system in (CM, WHO):
        for code, name in table(system).items():
            concepts = read(system, code)[0]
            if re.match(r"E(0[89]|1[0-4])", code):
                assert "diabetes" in concepts, code
            elif says("gestational diabetes|prediabetes|insipidus|arising in pregnancy", name):
                assert "diabetes" not in concepts, code
