"""An Encounter, which is a visit or a stay, and an Appointment for one."""

from typing import Any

from footwatch.chart import facts
from footwatch.events import Envelope
from footwatch.fhir import references
from footwatch.fhir import resources as fhir
from footwatch.fhir.by_resource.common import VOID, Fields, ReadContext, authors
from footwatch.fhir.statements import reasons

_OUTCOMES = {"noshow": "missed", "fulfilled": "kept", "arrived": "kept", "checked-in": "kept"}
_SETTINGS = dict.fromkeys(("IMP", "ACUTE", "NONAC", "OBSENC", "SS"), "inpatient")
_SETTINGS["EMER"] = "emergency"


def read_encounter(
    context: ReadContext, encounter: fhir.Encounter, event: Envelope
) -> facts.Encounter | None:
    if encounter.status in VOID or encounter.status == "planned":
        return None
    end = context.optional_time(encounter.period.end) if encounter.period else None
    setting: Any = _SETTINGS.get(str(encounter.kind.code) if encounter.kind else "", "other")
    places = [encounter.service_provider, *(stay.location for stay in encounter.location)]
    about: Fields = context.common_fields(encounter, event, encounter.period) | {
        "authors": authors(*places)
    }
    return facts.Encounter(
        **about,
        setting=setting,
        end=end,
        finished=encounter.status == "finished",
        statements=reasons(context.terms, encounter.reason_code),
    )


def read_appointment(
    context: ReadContext, appointment: fhir.Appointment, event: Envelope
) -> facts.Result | None:
    """Whether it was kept, and what it was made for."""
    if appointment.status in VOID:
        return None
    outcome = _OUTCOMES.get(appointment.status or "")
    why = [*appointment.reason_code, fhir.Concept(text=appointment.description)]
    said = reasons(context.terms, why)
    if not (outcome or said):
        return None
    actors = (each.actor for each in appointment.participant)
    appointment.subject = next((a for a in actors if _is_patient(a, appointment)), None)
    if outcome:
        # Its reason was written at the booking, so it is no news of the foot on the day.
        reading = facts.Reading("appointment", answer=outcome)
        about = context.common_fields(appointment, event, appointment.start)
        said = said if outcome == "kept" else ()
        return facts.Result(**about, readings=(reading,), statements=said)
    about = context.common_fields(appointment, event, appointment.created, appointment.start)
    return facts.Result(**about, statements=said)


def _is_patient(actor: fhir.Reference | None, appointment: fhir.Appointment) -> bool:
    """A bare identifier may as well be a practitioner's, unless nobody else takes part."""
    if actor is None or not references.patient(actor, appointment.contained):
        return False
    typed = actor.type or "Patient" in (actor.reference or "")
    return bool(typed) or len(appointment.participant) == 1
