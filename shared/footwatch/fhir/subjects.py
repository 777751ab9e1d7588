"""Whom any resource is about, including the types that Footwatch has no use for."""

import re

import msgspec

from footwatch.fhir import references
from footwatch.fhir.resources import Element, Reference

_NAMED = re.compile(rb"""Patient\\?/([^\s/?#|"'<\\]{1,255})""")


class _About(Element):
    contained: list[msgspec.Raw] = []
    subject: Reference | None = None
    patient: Reference | None = None
    beneficiary: Reference | None = None


_decode = msgspec.json.Decoder(_About, strict=False).decode


def subjects(body: bytes) -> set[str]:
    """The patient that it states or, failing that, every patient that it names."""
    try:
        it = _decode(body)
        if stated := references.patient(it.subject or it.patient or it.beneficiary, it.contained):
            return {stated}
    except (ValueError, RecursionError):
        pass
    return {f"Patient/{name.decode(errors='replace')}" for name in _NAMED.findall(body)}
