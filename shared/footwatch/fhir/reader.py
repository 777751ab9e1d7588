"""One FHIR resource becomes one fact, or none."""

from collections.abc import Callable
from typing import Any

import msgspec

from footwatch.chart import facts
from footwatch.events import IMPORT_COMPLETE, Envelope
from footwatch.fhir import resources as fhir
from footwatch.fhir.bases import Bases
from footwatch.fhir.by_resource import conditions, encounters, patients, photos, results, treatments
from footwatch.fhir.by_resource.common import NoPatient, ReadContext, identity_fields
from footwatch.site import Site
from footwatch.terminology.catalogue import Terminology

__all__ = ["FactReader", "InvalidResource", "NoPatient"]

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
            "Observation": (fhir.Observation, results.read_observation),
            "DiagnosticReport": (fhir.DiagnosticReport, results.read_report),
            "QuestionnaireResponse": (fhir.QuestionnaireResponse, results.read_questionnaire),
            "Coverage": (fhir.Coverage, results.read_coverage),
            "Condition": (fhir.Condition, conditions.read_condition),
            "Procedure": (fhir.Procedure, treatments.read_procedure),
            "MedicationRequest": (fhir.MedicationUse, treatments.read_medication),
            "MedicationStatement": (fhir.MedicationUse, treatments.read_medication),
            "MedicationAdministration": (fhir.MedicationUse, treatments.read_medication),
            "MedicationDispense": (fhir.MedicationUse, treatments.read_medication),
            "Media": (fhir.Media, photos.read_media),
            "DocumentReference": (fhir.DocumentReference, photos.read_document),
            IMPORT_COMPLETE: (fhir.Resource, _read_import_complete),
        }
        self._readers: dict[str, tuple[Callable[[bytes], Any], Read]] = {
            name: (msgspec.json.Decoder(shape, strict=False).decode, read)
            for name, (shape, read) in readers.items()
        }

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
        decode, read = self._readers[event.resource_type]
        try:
            resource = decode(self.bases.told_apart(event.source, body))
            if status := getattr(resource, "status", None):
                resource.status = status.strip().lower()
            return read(self._context, resource, event)
        except (msgspec.DecodeError, ValueError) as error:
            raise InvalidResource(str(error)) from error
        except RecursionError as error:
            raise InvalidResource("it is nested too deeply") from error


def _read_import_complete(
    context: ReadContext, marker: fhir.Resource, event: Envelope
) -> facts.ImportComplete:
    return facts.ImportComplete(**context.common_fields(marker, event))
