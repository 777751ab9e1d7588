"""What reading any resource takes: the site's codes and time zone, and the fields of every fact."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from footwatch.events import Envelope
from footwatch.fhir import references
from footwatch.fhir import resources as fhir
from footwatch.fhir.dates import parse_time
from footwatch.site import Site
from footwatch.terminology.catalogue import Terminology

# The statuses that say that a resource does not count.
VOID = {"entered-in-error", "cancelled", "not-done", "not-taken", "preparation", "draft"}

Fields = dict[str, Any]


class NoPatient(Exception):
    """Footwatch would use the resource, but it does not say which patient it is about."""


class ReadContext:
    def __init__(self, site: Site, terms: Terminology) -> None:
        self.site = site
        self.terms = terms
        self.unknown_diagnosis_systems: set[str] = set()

    def time(self, *candidates: str | fhir.Period | None) -> datetime | None:
        """The first time that is given. Raises ValueError if it cannot be read."""
        for candidate in candidates:
            if isinstance(candidate, fhir.Period):
                moment = self.time(candidate.start, candidate.end)
            else:
                moment = parse_time(candidate, self.site.timezone)
            if moment:
                return moment
        return None

    def optional_time(self, *candidates: str | fhir.Period | None) -> datetime | None:
        """Like `time`, but skips an unreadable date, so that the rest of the resource is kept."""
        for candidate in candidates:
            with suppress(ValueError):
                if moment := self.time(candidate):
                    return moment
        return None

    def common_fields(
        self,
        resource: fhir.Resource | fhir.Observation,
        event: Envelope,
        *when: str | fhir.Period | None,
    ) -> Fields:
        """The fields that every fact has."""
        if not (subject := references.patient(resource.subject, resource.contained)):
            raise NoPatient("its subject does not name a patient")
        encounter = references.target(resource.encounter, "Encounter")
        return identity_fields(event, subject) | {"time": self.time(*when), "encounter": encounter}


def identity_fields(event: Envelope, subject: str) -> Fields:
    return {
        "source": event.source,
        "resource": event.resource,
        "subject": subject,
        "import_id": event.import_id,
    }


def authors(*named: fhir.Reference | None) -> tuple[str, ...]:
    return references.targets(list(filter(None, named)), "Practitioner")
