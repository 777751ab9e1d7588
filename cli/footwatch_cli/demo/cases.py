"""The demo's set cases: each is written to end with certain alerts, and no others."""

import math
from datetime import datetime, timedelta
from typing import Any

from footwatch.fhir.extensions import RED_FLAG_EXTENSION
from footwatch_cli.demo.case import Camera, Case, Form, label
from footwatch_wound.thermal.scenes import draw_soles

NURSE, PODIATRIST = "Demo nurse", "Demo podiatrist"


def set_cases(now: datetime, camera: Camera) -> list[Case]:
    cases: list[Case] = []

    def patient(age: int, sex: str, hba1c: float, *alerts: str, **fields: Any) -> Case:
        cases.append(case := Case(len(cases) + 1, now, camera, set(alerts)))
        born = f"{now.year - age}-{case.number % 12 + 1:02}-14"
        person = {"resourceType": "Patient", "id": case.id, "gender": sex, "birthDate": born}
        case.resources.append(label(person | fields, case.number))
        case.diagnose("44054006", 365 * 12)
        results = [("hba1c", hba1c, "%"), ("creatinine", 1.1, "mg/dL"), ("bmi", 31, "kg/m2")]
        for measure, value, unit in [*results, ("systolic", 138, "mm[Hg]"), ("hdl", 42, "mg/dL")]:
            case.observe(measure, value, unit, 40)
        return case

    septic = patient(68, "male", 9.8, "limb_threat", "not_healing")
    septic.examine(33, feels=False)
    wound = septic.ulcer("left forefoot", [4.2, 3.9, 3.8, 3.9, 3.7], "fat")
    septic.stay(0.3)
    for sign in ("erythema", "warm"):
        septic.observe("periwound", sign, "", 0.2, focus=[{"reference": wound}])
    septic.observe("temperature", 38.9, "Cel", 0.1)
    septic.observe("heart_rate", 108, "/min", 0.1)

    stalled = patient(59, "female", 8.6, "not_healing")
    stalled.examine(31, feels=False)
    stalled.ulcer("right forefoot", [3.0, 2.8, 2.6, 2.5, 2.4])

    fresh = patient(72, "male", 7.9, "new_ulcer")
    fresh.examine(1, feels=False)
    fresh.ulcer("right great toe", [1.4])

    mending = patient(55, "female", 7.2)
    mending.examine(31, feels=False)
    mending.ulcer("left midfoot", [5.0, 3.8, 2.7, 1.9, 1.3])

    warm = patient(63, "male", 8.1, "hot_spot")
    warm.examine(100, feels=False)
    for days in (1, 0):
        warm.observe("skin_temperature", 33.4, "Cel", days, "left heel")
        warm.observe("skin_temperature", 30.3, "Cel", days, "right heel")

    collapsing = patient(57, "female", 9.1, "suspected_charcot", "risk_raised")
    collapsing.examine(100, feels=False)
    collapsing.diagnose("201724008", 1, "right foot")

    patient(77, "male", 7.4, "screening_overdue").examine(430, feels=True)
    patient(48, "female", 6.9).stay(2)

    at_home = patient(66, "male", 8.3, "photo_review")
    at_home.examine(24, feels=False)
    at_home.ulcer("left forefoot", [3.4, 2.6, 2.0])
    red_flag = {"url": RED_FLAG_EXTENSION, "valueString": "more redness, heat or swelling"}
    sender = {"reference": f"Patient/{at_home.id}"}
    at_home.photograph("left foot", 1.9, 0.05, operator=sender, extension=[red_flag])

    patient(81, "male", 8.8, deceasedDateTime=(now - timedelta(3)).isoformat()).diagnose(
        "372070002", 6, "left foot"
    )

    noted = patient(74, "female", 8.4, "possible_foot_problem")
    noted.stay(2)
    noted.examine(200, feels=False)
    noted.write_note("Chest is clearer. New ulcer on the right heel. Continue antibiotics.", 0.2)
    noted.shows.append(("", "<q>New ulcer on the right heel"))

    _kept_by_the_team(patient(61, "male", 7.7))
    _referred(patient(70, "female", 8.9, "limb_threat"))

    in_cast = patient(52, "male", 9.4, "risk_raised")
    in_cast.examine(20, feels=False)
    in_cast.diagnose("201724008", 20, "left foot")
    cast = {"foot": "left", "date": in_cast.day(19)}
    in_cast.enter(PODIATRIST, "in-cast", cast, alert="suspected_charcot")
    in_cast.shows.append(("", "End the mark"))

    scanned = patient(64, "female", 8.0, "hot_spot")
    scanned.examine(60, feels=False)
    for days in (1, 0):
        soles = draw_soles(warmer_by=3.6 - 0.4 * days)
        scanned.forms.append(Form(NURSE, "/thermogram", {"date": scanned.day(days)}, soles))
    scanned.shows.append(("", "in thermograms on 2 days"))
    return cases


def _kept_by_the_team(case: Case) -> None:
    """The EHR knows of no wound. It, its visits and its photos are all entered in the web app."""
    examined = {"dorsalis_pedis": "present", "monofilament": "not_felt", "abi": "1.0"}
    feet = {f"{side}.{name}": v for side in ("left", "right") for name, v in examined.items()}
    case.enter(NURSE, "examination", {"date": case.day(22), **feet})
    weeks = [(22, 2.6, 1.9, 45), (15, 2.3, 1.6, 30), (8, 1.9, 1.3, 15), (1, 1.5, 1.1, 5)]
    for week, (days, length, width, slough) in enumerate(weeks):
        visit = {
            "date": case.day(days),
            "wound_length": length,
            "wound_width": width,
            "wound_depth": 0.2,
            "wound_structure": "skin",
            "probe_to_bone": "negative",
            "granulation": 100 - slough,
            "slough": slough,
            "wound_exudate": "small",
            "signs": "none",
            "wound_debridement": "sharp",
            "wound_offloading": "removable_knee_high",
        }
        if week:
            case.enter(NURSE, "wound-visit", visit, wound_in="entry.subject")
        else:
            begun = {"onset": case.day(30), "presented": case.day(24), "team": "treating"}
            case.enter(PODIATRIST, "wound", {"place": "left sole.metatarsal_1", **begun, **visit})
        if week in (0, len(weeks) - 1):
            photo = {"photo": case.camera(math.pi / 4 * length * width, case.number)}
            case.forms.append(Form(NURSE, "/camera", {"date": case.day(days)}, photo, "of"))
    case.shows += [("", "95% granulation"), ("", "Compare two visits")]


def _referred(case: Case) -> None:
    case.examine(1, feels=False, abi=0.35)
    case.observe("toe_pressure", 24, "mm[Hg]", 1, "right foot")
    wound = case.diagnose("371087003", 10, "right great toe")
    for days, area in ((8, 1.6), (1, 1.6)):
        case.observe("wound_area", area, "cm2", days, focus=[{"reference": wound}])
        case.observe("wound_structure", "fat", "", days, focus=[{"reference": wound}])
        case.observe("periwound", "intact", "", days, focus=[{"reference": wound}])
    case.diagnose("84114007", 900)
    for drug in ("Clopidogrel 75 mg", "Metformin 1 g"):
        case.prescribe(drug, 60)
    letter = {
        "urgency": "stat",
        "to": "Vascular surgery",
        "reason": "Toe ulcer with no pulses and a toe pressure of 24 mmHg. Please assess today.",
        "allergies": "None known",
        "contact": "Foot clinic, bleep 0000",
    }
    case.act(PODIATRIST, "limb_threat", "acknowledge")
    case.act(PODIATRIST, "new_ulcer", "resolve", "Seen in the foot clinic")
    case.enter(PODIATRIST, "referral", letter)
    case.act(PODIATRIST, "limb_threat", "record", "Referred to vascular surgery")
    case.shows += [("/referral", "Please assess today"), ("/referral", "Clopidogrel")]
