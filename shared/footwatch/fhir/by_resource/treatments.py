"""Procedures and the four medication resources, which give treatments, and orders."""

from msgspec.structs import replace

from footwatch.chart import facts
from footwatch.chart.problems import DEEP_INFECTIONS
from footwatch.events import Envelope
from footwatch.fhir import resources as fhir
from footwatch.fhir.by_resource.common import VOID, Fields, ReadContext
from footwatch.fhir.codes import body_site, body_sites, codes, texts
from footwatch.fhir.contained import inner
from footwatch.fhir.procedures import procedure_fields
from footwatch.fhir.statements import reasons

_OPERATIONS = {"amputation", "major_amputation", "revascularisation"}
_LONGEST_NAME = 200
# A statement of what a patient takes is about their life at home.
_GIVEN_THERE = {"MedicationAdministration": True, "MedicationStatement": False}


def read_procedure(
    context: ReadContext, procedure: fhir.Procedure, event: Envelope
) -> facts.Treatment | None:
    if procedure.status in VOID:
        return None
    done = procedure_fields(context.terms, procedure)
    # The reason for an operation on the leg is what the operation was meant to end.
    if procedure.reason_code and not (done and done["concepts"] & _OPERATIONS):
        site = done["site"] if done else body_sites(context.terms, procedure.body_site)
        if said := reasons(context.terms, procedure.reason_code, site):
            done = (done or {"concepts": frozenset()}) | {"statements": said}
    if not done:
        return None
    when = (procedure.performed_date_time, procedure.performed_period)
    return facts.Treatment(**context.common_fields(procedure, event, *when), **done)


def read_medication(
    context: ReadContext, use: fhir.MedicationUse, event: Envelope
) -> facts.Treatment | None:
    drug = use.medication_codeable_concept
    if named := use.medication_reference:
        held = inner(use.contained, fhir.Medication, named.reference or "")
        coded = next((medication.code for medication in held), None)
        drug = coded or fhir.Concept(text=named.display)
    table = context.terms.medications
    concepts = table.coded(codes(context.terms, drug)) + table.worded(texts(drug))
    said = reasons(context.terms, use.reason_code)
    if use.status in VOID or use.do_not_perform or not (concepts or said):
        return None
    when = (use.effective_date_time, use.effective_period, use.authored_on, use.date_asserted)
    time = context.optional_time(*when, use.when_handed_over)
    about: Fields = context.common_fields(use, event) | {"time": time}
    return facts.Treatment(
        **about,
        concepts=frozenset(concepts),
        active=use.status not in ("stopped", "completed", "on-hold"),
        in_hospital=_in_hospital(use, event),
        statements=said,
        name=next(iter(texts(drug)), "")[:_LONGEST_NAME] if concepts else "",
    )


def read_order(
    context: ReadContext, order: fhir.ServiceRequest, event: Envelope
) -> facts.Result | None:
    """Why a test or a referral was asked for, which may be only a suspicion."""
    if order.status in (*VOID, "revoked") or order.do_not_perform:
        return None
    if not (order.reason_code or order.note):
        return None
    site = body_sites(context.terms, order.body_site).refined(
        body_site(context.terms, [order.code])
    )
    notes = [fhir.Concept(text=note.text) for note in order.note]
    title = " ".join(texts(order.code))
    if not (said := reasons(context.terms, [*order.reason_code, *notes], site, title)):
        return None
    asked = (replace(s, suspected=True) if s.concepts & DEEP_INFECTIONS else s for s in said)
    about = context.common_fields(order, event, order.authored_on, order.occurrence_date_time)
    return facts.Result(**about, statements=tuple(asked))


def _in_hospital(use: fhir.MedicationUse, event: Envelope) -> bool | None:
    kinds = use.category if isinstance(use.category, list) else [use.category]
    for kind in filter(None, kinds):
        if kind.has("inpatient", "outpatient", "community", "discharge", "patientspecified"):
            return kind.has("inpatient")
    # What a pharmacy never handed over went to a ward.
    if event.resource_type == "MedicationDispense" and not use.when_handed_over:
        return True
    return _GIVEN_THERE.get(event.resource_type)
