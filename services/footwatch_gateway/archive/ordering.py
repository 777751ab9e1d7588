"""Gives each event its place among the versions of its resource. No I/O.

Events sort by version number, then by time. A time in the future says nothing about order, so
such an event stands on its arrival alone: it outranks what is held, and the next event need only
be as late as the last time that could be believed. The services compare ranks and nothing else,
so an event that should stand always gets a rank above the one that they hold.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Protocol

import msgspec
from msgspec import Struct

from footwatch import events
from footwatch_gateway.parsing.admission import Admitted
from footwatch_gateway.parsing.documents import Entry, digest

# Clocks that are kept right differ by less than this.
CLOCK_SKEW = timedelta(minutes=1)
# An import dated this long before a live event arrived never replaces it, whatever its own date.
_HISTORY_AGE = timedelta(days=1)
_LOWEST = events.rank(0, None)


class Place(Struct, frozen=True, gc=False):
    rank: bytes
    received: datetime
    imported: bool
    # The rank that the next event must reach. None until a time of this resource is in doubt.
    earned: bytes | None = None
    # Identifies a repeat of this event, where its rank cannot.
    fingerprint: str | None = None


class Past(Protocol):
    """The events that one source has sent so far."""

    def newest(self, resources: Iterable[str]) -> dict[str, Place]: ...

    def has_fingerprint(self, fingerprint: str) -> bool: ...

    def has_copy(self, item: Admitted, rank: bytes) -> bool:
        """Whether the same content is held at this rank."""

    def highest_rank(self, resource: str, limit: bytes) -> bytes | None:
        """The resource's highest rank that is not above the limit."""


def places(
    batch: Sequence[Admitted], past: Past, now: datetime, imported: bool = False
) -> list[Place]:
    """One place for each item.

    An event with no version, such as a delete, takes the highest one seen and wins by its time.
    So a repeat of that version cannot undo it, and the next version can.
    """
    newest = past.newest({item.entry.resource for item in batch})
    order = _Order(past, now, imported)
    placed = {}
    for index, item in sorted(enumerate(batch), key=lambda pair: not pair[1].version):
        held = newest.get(item.entry.resource)
        placed[index] = place = order.place(item, held)
        if held is None or place.rank >= held.rank:
            newest[item.entry.resource] = place
    return [placed[index] for index in range(len(batch))]


def fingerprint(entry: Entry) -> str:
    """The same for each delivery of one event, however its JSON is spaced."""
    entry = entry.part_of or entry
    named = msgspec.json.encode([entry.resource, entry.version, entry.updated])
    return digest(named + entry.body.translate(None, b" \t\r\n"))


class _Order:
    """Places the events of one batch."""

    def __init__(self, past: Past, now: datetime, imported: bool) -> None:
        self._past, self._now, self._imported = past, now, imported
        self._horizon = now + CLOCK_SKEW
        self._rank_on_arrival = events.rank(0, now)
        self._doubted: dict[str, Entry] = {}
        # The bodies placed so far by resource and rank, which the past does not hold yet.
        self._placed: dict[tuple[str, bytes], list[bytes]] = {}

    def place(self, item: Admitted, held: Place | None) -> Place:
        rank = self._as_sent(item, held)
        if self._is_plain(item, rank, held):
            self._placed.setdefault((item.entry.resource, rank), []).append(item.body)
            return Place(rank, self._now, self._imported)
        mark = fingerprint(item.entry) if item.updated else None
        earned = self._earned(item, rank, held)
        repeat = mark and held and earned and self._is_repeat(item, rank, mark, held)
        if mark:
            self._doubted.setdefault(mark, item.entry.part_of or item.entry)
        if earned is None or repeat:
            believed = held and rank < held.rank and not self._is_ahead(item)
            lower = rank if believed else _LOWEST
            return Place(lower, self._now, self._imported, None, mark)
        above = earned if held is None or earned > held.rank else events.rank_after(held.rank)
        return Place(above, self._now, self._imported, earned, mark)

    def _as_sent(self, item: Admitted, held: Place | None) -> bytes:
        if item.version:
            return events.rank(item.version, item.updated)
        if self._imported and item.body and item.updated is None:
            return _LOWEST
        if held is None and item.updated is None:
            return self._rank_on_arrival
        return events.rank(events.version_of(held.rank) if held else 0, item.updated or self._now)

    def _is_plain(self, item: Admitted, rank: bytes, held: Place | None) -> bool:
        """Whether its own version and time settle it, as they nearly always do."""
        if item.updated_or_later or self._is_ahead(item):
            return False
        if held is None:
            return True
        # A withdrawal that is sent again may name a resource that it did not name the first time.
        if item.entry.part_of and self._was_doubted(fingerprint(item.entry), item.entry):
            return False
        arrival_counts = not item.updated and not item.version and _LOWEST < rank < held.rank
        return not (held.earned or arrival_counts or held.rank > self._believable(held))

    def _is_ahead(self, item: Admitted) -> bool:
        return item.updated is not None and item.updated > self._horizon

    def _believable(self, held: Place) -> bytes:
        """The highest rank that it could have earned. Our own clock may have been put back."""
        latest = min(held.received + CLOCK_SKEW, self._horizon)
        return events.rank(events.version_of(held.rank), latest)

    def _earned(self, item: Admitted, rank: bytes, held: Place | None) -> bytes | None:
        """None if the event is older than the one that is held."""
        version, ahead = events.version_of(rank), self._is_ahead(item)
        no_time = events.rank_after(events.rank(version, None))
        if held is None or version > events.version_of(held.rank):
            return no_time if ahead else rank
        if version < events.version_of(held.rank) or rank == _LOWEST != held.rank:
            return None
        bar = held.earned or held.rank
        if bar > (limit := self._believable(held)):
            bar = self._past.highest_rank(item.entry.resource, limit) or no_time
        if self._imported and not held.imported and item.updated:
            in_doubt = bool(held.earned) or bar != held.rank
            old = item.updated < min(held.received, self._now) - _HISTORY_AGE
            if ahead or (in_doubt and old):
                return None
        if ahead:
            return max(bar, no_time)
        if not item.updated and not item.version:
            # Whatever is held was written before this arrived.
            return max(bar, rank)
        later = item.updated_or_later
        if rank < bar and later and later <= self._horizon:
            rank = events.rank(version, later)
        return rank if rank >= bar else None

    def _was_doubted(self, mark: str, entry: Entry) -> bool:
        statement = entry.part_of or entry
        in_batch = self._doubted.get(mark, statement) is not statement
        return in_batch or self._past.has_fingerprint(mark)

    def _is_repeat(self, item: Admitted, rank: bytes, mark: str, held: Place) -> bool:
        return (
            self._was_doubted(mark, item.entry)
            or item.body in self._placed.get((item.entry.resource, rank), ())
            or (rank <= held.rank and self._past.has_copy(item, rank))
        )
