"""Saves reading a live event twice: once to admit it, and again to publish it."""

from collections.abc import Sequence

from footwatch.chart.facts import AnyFact
from footwatch_gateway.parsing.admission import Admitted

_MOST_FACTS, _LARGEST_BODY = 4_000, 4_000


class FactCache:
    """The facts of events that have yet to be published. A miss costs only time."""

    def __init__(self) -> None:
        self._facts: dict[tuple[str, str], tuple[bytes, AnyFact]] = {}

    def add(self, source: str, batch: Sequence[Admitted]) -> None:
        # Those that another replica published would otherwise stay for good.
        if len(self._facts) > _MOST_FACTS:
            self._facts.clear()
        for item in batch[:_MOST_FACTS]:
            if item.fact and len(item.body) < _LARGEST_BODY:
                self._facts[source, item.entry.resource] = (item.body, item.fact)

    def pop(self, source: str, resource: str, body: bytes) -> AnyFact | None:
        """The fact that was read from exactly this body, if it is still held."""
        cached = self._facts.get((source, resource))
        if cached is None or cached[0] != body:
            return None
        self._facts.pop((source, resource), None)
        return cached[1]
