"""What a clinic writes down about a simulated case, as FHIR: noisy, irregular and with gaps."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from footwatch_healing.simulation.disease import Case, Day, Ending, Hospital

Resource = dict[str, Any]

_LOINC, _SNOMED, _OWN = "http://loinc.org", "http://snomed.info/sct", "urn:footwatch:code"
_ACT_REASON = "http://terminology.hl7.org/CodeSystem/v3-ActReason"
_EXUDATE = ("260413007", "263865001", "255507004", "6736007", "255509001")
_TISSUES = {"granulation": "225541009", "slough": "449746002", "necrosis": "609410002"}
_PLACES = ("great toe", "second toe", "forefoot", "forefoot", "midfoot", "heel")
_AMPUTATIONS = {"minor_amputation": "180030006", "major_amputation": "88312006"}


@dataclass(frozen=True)
class StoryVisit:
    time: datetime
    true_area_cm2: float
    # The true shares of granulation, slough and necrosis, which add up to 1.
    tissue: dict[str, float]
    infected: bool
    resources: list[Resource]


@dataclass(frozen=True)
class Story:
    patient: str  # Patient/id
    wound: str  # Condition/id
    site: str  # as in "left heel"
    # The patient, their diagnoses and their results, as known at the first visit.
    background: list[Resource]
    visits: list[StoryVisit]
    # How it stands at the end date, and what was charted of a closure, amputation or death.
    outcome: Ending
    closing: list[Resource]
    # The truth, which runs on past the end date.
    case: Case

    @property
    def resources(self) -> list[Resource]:
        """In order of time. A death is a second version of the Patient."""
        charted = (resource for visit in self.visits for resource in visit.resources)
        return [*self.background, *charted, *self.closing]


def chart_story(
    rng: np.random.Generator,
    hospital: Hospital,
    case: Case,
    name: str,
    first_visit: datetime,
    elapsed: int,
) -> Story:
    clinic = _Clinic(rng, hospital, case, name, first_visit)
    background = clinic.background()
    visits = [clinic.visit(n, day) for n, day in enumerate(case.days[: elapsed + 1]) if day.visited]
    ended, closing = len(case.days), []
    if case.ending == "healed":
        # A closure is charted at the visit after it.
        ended = max(ended, (visits[-1].time - first_visit).days + round(hospital.visit_gap_days))
    outcome = case.ending if ended <= elapsed else "open"
    if case.death_day <= min(ended, elapsed):
        outcome = "died"
    if outcome == "healed":
        closing.append(clinic.observed(ended, "status", "39123-5", **_answer("723506003")))
    elif outcome in _AMPUTATIONS:
        closing.append(clinic.procedure(ended, "amputation", _AMPUTATIONS[outcome]))
    if case.death_day <= elapsed:
        closing.append(background[0] | {"deceasedDateTime": clinic.when(case.death_day)})
    patient, wound = f"Patient/{name}", f"Condition/{name}-ulcer"
    return Story(patient, wound, clinic.site, background, visits, outcome, closing, case)


class _Clinic:
    def __init__(
        self, rng: np.random.Generator, hospital: Hospital, case: Case, name: str, start: datetime
    ) -> None:
        self.rng, self.hospital, self.case, self.name, self.start = rng, hospital, case, name, start
        self.site = f"{rng.choice(['left', 'right'])} {rng.choice(_PLACES)}"
        self.by_ruler = rng.random() < hospital.ruler_share
        self.elongation = rng.uniform(1, 1.8)

    def when(self, day: int) -> str:
        return (self.start + timedelta(days=day)).isoformat()

    def background(self) -> list[Resource]:
        person = self.case.person
        patient = {
            "resourceType": "Patient",
            "id": self.name,
            # HL7's label for test data, so that a model trained on it is marked `simulated`.
            "meta": {"security": [{"system": _ACT_REASON, "code": "HTEST"}]},
            "gender": "male" if person.male else "female",
            "birthDate": f"{self.start.year - person.age}-01-01",
        }
        diagnoses = {
            "44054006": True,
            "399957001": person.artery_disease,
            "230572002": person.neuropathy,
            "46177005": person.kidney_failure,
        }
        ulcer = self._condition("ulcer", "371087003", self.case.waited_days)
        smoking = _answer("449868002" if person.smoker else "266919005")
        return [
            patient,
            *(
                self._condition(code, code, 3650 if code == "44054006" else 700)
                for code, present in diagnoses.items()
                if present
            ),
            ulcer | {"bodySite": [{"text": self.site}], "recordedDate": self.when(0)},
            self._result(-20, "hba1c", "4548-4") | _amount(person.hba1c, "%"),
            self._result(-20, "smoking", "72166-2") | smoking,
        ]

    def visit(self, number: int, day: Day) -> StoryVisit:
        rng = self.rng
        slough = 0.85 / (1 + math.exp(1.3 - day.trouble))
        necrosis = slough * min(0.6, max(0, 0.2 * (day.trouble - 1)))
        tissue = dict(zip(_TISSUES, (1 - slough, slough - necrosis, necrosis), strict=True))
        parts = self._size(day) if number == 0 or rng.random() > self.hospital.omitted / 2 else []
        parts += [sign for sign in self._signs(day) if rng.random() > self.hospital.omitted]
        if number == 0:
            parts.append(_part("39114-4", _answer("13024002" if self.case.deep else "71966008")))
        resources = [self.observed(number, "wound", "39135-9", component=parts)] if parts else []
        if rng.random() > self.hospital.omitted:
            tenths = rng.multinomial(10, list(tissue.values())).tolist()
            for (kind, code), tenth in zip(_TISSUES.items(), tenths, strict=True):
                if tenth:
                    bed = _answer(code) | {
                        "component": [_part("72370-0", _amount(10 * tenth, "%"))]
                    }
                    resources.append(self.observed(number, kind, "72371-8", **bed))
        if day.debrided:
            resources.append(self.procedure(number, "debridement", "312775003"))
        time = self.start + timedelta(days=number)
        return StoryVisit(time, day.area_cm2, tissue, day.infected, resources)

    def _size(self, day: Day) -> list[Resource]:
        error = 0.5 if self.rng.random() < self.hospital.slips else self.hospital.measuring_error
        area = min(day.area_cm2 * self.rng.lognormal(0, error), 400)
        if not self.by_ruler:
            return [_part("89260-4", _amount(max(0.01, round(area, 2)), "cm2"))]
        width = math.sqrt(area * 4 / math.pi / self.elongation)
        sides = {"39126-8": width * self.elongation, "39125-0": width}
        return [_part(code, _amount(max(0.1, round(cm, 1)), "cm")) for code, cm in sides.items()]

    def _signs(self, day: Day) -> list[Resource]:
        noise = self.rng.normal(size=4).tolist()
        exudate = 1.7 + 0.6 * day.trouble + 0.2 * math.log(day.area_cm2) + 0.55 * noise[0]
        score = min(16, max(0, round(11 - 1.9 * day.trouble + 1.2 * noise[1])))
        depth = (0.7 if self.case.deep else 0.25) * day.area_cm2**0.25 + 0.04 * noise[2]
        skin = "3644009" if day.trouble + noise[3] > 1.3 else "444884003"
        looks_infected = self.rng.random() < (0.85 if day.infected else 0.01)
        return [
            _part("39116-9", _answer(_EXUDATE[min(4, max(0, round(exudate)))])),
            _part("wound_bed_score", _amount(score, "1"), _OWN),
            _part("39127-6", _amount(max(0.1, round(depth, 1)), "cm")),
            _part("72301-5", _answer("239163008" if looks_infected else skin)),
            _part("wound_infection", {"valueBoolean": looks_infected}, _OWN),
        ]

    def observed(self, day: int, what: str, loinc: str, **value: Any) -> Resource:
        focus = [{"reference": f"Condition/{self.name}-ulcer"}]
        return self._result(day, f"{day}-{what}", loinc) | {"focus": focus} | value

    def procedure(self, day: int, what: str, code: str) -> Resource:
        return self._resource("Procedure", f"{day}-{what}", _coded(code)) | {
            "status": "completed",
            "performedDateTime": self.when(day),
            "bodySite": [{"text": self.site}],
        }

    def _result(self, day: int, what: str, loinc: str) -> Resource:
        known = {"status": "final", "effectiveDateTime": self.when(day)}
        return self._resource("Observation", what, _coded(loinc, _LOINC)) | known

    def _condition(self, what: str, code: str, days_before: int) -> Resource:
        active = _coded("active", "http://terminology.hl7.org/CodeSystem/condition-clinical")
        known = {"clinicalStatus": active, "onsetDateTime": self.when(-days_before)}
        return self._resource("Condition", what, _coded(code)) | known

    def _resource(self, kind: str, what: str, code: Resource) -> Resource:
        subject = {"reference": f"Patient/{self.name}"}
        return {"resourceType": kind, "id": f"{self.name}-{what}", "subject": subject, "code": code}


def _coded(code: str, system: str = _SNOMED) -> Resource:
    return {"coding": [{"system": system, "code": code}]}


def _answer(code: str) -> Resource:
    return {"valueCodeableConcept": _coded(code)}


def _amount(value: float, unit: str) -> Resource:
    return {"valueQuantity": {"value": value, "system": "http://unitsofmeasure.org", "code": unit}}


def _part(code: str, value: Resource, system: str = _LOINC) -> Resource:
    return {"code": _coded(code, system)} | value
