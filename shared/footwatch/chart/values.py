"""A reading in its place on the chart."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from footwatch.chart.facts import BodySite, Fact, Photo, Reading


class Measured(Struct, frozen=True, gc=False):
    measure: str
    value: float | None
    answer: str | None
    bound: str | None
    time: datetime
    site: BodySite
    resource: str
    from_photo: bool = False
    artery: str | None = None

    def above(self, limit: float) -> bool:
        """Whether it is surely over the limit: `>38` is over 38, and `<40` is not."""
        if self.value is None or self.bound in ("<", "<="):
            return False
        return self.value >= limit if self.bound == ">" else self.value > limit

    def below(self, limit: float) -> bool:
        if self.value is None or self.bound in (">", ">="):
            return False
        return self.value <= limit if self.bound == "<" else self.value < limit


def measured_values(
    readings: tuple[Reading, ...], fact: Fact, site: BodySite
) -> Iterator[Measured]:
    """The usable readings of a dated fact."""
    from_photo = type(fact) is Photo
    for reading in readings:
        if reading.problem is None and fact.time is not None:
            place = replace(site, side=reading.side) if reading.side else site
            yield Measured(
                reading.measure,
                reading.value,
                reading.answer,
                reading.bound,
                fact.time,
                place,
                fact.resource,
                from_photo,
                reading.artery,
            )
