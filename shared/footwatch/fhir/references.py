"""References in their many spellings, brought to one."""

import re
from urllib.parse import parse_qs, quote, unquote

from msgspec import Raw

from footwatch.fhir.contained import inner
from footwatch.fhir.resources import Identifier, Patient, Reference

# FHIR allows 64 characters, but real servers send more.
ID = r"[^\s/?#|\x00-\x1f]{1,255}"
_LITERAL = re.compile(rf"(?:^|/)([A-Z][A-Za-z]{{1,40}}/{ID})(?:/_history/[^/]+)?/?$")
_URN = re.compile(rf"urn:(?:uuid|oid):({ID})")
_ABSOLUTE = re.compile(r"(?:https?:)?//", re.IGNORECASE)
_LONGEST_IDENTIFIER = 600
_LONGEST_BASE = 500
# Starts the id that stands for a resource on another server: see `bases`.
ELSEWHERE = "footwatch-elsewhere-"


def literal(text: str) -> str | None:
    """`Type/id` of a relative, absolute or versioned reference."""
    match = _LITERAL.search(text.strip()[-700:])
    return match[1] if match else None


def base_of(text: str) -> str | None:
    """The server of an absolute reference, be it literal or a search for a patient."""
    if not _ABSOLUTE.match(text := text.strip()):
        return None
    if "Patient?" in text:
        base = text.partition("Patient?")[0]
    elif match := _LITERAL.search(text, max(0, len(text) - 700)):
        base = text[: match.start()]
    else:
        return None
    return quote(base.rstrip("/"), safe=":/%[]@~")[:_LONGEST_BASE]


def target(reference: Reference | None, likely_type: str) -> str | None:
    if reference is None or not reference.reference:
        return None
    if urn := _URN.fullmatch(reference.reference):
        return f"{reference.type or likely_type}/{urn[1]}"
    return literal(reference.reference)


def targets(references: list[Reference], likely_type: str) -> tuple[str, ...]:
    if not references:
        return ()
    return tuple(filter(None, (target(reference, likely_type) for reference in references)))


def alias(identifier: Identifier) -> str | None:
    """The conditional reference that names a patient by this identifier."""
    if not (value := str(identifier.value or "").strip()):
        return None
    token = f"{quote((identifier.system or '').strip(), safe=':/')}|{quote(value)}"
    return f"Patient?identifier={token}" if len(token) <= _LONGEST_IDENTIFIER else None


def identifier_in(reference: str) -> tuple[str, str] | None:
    """The system and the value from which `alias` made this reference."""
    system, bar, value = reference.removeprefix("Patient?identifier=").partition("|")
    return (unquote(system), unquote(value)) if bar else None


def patient(reference: Reference | None, contained: list[Raw]) -> str | None:
    """Who a resource is about. None if that is not a patient, or is not said."""
    if reference is None or not (reference.type or "Patient").endswith("Patient"):
        return None
    text = reference.reference or ""
    identifier = reference.identifier
    if text.startswith("#"):
        for person in inner(contained, Patient, text):
            identifier = record_number(person.identifier)
    elif text.startswith(f"Patient/{ELSEWHERE}"):
        # An identifier means the same on any server only if it names its system.
        identifier = identifier if identifier and identifier.system else None
    elif "Patient?" in text:
        tokens = parse_qs(text.partition("?")[2]).get("identifier", [""])
        system, bar, value = tokens[0].partition("|")
        identifier = Identifier(system, value) if bar else Identifier(value=system)
    elif named := target(reference, "Patient"):
        return named if named.startswith("Patient/") else None
    return alias(identifier) if identifier else None


def record_number(identifiers: list[Identifier]) -> Identifier | None:
    """The one typed as a medical record number, or else the first with no type."""
    typed = (i for i in identifiers if i.type and i.type.has("MR"))
    return next(typed, None) or next((i for i in identifiers if i.type is None), None)
