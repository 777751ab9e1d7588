"""One FHIR resource becomes one fact, or none."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import msgspec
from msgspec.structs import replace

from footwatch.chart import facts
from footwatch.chart.problems import FOOT_PROBLEMS, SEPSIS
from footwatch.events import IMPORT_COMPLETE, Envelope
from footwatch.fhir import resources as fhir
from footwatch.fhir.bases import Bases
from footwatch.fhir.by_resource import (
    conditions,
    encounters,
    notes,
    patients,
    photos,
    results,
    treatments,
)
from footwatch.fhir.by_resource.common import NoPatient, ReadContext, identity_fields
from footwatch.fhir.edition import edition_of
from footwatch.fhir.extensions import (
    EXCERPT_EXTENSION,
    MOVED_EXTENSION,
    WORKING_DIAGNOSIS_EXTENSION,
    extension_strings,
)
from footwatch.fhir.links import Link, links_of, may_have_links
from footwatch.site import Site
from footwatch.terminology.catalogue import Terminology

__all__ = ["FactReader", "InvalidResource", "NoPatient"]

_MALFORMED = (msgspec.DecodeError, ValueError, RecursionError)
_MOVED = MOVED_EXTENSION.encode()
_decode_extended = msgspec.json.Decoder(fhir.Resource, strict=False).decode

Read = Callable[[ReadContext, Any, Envelope], facts.AnyFact | None]


class InvalidResource(Exception):
    """The resource is malformed. The message says where."""


class FactReader:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.terms = Terminology(site)
        self.bases = Bases(site)
        self._context = ReadContext(site, self.terms)
        # For telling a user why nobody seems to have diabetes.
        self.unknown_diagnosis_systems = self._context.unknown_diagnosis_systems
        readers: dict[str, tuple[type, Read]] = {
            "Patient": (fhir.Patient, patients.read_patient),
            "Encounter": (fhir.Encounter, encounters.read_encounter),
            "Appointment": (fhir.Appointment, encounters.read_appointment),
            "ServiceRequest": (fhir.ServiceRequest, treatments.read_order),
            "Observation": (fhir.Observation, _read_observation),
            "DiagnosticReport": (fhir.DiagnosticReport, notes.read_report),
            "QuestionnaireResponse": (fhir.QuestionnaireResponse, results.read_questionnaire),
            "Coverage": (fhir.Coverage, results.read_coverage),
            "Condition": (fhir.Condition, _read_condition),
            "Procedure": (fhir.Procedure, treatments.read_procedure),
            "MedicationRequest": (fhir.MedicationUse, _read_medication),
            "MedicationStatement": (fhir.MedicationUse, _read_medication),
            "MedicationAdministration": (fhir.MedicationUse, _read_medication),
            "MedicationDispense": (fhir.MedicationUse, _read_medication),
            "Media": (fhir.Media, photos.read_media),
            "DocumentReference": (notes.Document, notes.read_document),
            IMPORT_COMPLETE: (fhir.Resource, _read_import_complete),
        }
        self._readers: dict[str, tuple[Callable[[bytes], Any], Read]] = {
            name: (msgspec.json.Decoder(shape, strict=False).decode, read)
            for name, (shape, read) in readers.items()
        }

    @cached_property
    def edition(self) -> str:
        """Changes whenever any resource might be read differently."""
        return edition_of(self.site)

    def links(self, event: Envelope, body: bytes) -> list[Link]:
        """What `event.linked` must be made from. Raises `InvalidResource`."""
        if not (may_have_links(event.resource_type, body) and self.reads(event.resource_type)):
            return []
        try:
            return links_of(self._decoded(event, body), body)
        except _MALFORMED as error:
            raise _invalid(error) from error

    def reads(self, resource_type: str) -> bool:
        return resource_type in self._readers

    def read(self, event: Envelope, body: bytes) -> facts.AnyFact | None:
        """None for a delete, a retraction, and whatever Footwatch has no use for.

        Raises `InvalidResource` or `NoPatient`.
        """
        if not self.reads(event.resource_type):
            return None
        if not body:
            is_patient = event.resource_type == "Patient"
            return (
                facts.Person(**identity_fields(event, event.resource), deleted=True)
                if is_patient
                else None
            )
        _, read = self._readers[event.resource_type]
        try:
            fact = read(self._context, self._decoded(event, body), event)
            if fact and _MOVED in body:
                was = extension_strings(_decode_extended(body).extension, MOVED_EXTENSION)
                fact = replace(fact, moved_from="".join(was[:1]))
        except _MALFORMED as error:
            raise _invalid(error) from error
        undated = event.arrived and fact and fact.time is None
        return replace(fact, arrived=event.arrived) if fact and undated else fact

    def _decoded(self, event: Envelope, body: bytes) -> Any:
        decode, _ = self._readers[event.resource_type]
        resource = decode(self.bases.told_apart(event.source, body))
        if status := getattr(resource, "status", None):
            resource.status = status.strip().lower()
        return resource


def _invalid(error: Exception) -> InvalidResource:
    too_deep = isinstance(error, RecursionError)
    return InvalidResource("it is nested too deeply" if too_deep else str(error))


def _has(resource: fhir.Resource | fhir.Observation, url: str) -> bool:
    return any(extension.url == url for extension in resource.extension)


def _read_observation(
    context: ReadContext, observation: fhir.Observation, event: Envelope
) -> facts.AnyFact | None:
    fact = results.read_observation(context, observation, event)
    if isinstance(fact, facts.Result) and fact.statements and _has(observation, EXCERPT_EXTENSION):
        return replace(fact, statements=()) if fact.readings else None
    return fact


def _read_condition(
    context: ReadContext, condition: fhir.Condition, event: Envelope
) -> facts.AnyFact | None:
    """Many feeds call every diagnosis a working one, so only an acute illness is in doubt."""
    fact = conditions.read_condition(context, condition, event)
    if fact and _has(condition, WORKING_DIAGNOSIS_EXTENSION) and "diabetes" not in fact.concepts:
        acute = fact.statements or fact.concepts & (FOOT_PROBLEMS | SEPSIS)
        return replace(fact, suspected=True) if acute else fact
    return fact


def _read_medication(
    context: ReadContext, use: fhir.MedicationUse, event: Envelope
) -> facts.AnyFact | None:
    if event.linked and event.linked.drug and use.medication_reference:
        drug = msgspec.json.decode(event.linked.drug, type=fhir.Concept)
        drug.text = use.medication_reference.display
        use.medication_codeable_concept, use.medication_reference = drug, None
    return treatments.read_medication(context, use, event)


def _read_import_complete(
    context: ReadContext, marker: fhir.Resource, event: Envelope
) -> facts.ImportComplete:
    return facts.ImportComplete(**context.common_fields(marker, event))
