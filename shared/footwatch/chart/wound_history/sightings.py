"""What one result or photo says of a wound, and whether its zeros are to be believed."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from footwatch.chart.facts import BodySite
from footwatch.chart.values import Measured

SIZES = ("wound_area", "wound_length", "wound_width")
# The answers of `wound_infection` that say that it is, each with the least IWGDF/IDSA grade.
INFECTED = {"present": 2, "moderate": 3, "severe": 4}
_ONE_VISIT = timedelta(hours=12)
_OF_AN_OPEN_WOUND: dict[str, Collection[str]] = {
    "wound_status": ("open", "improving", "worsening"),
    "wound_exudate": ("small", "moderate", "large"),
    "wound_drainage": ("purulent",),
    "wound_structure": ("fat", "muscle", "tendon", "joint", "bone"),
    "wound_infection": INFECTED,
}


@dataclass(frozen=True)
class Sighting:
    """The wound measures of one Observation, or of one outline in a photo."""

    resource: str
    time: datetime
    site: BodySite
    focus: str | None
    values: Sequence[Measured]
    from_photo: bool = False
    # Other evidence of its wound, for a visit that was entered here, and when it was entered.
    wound: tuple[str, ...] = ()
    made: datetime | None = None

    @property
    def declares_healed(self) -> bool:
        return any(value.answer == "healed" for value in self.values)

    @cached_property
    def says_healed(self) -> bool:
        """Only a clinician's charting can show healing. A photo cannot."""
        return not self.from_photo and (self.declares_healed or any(map(_is_zero, self.values)))

    @cached_property
    def says_open(self) -> bool:
        if self.from_photo or self.says_healed:
            return False
        return any(v.measure == "wound_status" or _has_size(v) for v in self.values)


def without_false_zeros(sightings: Sequence[Sighting]) -> tuple[list[Sighting], list[str]]:
    """The sightings, and the resources whose size of 0 only fills a blank in a form.

    Such a zero stands beside a description of an open wound, made at the same visit.
    """
    zeros = [s for s in sightings if s.says_healed and not s.declares_healed]
    if not zeros:
        return list(sightings), []
    by_visit: dict[int, list[Sighting]] = defaultdict(list)
    for sighting in sightings:
        if not sighting.from_photo and any(map(_shows_open, sighting.values)):
            by_visit[_visit(sighting)].append(sighting)

    def beside(zero: Sighting) -> Iterator[Sighting]:
        for visit in range(_visit(zero) - 1, _visit(zero) + 2):
            yield from (s for s in by_visit.get(visit, ()) if abs(s.time - zero.time) <= _ONE_VISIT)

    false = {z.resource for z in zeros if any(_of_one_wound(z, other) for other in beside(z))}
    kept = (
        replace(s, values=[v for v in s.values if not _is_zero(v)]) if s.resource in false else s
        for s in sightings
    )
    return [sighting for sighting in kept if sighting.values or sighting.from_photo], sorted(false)


def _visit(sighting: Sighting) -> int:
    return int(sighting.time.timestamp() // _ONE_VISIT.total_seconds())


def _of_one_wound(one: Sighting, other: Sighting) -> bool:
    if one.focus and other.focus:
        return one.focus == other.focus
    return one.site.could_be(other.site)


def _is_zero(value: Measured) -> bool:
    return value.measure in SIZES and value.value == 0 and value.bound != ">"


def _has_size(value: Measured) -> bool:
    return value.measure in (*SIZES, "wound_depth") and bool(value.value)


def _shows_open(value: Measured) -> bool:
    return _has_size(value) or value.answer in _OF_AN_OPEN_WOUND.get(value.measure, ())
