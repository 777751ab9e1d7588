"""When an illness began, where the date of its code misleads."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from footwatch.chart.facts import Diagnosis, Encounter, Treatment
from footwatch.chart.problems import FOOT_PROBLEMS, OF_A_STUMP, SEPSIS
from footwatch.chart.wounds import DAY

_TREATED = (FOOT_PROBLEMS | SEPSIS | {"lower_limb_cellulitis", "skin_infection"}) - {"charcot"}
_AFTER_AN_OPERATION = OF_A_STUMP | {"wound_seen"}
# A code that names no visit is taken for a discharge code this long after the discharge.
_CODED_WITHIN = timedelta(days=3)
_OLDEST_GANGRENE = timedelta(days=365)


def dated_by_stay(
    diagnoses: list[Diagnosis], visits: Sequence[Encounter], operations: Sequence[Treatment]
) -> list[Diagnosis]:
    """The codes of a finished stay say why its operation was done, though they come after it."""
    stays = [
        (visit, min(times))
        for visit in visits
        if (visit.finished or visit.end) and visit.setting != "emergency" and visit.time
        if (times := [o.time for o in operations if o.time and _done_during(o, visit)])
    ]
    if not stays:
        return diagnoses

    def dated(diagnosis: Diagnosis) -> Diagnosis:
        concepts = diagnosis.concepts
        if diagnosis.onset or diagnosis.listed or concepts & _AFTER_AN_OPERATION:
            return diagnosis
        for stay, operated in stays if concepts & _TREATED else ():
            if diagnosis.time and stay.time and _is_of(diagnosis, stay, visits):
                return replace(diagnosis, onset=min(stay.time, operated, diagnosis.time))
        return diagnosis

    return list(map(dated, diagnoses))


def dated_by_first_record(diagnoses: list[Diagnosis], operations: Sequence[Treatment]) -> None:
    """Gangrene is news when it is first recorded, however long the patient has had it."""
    first = next((n for n, d in enumerate(diagnoses) if "gangrene" in d.concepts), None)
    if first is None or not (found := diagnoses[first]).onset or not found.time:
        return
    operated = any(o.time and o.time >= found.onset for o in operations)
    if found.active and not operated and found.time - found.onset <= _OLDEST_GANGRENE:
        diagnoses[first] = replace(found, onset=found.time)


def _done_during(operation: Treatment, stay: Encounter) -> bool:
    if operation.encounter == stay.resource:
        return True
    return stay.setting == "inpatient" and _between(stay.time, operation.time, stay.end)


def _is_of(diagnosis: Diagnosis, stay: Encounter, visits: Sequence[Encounter]) -> bool:
    if diagnosis.encounter:
        return diagnosis.encounter == stay.resource
    end, coded = stay.end, diagnosis.time
    if not (diagnosis.per_encounter and end and _between(end, coded, end + _CODED_WITHIN)):
        return False
    return not any(v is not stay and v.time and _between(end, v.time, coded) for v in visits)


def _between(start: datetime | None, moment: datetime | None, end: datetime | None) -> bool:
    """Any of these may be a date, with no hour."""
    return bool(start and moment and end and start - DAY < moment < end + DAY)
