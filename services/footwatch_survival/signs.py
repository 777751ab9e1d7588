"""A sign is one thing that the record shows, with its evidence."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from footwatch.chart.facts import Side
from footwatch.v1.common_pb2 import Evidence


@dataclass(frozen=True)
class Sign:
    text: str
    evidence: list[Evidence]
    side: Side | None = None
    severity: int = 0
    expires: datetime | None = None


@dataclass(frozen=True)
class Grade:
    """The lowest and highest grade that the record allows, and why."""

    low: int
    high: int
    evidence: list[Evidence]
    missing: str = ""

    @property
    def settled(self) -> int | None:
        return self.low if self.low == self.high else None


def distinct(evidence: Iterable[Evidence]) -> list[Evidence]:
    return list({(item.resource, item.text): item for item in evidence}.values())
