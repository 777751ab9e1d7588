"""Follows one event's links, in the same way for the archive and for files."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from footwatch.chart.facts import Statement
from footwatch.events import Linked
from footwatch.fhir.links import TARGETS, Link, drug_in, fewest, is_words
from footwatch.fhir.resources import Attachment
from footwatch.store.blobs import BlobStore, MissingBlob
from footwatch.text.documents import (
    PDF,
    UNTYPED,
    Unreadable,
    document_text,
    document_type,
    media_type,
)
from footwatch.text.reader import read_note
from footwatch_gateway.links.isolated import isolated_text
from footwatch_gateway.parsing.attachments import NOT_BASE64
from footwatch_gateway.parsing.documents import digest

MOST_LINKS = 20
NOT_ARRIVED = "what it refers to has not arrived"
# Above this, even a simple format may take long enough to hold up the notes behind it.
_LARGEST_QUICK = 200_000


class Slow(Exception):
    """A link leads to a document that may take long to read."""


@dataclass
class Followed:
    linked: Linked = field(default_factory=Linked)
    # For each resource that it links to, the `content_mark` of what was found there.
    marks: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @property
    def missing(self) -> list[str]:
        return [target for target, mark in self.marks.items() if not mark]

    def after(self, last: Linked | None) -> Linked:
        """Until a new version's text arrives, what the last version said stands."""
        if last and self.missing and not self.linked.statements:
            return replace(self.linked, statements=last.statements)
        return self.linked


def content_mark(target: str, body: bytes | None) -> str:
    """Changes only when what a link would find does. It is empty if the target has not arrived."""
    if body is None:
        return ""
    found = drug_in(body) if target.startswith("Medication/") else _binary(body)
    return digest(msgspec.json.encode(found), 16)


def follow(
    links: Sequence[Link],
    held: Callable[[str], bytes | None],
    blobs: BlobStore,
    quick: bool = False,
) -> Followed:
    """`held` gives a resource's newest body. If `quick`, it raises Slow and does nothing slow."""
    found, drug = Followed(), None
    said: list[Statement] = []
    for link in links[:MOST_LINKS]:
        body = None
        if link.target.startswith(TARGETS):
            body = held(link.target)
            found.marks[link.target] = content_mark(link.target, body)
            if body is None:
                found.problems.append(NOT_ARRIVED)
            if not body:
                continue
        try:
            if body and link.target.startswith("Medication/"):
                drug = drug_in(body)
            else:
                said += _statements(_through(link, _binary(body)) if body else link, blobs, quick)
        except Unreadable as error:
            found.problems.append(str(error))
    if links[MOST_LINKS:]:
        found.problems.append(f"it has over {MOST_LINKS} attachments")
    found.problems.sort(key=NOT_ARRIVED.__eq__)
    named = msgspec.json.encode(drug).decode() if drug else ""
    found.linked = Linked(fewest(said), named, next(iter(found.problems), ""))
    return found


def _binary(body: bytes) -> Attachment:
    try:
        return msgspec.json.decode(body, type=Attachment)
    except (ValueError, RecursionError):
        return Attachment()


def _through(link: Link, binary: Attachment) -> Link:
    """The Binary knows its own type best, unless it is vague or only the link names the charset."""
    kind = binary.content_type or ""
    vague = media_type(kind) in UNTYPED
    if vague or kind.strip().lower() == media_type(link.content_type):
        kind = link.content_type
    if not binary.url:
        raise Unreadable("its Binary has no data")
    return Link(binary.url, kind, link.title)


def _statements(link: Link, blobs: BlobStore, quick: bool) -> tuple[Statement, ...]:
    if not is_words(link.content_type):
        return ()
    content = _content(link, blobs)
    slow = len(content) > _LARGEST_QUICK or document_type(content, link.content_type) == PDF
    if slow and quick:
        raise Slow
    text = (isolated_text if slow else document_text)(content, link.content_type)
    try:
        return read_note(text, link.title)
    except Exception as error:
        raise Unreadable("the reader of words failed on it") from error


def _content(link: Link, blobs: BlobStore) -> bytes:
    try:
        if link.content_type == NOT_BASE64:
            raise ValueError
        if link.data:
            return base64.b64decode(link.data)
        if not blobs.holds(link.target):
            raise Unreadable("it is at a URL that is not a Binary on the source's server")
        return blobs.get(link.target)
    except ValueError:
        raise Unreadable("its data is not base64") from None
    except MissingBlob:
        raise Unreadable("its file is not in the blob store") from None
