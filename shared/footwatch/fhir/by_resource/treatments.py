"""Procedures and the four medication resources, which all give treatments."""

from footwatch.chart import facts
from footwatch.events import Envelope
from footwatch.fhir import resources as fhir
from footwatch.fhir.by_resource.common import VOID, Fields, ReadContext
from footwatch.fhir.codes import codes, texts
from footwatch.fhir.contained import inner
from footwatch.fhir.procedures import procedure_fields


def read_procedure(
    context: ReadContext, procedure: fhir.Procedure, event: Envelope
) -> facts.Treatment | None:
    if procedure.status in VOID or not (done := procedure_fields(context.terms, procedure)):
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
    if use.status in VOID or use.do_not_perform or not concepts:
        return None
    when = (use.effective_date_time, use.effective_period, use.authored_on, use.date_asserted)
    time = context.optional_time(*when, use.when_handed_over)
    about: Fields = context.common_fields(use, event) | {"time": time}
    return facts.Treatment(
        **about,
        concepts=frozenset(concepts),
        active=use.status not in ("stopped", "completed", "on-hold"),
    )
