"""One of the demo's patients: what the EHR holds, and what the foot team then does."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from footwatch.terminology.catalogue import OWN_SYSTEM

Resource = dict[str, Any]
# A picture of a wound with this area in cm². One seed gives one foot.
Camera = Callable[[float, int], bytes]


def label(patient: Resource, number: int) -> Resource:
    """Nobody here is real, so nobody has a person's name."""
    record_number = {"system": "urn:footwatch:demo", "value": f"D-{1000 + number}"}
    return patient | {"name": [{"text": f"Demo patient {number}"}], "identifier": [record_number]}


@dataclass(frozen=True)
class Form:
    """A form that a member of the team sends from the patient's page."""

    who: str
    # Under the patient's address. With none, it is an action on the alert.
    path: str
    fields: dict[str, Any]
    files: dict[str, bytes] = field(default_factory=dict)
    # The field that is to name the patient's wound.
    wound_in: str = ""
    # The kind of alert that has to be there first.
    alert: str = ""


@dataclass
class Case:
    number: int
    now: datetime
    camera: Camera
    alerts: set[str]
    resources: list[Resource] = field(default_factory=list)
    # The true area in each photo, by resource.
    photos: dict[str, float] = field(default_factory=dict)
    forms: list[Form] = field(default_factory=list)
    # A path under the patient's address, and words that it must then show.
    shows: list[tuple[str, str]] = field(default_factory=list)

    @property
    def id(self) -> str:
        return f"demo-{self.number}"

    def ago(self, days: float) -> str:
        return (self.now - timedelta(days)).isoformat()

    def day(self, days: float) -> str:
        return self.ago(days)[:10]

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

    def prescribe(self, drug: str, days: float) -> None:
        named = {"medicationCodeableConcept": {"text": drug}, "authoredOn": self.ago(days)}
        self.add("MedicationRequest", status="active", intent="order", **named)

    def write_note(self, text: str, days: float) -> None:
        data = base64.b64encode(text.encode()).decode()
        content = [{"attachment": {"contentType": "text/plain", "data": data}}]
        about = {"status": "current", "type": {"text": "Ward round"}, "date": self.ago(days)}
        self.add("DocumentReference", **about, content=content)

    def enter(self, who: str, kind: str, fields: dict[str, Any], **more: Any) -> None:
        self.forms.append(Form(who, f"/entries/{kind}", fields, **more))

    def act(self, who: str, alert: str, action: str, note: str = "") -> None:
        self.forms.append(Form(who, "", {"action": action, "note": note}, alert=alert))


def _code(code: str, system: str = OWN_SYSTEM) -> Resource:
    return {"coding": [{"system": system, "code": code}]}
