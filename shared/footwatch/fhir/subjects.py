"""Whom any resource is about and whom it mentions, including types that Footwatch does not use."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import msgspec

from footwatch.fhir import references
from footwatch.fhir.by_resource.encounters import _is_patient
from footwatch.fhir.extensions import BY_NUMBER_EXTENSION
from footwatch.fhir.resources import Appointment, Element, Patient, Reference

_NAMED = re.compile(rb"""Patient\\?/([^\s/?#|"'<\\]{1,255})""")
# Without one of these, a resource names patients by id alone, and need not be parsed.
_BY_IDENTIFIER = re.compile(rb'"identifier"\s*:\s*\{|Patient\?|"contained"|"urn:(?:uuid|oid):')
_MALFORMED = (ValueError, RecursionError)


class _About(Element):
    contained: list[msgspec.Raw] = []
    subject: Reference | None = None
    patient: Reference | None = None
    beneficiary: Reference | None = None


_decode = msgspec.json.Decoder(_About, strict=False).decode
_decode_patient = msgspec.json.Decoder(Patient, strict=False).decode
_decode_appointment = msgspec.json.Decoder(Appointment, strict=False).decode
parse = msgspec.json.Decoder(float_hook=Decimal).decode
serialise = msgspec.json.Encoder(decimal_format="number").encode


def stated(resource: str, body: bytes) -> str | None:
    """The patient whom it says that it is about. `resource` is its Type/id."""
    if resource.startswith("Patient/"):
        numbers = identifiers(body) if BY_NUMBER_EXTENSION.encode() in body else []
        return numbers[0] if numbers else resource
    with suppress(*_MALFORMED):
        if resource.startswith("Appointment/"):
            return _booked(_decode_appointment(body))
        about = _decode(body)
        reference = about.subject or about.patient or about.beneficiary
        return references.patient(reference, about.contained)
    return None


def identifiers(patient: bytes) -> list[str]:
    """A Patient's own identifiers, as references."""
    with suppress(*_MALFORMED):
        return list(filter(None, map(references.alias, _decode_patient(patient).identifier)))
    return []


def mentions(body: bytes) -> set[str]:
    """Every reference that could be to a patient. One by identifier may be to anything."""
    found = {_by_id(name) for name in _NAMED.findall(body)}
    if _BY_IDENTIFIER.search(body):
        with suppress(*_MALFORMED):
            found.update(_references(parse(body)))
    return found


def subjects(resource: str, body: bytes) -> set[str]:
    """The patient that it states or, failing that, every patient that it surely names."""
    if patient := stated(resource, body):
        return {patient}
    return {_by_id(name) for name in _NAMED.findall(body)}


def only_about(gone: Callable[[str], bool], resource: str, body: bytes) -> bool:
    """Whether it is about one of these removed patients, and about nobody else."""
    if about := subjects(resource, body):
        return all(map(gone, about))
    return any(map(gone, mentions(body)))


def without_mentions(gone: Callable[[str], bool], body: bytes) -> bytes:
    """The resource without its references to these patients, or as it is if it has none."""

    def in_text(match: re.Match[bytes]) -> bytes:
        return b"(erased)" if gone(_by_id(match[1])) else match[0]

    def pruned(node: Any) -> Any:
        if isinstance(node, list):
            return [kept for child in node if (kept := pruned(child)) is not None] or None
        if not isinstance(node, dict):
            return node
        # A narrative repeats what the references display.
        if "div" in node or ((named := _patient_in(node)) and gone(named)):
            return None
        kept = {name: rest for name, child in node.items() if (rest := pruned(child)) is not None}
        # FHIR requires a link's `other`, so the whole link is removed.
        return None if "other" in node and "other" not in kept else kept or None

    if not any(map(gone, mentions(body))):
        return body
    with suppress(*_MALFORMED, AttributeError):
        parts = ((name, pruned(child)) for name, child in parse(body).items())
        body = serialise({name: part for name, part in parts if part is not None})
    return _NAMED.sub(in_text, body)


def _booked(appointment: Appointment) -> str | None:
    """None for a group's appointment, which only mentions each of its patients."""
    actors = [each.actor for each in appointment.participant]
    found = {
        references.patient(a, appointment.contained) for a in actors if _is_patient(a, appointment)
    }
    return found.pop() if len(found) == 1 else None


def _by_id(name: bytes) -> str:
    return f"Patient/{name.decode(errors='replace')}"


def _references(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and (named := _patient_in(node)):
        yield named
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _references(child)


def _patient_in(node: dict[str, Any]) -> str | None:
    """Whom a Reference, or a contained Patient, stands for."""
    with suppress(msgspec.ValidationError):
        if node.get("resourceType") == "Patient":
            number = references.record_number(msgspec.convert(node, Patient).identifier)
            return references.alias(number) if number else None
        if "resourceType" not in node and ("reference" in node or "identifier" in node):
            return references.patient(msgspec.convert(node, Reference), [])
    return None
