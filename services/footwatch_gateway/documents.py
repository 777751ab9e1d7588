"""What every way in is brought to: a document of entries, one for each resource."""

import hashlib
from dataclasses import dataclass, field
from typing import Literal

MOST_ENTRIES = 100_000


class Refused(Exception):
    """Nothing in the document can be taken. The message says why."""


@dataclass(frozen=True, slots=True)
class Entry:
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

    def explain(self, text: str) -> str:
        return ": ".join(filter(None, [self.place, self.resource, text]))


@dataclass(frozen=True)
class Count:
    """A subscription's events so far, and how many of them are in this notification."""

    subscription: str
    total: int
    told: int


@dataclass(frozen=True)
class Document:
    kind: Literal["resource", "transaction", "batch", "several"]
    entries: list[Entry]
    # Resources that it names and does not hold, to be read from the source's server.
    wanted: list[str] = field(default_factory=list)
    # It says that something changed, and not what.
    ping: bool = False
    count: Count | None = None


def digest(content: bytes, length: int = 32) -> str:
    return hashlib.sha256(content).hexdigest()[:length]
