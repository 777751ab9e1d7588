"""A reading in its place on the chart."""

from datetime import datetime

from msgspec import Struct

from footwatch.chart.facts import BodySite


class Measured(Struct, frozen=True, gc=False):
    measure: str
    value: float | None
    answer: str | None
    bound: str | None
    time: datetime
    site: BodySite
    resource: str
    from_photo: bool = False

    def above(self, limit: float) -> bool:
        """Whether it is surely over the limit: `>38` is over 38, and `<40` is not."""
        if self.value is None or self.bound in ("<", "<="):
            return False
        return self.value >= limit if self.bound == ">" else self.value > limit

    def below(self, limit: float) -> bool:
        if self.value is None or self.bound in (">", ">="):
            return False
        return self.value <= limit if self.bound == "<" else self.value < limit
