"""What the segments of one order, or of one appointment, say as FHIR fields. No I/O."""

import re
from collections.abc import Sequence

from footwatch_gateway.hl7v2.datatypes import Json, concept, tidy
from footwatch_gateway.hl7v2.message import Segment, Value
from footwatch_gateway.hl7v2.times import optional_time

_REASONS = {"ORC": 16, "OBR": 31, "RXE": 27, "RXO": 20}
_CANCELS, _STOPS = {"CA", "OC", "CR"}, {"DC", "OD", "DR"}
_SETTINGS = {"I": "inpatient", "E": "inpatient", "B": "inpatient", "O": "outpatient"}
_ICD10 = re.compile(r"[A-UW-Z]\d\d\.?\w{0,4}")
# The segments and fields that give an appointment's start, after SCH-11.
_STARTS = (("TQ1", 7), ("AIS", 4), ("AIL", 6), ("AIP", 6), ("AIG", 8))
_APPOINTMENT_EVENTS = {
    "S15": "cancelled",
    "S16": "cancelled",
    "S17": "entered-in-error",
    "S26": "noshow",
}
# From SCH-25, in lower case and with only its letters.
_APPOINTMENT_STATUSES = {
    name: status
    for status, names in {
        "noshow": "noshow dna didnotattend",
        "fulfilled": "complete completed comp fulfilled attended",
        "arrived": "started arrived checkedin",
        "cancelled": "cancelled canceled dc",
        "entered-in-error": "deleted",
    }.items()
    for name in names.split()
}


def illness(value: Value, system: str = "") -> Json | None:
    """A diagnosis or a reason. A code that looks like ICD-10's, and names no system, is so."""
    return concept(value, system or ("I10" if _ICD10.fullmatch(value()) else ""))


def diagnosis(dg1: Segment) -> Json:
    return illness(dg1[3], dg1[2]()) or tidy({"text": dg1[4]()})


def reason(value: Value) -> Json | None:
    """Senders put free text where the code belongs, and an & in it unescaped."""
    if value(2) or value(9) or _ICD10.fullmatch(value()):
        return illness(value) if value() or value(4) else {"text": value.text(9) or value.text(2)}
    return illness(value) if value(3) else tidy({"text": value.text(1)})


def is_cancelled(orc: Segment) -> bool:
    return orc[1]().upper() in _CANCELS or orc[5]().upper() == "CA"


def reasons(segments: Sequence[Segment]) -> list[Json]:
    found = [
        reason(value) for s in segments if s.name in _REASONS for value in s.each(_REASONS[s.name])
    ]
    found += [diagnosis(s) for s in segments if s.name == "DG1"]
    found += [tidy({"text": s.text(13).strip()}) for s in segments if s.name == "OBR"]
    return list(filter(None, found))


def prescription(orc: Segment, drug: Segment, visit: Segment) -> Json:
    """`drug` is the RXE or the RXO."""
    stopped = orc[1]().upper() in _STOPS or orc[5]().upper() in ("DC", "CM")
    setting = _SETTINGS.get(orc[29]().upper() or visit[2]().upper())
    return {
        "status": "stopped" if stopped else "active",
        "category": [{"coding": [{"code": setting}]}] if setting else None,
        "medicationCodeableConcept": concept(drug[2 if drug.name == "RXE" else 1]),
    }


def specimen(obr: Segment, following: Sequence[Segment]) -> str:
    """What was sampled or examined, and where, in words."""
    parts = [obr[15](n, 2) or obr[15](n) for n in (1, 3, 5, 4)]
    for spm in (segment for segment in following if segment.name == "SPM"):
        parts += [spm[n](9) or spm[n](2) or spm[n]() for n in (4, 9, 8)] + [spm.text(14)]
    parts += [value(2) or value() for value in obr.each(45)]
    sides = {"L": "left", "LT": "left", "R": "right", "RT": "right"}
    return " ".join(dict.fromkeys(sides.get(part, part) for part in parts if part))


def appointment(event: str, sch: Segment, segments: Sequence[Segment]) -> Json:
    said = "".join(filter(str.isalpha, sch[25]().lower()))
    starts = [(sch, 11, 4), *((s, n, 1) for name, n in _STARTS for s in segments if s.name == name)]
    services = [concept(sch[8]), *(concept(s[3]) for s in segments if s.name == "AIS")]
    return {
        "status": _APPOINTMENT_EVENTS.get(event) or _APPOINTMENT_STATUSES.get(said, "booked"),
        "start": next(filter(None, (optional_time(*place) for place in starts)), None),
        "serviceType": list(filter(None, services)),
        "reasonCode": list(filter(None, [reason(sch[7]), *reasons(segments)])),
        "description": "\n".join(s.text(3) for s in segments if s.name == "NTE").strip(),
    }
