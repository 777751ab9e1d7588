"""The one form that all input takes: a document of entries, one for each resource."""

import hashlib
from typing import Literal

from msgspec import Struct

MOST_ENTRIES = 100_000


class Refused(Exception):
    """Nothing in the document can be taken. The message says why."""


class Entry(Struct, frozen=True, gc=False):
    """A resource, a delete (which has no body), or what was wrong instead."""

    place: str
    resource: str = ""
    body: bytes = b""
    version: str | int | None = None
    updated: str | None = None
    error: str | None = None
    # It is what Footwatch wrote to the EHR, coming back.
    tagged_ours: bool = False
    # A delete of every resource whose name starts with `resource`.
    by_prefix: bool = False
    # The original withdrawal, on each delete that it became and on any entry that corrects it.
    part_of: "Entry | None" = None
    # The base URL that its Bundle gives it.
    base: str | None = None
    # It withdraws a visit and all that belongs to it. `resource` is empty if the visit has no
    # number, and the body holds what else is known of it.
    cancels_visit: bool = False
    # It moves resources to another patient, and its body says which: see hl7v2.moves.
    moves: bool = False

    def explain(self, text: str) -> str:
        return ": ".join(filter(None, [self.place, self.resource, text]))


class Count(Struct, frozen=True):
    """A subscription's events so far, and how many of them are in this notification."""

    subscription: str
    total: int
    told: int


class Document(Struct, frozen=True):
    kind: Literal["resource", "transaction", "batch", "several"]
    entries: list[Entry]
    # Resources that it names and does not hold, to be read from the source's server.
    wanted: list[str] = []
    # It says that something changed, and not what.
    ping: bool = False
    count: Count | None = None
    # See runtime.tracing. Without one, it counts as received when it is archived.
    trace: str | None = None


def digest(content: bytes, length: int = 32) -> str:
    return hashlib.sha256(content).hexdigest()[:length]
