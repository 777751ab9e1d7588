"""Keeps erased patients out of what arrives, and lets everything about anyone else through."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from footwatch.fhir import subjects
from footwatch.keys import join_key
from footwatch.store.erased import Digests, digest
from footwatch_gateway.parsing.documents import Entry

_BINARY = re.compile(rb'Binary/[^\s/?#"\\]+')
_WORD = re.compile(rb"[\w.-]+")


def number_key(source: str, number: str) -> str:
    """The key of a bare record number, which finds a patient in a message that cannot be read."""
    return join_key(source, f"#{number}")


def binaries_in(body: bytes) -> set[str]:
    return {name.decode(errors="replace") for name in _BINARY.findall(body)}


class Screen:
    """Filters what one source sends, given the digests of what was erased."""

    def __init__(self, gone: Digests, source: str) -> None:
        self._gone, self._source = gone, source

    def bars(self, reference: str) -> bool:
        return self._gone.bars(self._key(reference))

    def is_about_erased(self, resource: str, body: bytes) -> bool:
        """Whether it is about an erased patient. One that only mentions them is not."""
        if patient := subjects.stated(resource, body):
            return self.is_filed_under_erased(resource, patient)
        return subjects.only_about(self.bars, resource, body)

    def is_filed_under_erased(self, resource: str, patient: str) -> bool:
        return self.bars(patient) or self._gone.repeats(self._key(patient), self._key(resource))

    def cleaned(self, resource: str, body: bytes) -> bytes | None:
        """The resource without its mentions of erased patients. None if nothing else is left."""
        rest = subjects.without_mentions(self.bars, body)
        # An HL7 v2 merge is only a link between two record numbers.
        return None if rest != body and resource.startswith("Patient/hl7v2-") else rest

    def reassigned(self, entries: Iterable[Entry]) -> set[str]:
        """The digests of erased identifiers that these give to other patients."""
        return {
            digest(self._key(identifier))
            for entry in entries
            if entry.resource.startswith("Patient/")
            and not (entry.error or self.is_about_erased(entry.resource, entry.body))
            for identifier in subjects.identifiers(entry.body)
            if self.bars(identifier)
        }

    def entries(self, entries: Sequence[Entry], known: Callable[[str], bool]) -> list[Entry | None]:
        """What to archive for each entry, or None. `known` says if the archive mentions a name."""
        kept = [self._entry(entry, known) if entry.body else entry for entry in entries]
        staying = [entry for entry in kept if entry and entry.body]
        pairs = zip(entries, kept, strict=True)
        dropped = [sent for sent, rest in pairs if not (rest and rest.body)]
        in_use = {entry.resource for entry in staying if not entry.resource.startswith("Binary/")}
        in_use |= _binaries(staying)
        of_erased = _binaries(dropped)

        def wanted(entry: Entry) -> bool:
            """A delete or a Binary does not name its patient, so its own name must decide."""
            name = entry.resource
            if entry.body and not name.startswith("Binary/"):
                return True
            suspect = name in of_erased or self._gone.covers(self._key(name))
            return not suspect or name in in_use or known(name)

        return [entry if entry and wanted(entry) else None for entry in kept]

    def refused(self, content: bytes, name: str = "") -> bytes | None:
        """What may be kept of a refused request, which can be any text. None for nothing."""
        with suppress(ValueError, RecursionError, TypeError, KeyError, AttributeError):
            document = subjects.parse(content)
            if document["resourceType"] == "Bundle" and document["entry"]:
                parts = [subjects.serialise(entry.get("resource")) for entry in document["entry"]]
                kept = self.entries([Entry("", _name(part), part) for part in parts], _nothing)
                rest = [self.refused(entry.body) if entry else None for entry in kept]
                if rest == parts:
                    return content
                document["entry"] = [
                    entry | {"resource": subjects.parse(part)} if "resource" in entry else entry
                    for entry, part in zip(document["entry"], rest, strict=True)
                    if part
                ]
                return subjects.serialise(document) if document["entry"] else None
        name = name if "/" in name else _name(content)
        if self.is_about_erased(name, content) or (
            not content and self._gone.covers(self._key(name))
        ):
            return None
        if subjects.stated(name, content):
            return self.cleaned(name, content)
        numbers = (number_key(self._source, word.decode()) for word in set(_WORD.findall(content)))
        return None if any(map(self._gone.bars, numbers)) else self.cleaned(name, content)

    def _entry(self, entry: Entry, known: Callable[[str], bool]) -> Entry | None:
        name = entry.resource
        if not self.is_about_erased(name, entry.body):
            body = self.cleaned(name, entry.body)
            return replace(entry, body=body) if body else None
        # A resource that moves to an erased patient becomes a delete, so that it leaves its old
        # chart. But an erased one with no version or time may only be an old message sent again.
        doubtful = not (entry.version or entry.updated) and self._gone.covers(self._key(name))
        moved = not (entry.error or doubtful or name.startswith("Patient/")) and known(name)
        return replace(entry, body=b"") if moved else None

    def _key(self, reference: str) -> str:
        return join_key(self._source, reference)


def _binaries(entries: Collection[Entry]) -> set[str]:
    others = (entry for entry in entries if not entry.resource.startswith("Binary/"))
    return set().union(*(binaries_in(entry.body) for entry in others))


def _name(content: bytes) -> str:
    with suppress(ValueError, RecursionError, TypeError, KeyError):
        resource = subjects.parse(content)
        return f"{resource['resourceType']}/{resource['id']}"
    return ""


def _nothing(_: str) -> bool:
    return False
