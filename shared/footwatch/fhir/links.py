"""What a resource needs from outside itself: its notes' text, or the Medication that it names.

The reader has no I/O, so the gateway follows these links once, and keeps what it found with the
event as `events.Linked`. Every later reading of that event then gives the same fact.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from footwatch.chart.facts import Statement
from footwatch.fhir import references
from footwatch.fhir import resources as fhir
from footwatch.fhir.by_resource.common import VOID
from footwatch.fhir.by_resource.notes import Document
from footwatch.fhir.codes import texts
from footwatch.fhir.result_words import specimens, title_of

NOTES = ("DocumentReference", "DiagnosticReport")
# The resources that links lead to.
TARGETS = ("Binary/", "Medication/")
MOST_STATEMENTS = 100
_MOST_NAMES, _LONGEST_NAME = 20, 200
_NOT_WORDS = ("image/", "audio/", "video/", "application/dicom")


class Link(Struct, frozen=True):
    # Binary/id, Medication/id, a blob's URL, a URL elsewhere, or empty for one that is inline.
    target: str
    content_type: str = ""
    title: str = ""
    # Base64, in a report that was archived before its attachments were moved out of it.
    data: str = ""


class _Ingredient(fhir.Element):
    item_codeable_concept: fhir.Concept | None = None
    item_reference: fhir.Reference | None = None


class _Medication(fhir.Medication):
    identifier: list[fhir.Identifier] = []
    ingredient: list[_Ingredient] = []


class _Inline(fhir.Attachment):
    id: str | int | None = None
    data: str = ""


class _Forms(fhir.Element):
    presented_form: list[_Inline] = []


def may_have_links(resource_type: str, body: bytes) -> bool:
    """Quick, since most events have none."""
    if resource_type.startswith("Medication"):
        return b'"medicationReference"' in body
    is_report = resource_type == "DiagnosticReport" and b'"presentedForm"' in body
    return is_report or (resource_type == "DocumentReference" and bool(body))


def links_of(resource: Any, body: bytes) -> list[Link]:
    """There are none for what is withdrawn."""
    if resource.status in VOID:
        return []
    if isinstance(resource, fhir.MedicationUse):
        named = references.target(resource.medication_reference, "Medication") or ""
        return [Link(named)] if named.startswith("Medication/") else []
    if isinstance(resource, Document):
        title = title_of(resource.type, [fhir.Concept(text=resource.description)])
        attachments = [content.attachment for content in resource.content if resource.stands]
        return list(_of_attachments(attachments, title, resource.contained))
    title = title_of(resource.code, list(specimens(resource.contained, resource.specimen)))
    forms = msgspec.json.decode(body, type=_Forms, strict=False).presented_form
    return list(_of_attachments(forms, title, resource.contained))


def is_words(content_type: str) -> bool:
    return not content_type.strip().lower().startswith(_NOT_WORDS)


def drug_in(medication: bytes) -> fhir.Concept | None:
    """Every code and name that a Medication gives. MIMIC has the name as an identifier."""
    try:
        drug = msgspec.json.decode(medication, type=_Medication, strict=False)
    except (ValueError, RecursionError):
        return None
    concepts = [drug.code, *(part.item_codeable_concept for part in drug.ingredient)]
    names = [text for concept in concepts for text in texts(concept)]
    names += [part.item_reference.display or "" for part in drug.ingredient if part.item_reference]
    names += [str(i.value) for i in drug.identifier if (i.system or "").endswith("name")]
    coded = [(c.system, c.code) for concept in filter(None, concepts) for c in concept.coding]
    return fhir.Concept(
        [fhir.Coding(system, code) for system, code in coded[:_MOST_NAMES]]
        + [fhir.Coding(display=name[:_LONGEST_NAME]) for name in names[:_MOST_NAMES] if name]
    )


def fewest(statements: Iterable[Statement]) -> tuple[Statement, ...]:
    """Where there are too many, each distinct meaning is kept before any second wording of one."""
    distinct = list(dict.fromkeys(statements))
    if len(distinct) > MOST_STATEMENTS:
        firsts = {msgspec.structs.replace(said, quote=""): said for said in reversed(distinct)}
        distinct = list(dict.fromkeys([*sorted(firsts.values(), key=lambda s: s.ended), *distinct]))
    return tuple(distinct[:MOST_STATEMENTS])


def _of_attachments(
    attachments: Iterable[fhir.Attachment], title: str, contained: list[msgspec.Raw]
) -> Iterator[Link]:
    binaries: dict[str | None, _Inline] = {}
    for raw in contained:
        with suppress(msgspec.ValidationError):
            held = msgspec.json.decode(raw, type=_Inline)
            binaries |= {held.url: held, f"#{held.id}": held}
    for attachment in attachments:
        url = attachment.url or ""
        binary = binaries.get(url) or _Inline()
        kind = attachment.content_type or binary.content_type or ""
        data = (attachment.data if isinstance(attachment, _Inline) else "") or binary.data
        named = references.target(fhir.Reference(url), "Binary") or ""
        if (url or data) and is_words(kind):
            target = "" if data else named if named.startswith("Binary/") else url
            yield Link(target, kind, ", ".join(filter(None, [title, attachment.title])), data)
