"""The demo's set cases: each is written to raise certain alerts, and no others."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from footwatch.fhir.extensions import RED_FLAG_EXTENSION
from footwatch.terminology.catalogue import OWN_SYSTEM

Resource = dict[str, Any]
# A picture of a wound with this area in cm². One seed gives one foot.
Camera = Callable[[float, int], bytes]


def label(patient: Resource, number: int) -> Resource:
    """Nobody here is real, so nobody has a person's name."""
    record_number = {"system": "urn:footwatch:demo", "value": f"D-{1000 + number}"}
    return patient | {"name": [{"text": f"Demo patient {number}"}], "identifier": [record_number]}


@dataclass
class Case:
    number: int
    now: datetime
    camera: Camera
    alerts: set[str]
    resources: list[Resource] = field(default_factory=list)
    # The true area in each photo, by resource.
    photos: dict[str, float] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return f"demo-{self.number}"

    def ago(self, days: float) -> str:
        return (self.now - timedelta(days)).isoformat()

    def add(self, kind: str, **fields: Any) -> str:
        name = f"{self.id}-{len(self.resources)}"
        subject = {"reference": f"Patient/{self.id}"}
        self.resources.append({"resourceType": kind, "id": name, "subject": subject, **fields})
        return f"{kind}/{name}"

    def diagnose(self, code: str, days: float, site: str = "", **fields: Any) -> str:
        place = {"bodySite": [{"text": site}]} if site else {}
        coded = _code(code, "http://snomed.info/sct")
        return self.add("Condition", code=coded, onsetDateTime=self.ago(days), **place, **fields)

    def observe(
        self,
        measure: str,
        value: float | str,
        unit: str,
        days: float,
        site: str = "",
        **fields: Any,
    ) -> None:
        if isinstance(value, str):
            fields["valueCodeableConcept"] = _code(value)
        else:
            fields["valueQuantity"] = {"value": value, "code": unit}
        place = {"bodySite": {"text": site}} if site else {}
        about = {"status": "final", "code": _code(measure), "effectiveDateTime": self.ago(days)}
        self.add("Observation", **about, **place, **fields)

    def examine(self, days: float, feels: bool, abi: float = 1.05) -> None:
        for side in ("left foot", "right foot"):
            self.observe("monofilament", "felt" if feels else "not_felt", "", days, side)
            self.observe("pedal_pulse", "present" if abi > 0.8 else "absent", "", days, side)
            self.observe("abi", abi, "1", days, side)

    def ulcer(self, site: str, areas: list[float], depth: str = "skin") -> str:
        """Measured and photographed weekly, most recently yesterday."""
        first = 1 + 7 * (len(areas) - 1)
        wound = self.diagnose("371087003", first + 2, site)
        focus = [{"reference": wound}]
        for week, area in enumerate(areas):
            days = first - 7 * week
            self.observe("wound_area", area, "cm2", days, focus=focus)
            self.observe("wound_structure", depth, "", days, focus=focus)
            self.observe("periwound", "intact", "", days, focus=focus)
            self.photograph(site, area, days)
        return wound

    def photograph(self, site: str, area: float, days: float, **fields: Any) -> None:
        data = base64.b64encode(self.camera(area, self.number)).decode()
        about = {
            "status": "completed",
            "createdDateTime": self.ago(days),
            "bodySite": {"text": site},
        }
        content = {"contentType": "image/jpeg", "data": data}
        self.photos[self.add("Media", **about, content=content, **fields)] = area

    def stay(self, admitted: float, discharged: float | None = None) -> None:
        end = {"end": self.ago(discharged)} if discharged else {}
        kind = {"class": {"code": "IMP"}, "status": "finished" if discharged else "in-progress"}
        self.add("Encounter", **kind, period={"start": self.ago(admitted), **end})


def set_cases(now: datetime, camera: Camera) -> list[Case]:
    cases: list[Case] = []

    def patient(age: int, sex: str, hba1c: float, *alerts: str, **fields: Any) -> Case:
        cases.append(case := Case(len(cases) + 1, now, camera, set(alerts)))
        born = f"{now.year - age}-{case.number:02}-14"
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
    return cases


def _code(code: str, system: str = OWN_SYSTEM) -> Resource:
    return {"coding": [{"system": system, "code": code}]}
