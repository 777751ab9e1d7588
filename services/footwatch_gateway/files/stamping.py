"""Stamps events in memory as the archive would, for work on files."""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import count

from footwatch import events
from footwatch_gateway.archive.ordering import Place, places
from footwatch_gateway.parsing.admission import Admitted


class Stamper:
    """For one source. It is the `ordering.Past` of the events that it has stamped."""

    def __init__(self) -> None:
        self._newest: dict[str, Place] = {}
        self._fingerprints: set[str | None] = set()
        self._copies: set[int] = set()
        self._older: dict[str, list[bytes]] = defaultdict(list)
        self._sequence = count()

    def stamped(self, batch: Sequence[Admitted]) -> Iterator[tuple[Admitted, bytes]]:
        for item, place in zip(batch, places(batch, self, datetime.now(UTC)), strict=True):
            resource = item.entry.resource
            held = self._newest.setdefault(resource, place)
            if held is not place:
                insort(self._older[resource], min(held.rank, place.rank))
                self._newest[resource] = place if place.rank >= held.rank else held
            self._fingerprints.add(place.fingerprint)
            self._copies.add(hash((resource, place.rank, item.body)))
            yield item, events.stamp(place.rank, next(self._sequence))

    def newest(self, resources: Iterable[str]) -> dict[str, Place]:
        return {name: self._newest[name] for name in resources if name in self._newest}

    def has_fingerprint(self, fingerprint: str) -> bool:
        return fingerprint in self._fingerprints

    def has_copy(self, item: Admitted, rank: bytes) -> bool:
        return hash((item.entry.resource, rank, item.body)) in self._copies

    def highest_rank(self, resource: str, limit: bytes) -> bytes | None:
        older = self._older.get(resource, [])
        return older[above - 1] if (above := bisect_right(older, limit)) else None
