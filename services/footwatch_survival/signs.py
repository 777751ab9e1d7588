"""A sign is one thing that the record shows, with its evidence."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta

from footwatch import findings
from footwatch.chart.chart import Chart
from footwatch.chart.facts import NOWHERE, BodySite, Diagnosis, Side
from footwatch.chart.values import Measured
from footwatch.v1 import common_pb2
from footwatch.v1.common_pb2 import Evidence

# A diagnosis's levels. They leave room above for a grade, or for shock.
SUSPECTED, CONFIRMED = 1, 2
_MOST_EARLIER = 10


@dataclass(frozen=True)
class Sign:
    """Its fields are those of the message `Sign`. Severities add up to the finding's."""

    name: str
    text: str
    evidence: list[Evidence]
    side: Side | None = None
    severity: int = 0
    level: int = CONFIRMED
    site: BodySite = NOWHERE
    measurements: Sequence[Evidence | Measured] = ()
    earlier: Sequence[Measured] = ()
    worst: Mapping[str, float] = field(default_factory=dict)
    until: datetime | None = None
    # As `until`, where that is not a midnight.
    expires: datetime | None = None
    # It rests on words or on a doubtful code, and a clinician has yet to check it.
    possible: bool = False
    # A clinician saw it at a wound, and it was not inferred from another sign.
    observed: bool = False
    # Alone, it can wait for a routine review.
    routine: bool = False


# Signs that call for an alert together, such as an ulcer and a fever. The first has the side.
Problem = tuple[Sign, ...]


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


def as_messages(problems: Iterable[Sequence[Sign]]) -> list[common_pb2.Sign]:
    """One for each name and place. A sign counts until the last of its problems is too old."""
    places: dict[object, list[tuple[Sign, datetime | None]]] = defaultdict(list)
    for problem in problems:
        until = min((sign.until for sign in problem if sign.until), default=None)
        for sign in problem:
            places[sign.name, sign.site.regions, sign.site.toe].append((sign, until))
    made = []
    for group in places.values():
        alike = [sign for sign, _ in group]
        lead = max(alike, key=lambda sign: sign.level)
        made.append(
            findings.sign(
                lead.name,
                lead.text,
                [item for sign in alike for item in sign.evidence],
                level=lead.level,
                site=lead.site,
                worst={name: value for sign in alike for name, value in sign.worst.items()},
                measurements=(item for sign in alike for item in sign.measurements),
                earlier=(value for sign in alike for value in sign.earlier),
                until=max((until for _, until in group if until), default=None),
            )
        )
    return made


def coded_sign(
    chart: Chart, diagnosis: Diagnosis, name: str, text: str, severity: int, until: datetime | None
) -> Sign:
    text = f"suspected {text}" if diagnosis.suspected else text
    shown = [findings.evidence(chart, diagnosis, text.capitalize())]
    level, site = SUSPECTED if diagnosis.suspected else CONFIRMED, diagnosis.site
    return Sign(name, text, shown, site.side, severity, level, site, until=until)


def possible_sign(
    chart: Chart, source: Diagnosis, name: str, text: str, severity: int, until: datetime | None
) -> Sign:
    """For what only words, or a doubtful code, tell of."""
    text, site = f"possible {text}", source.site
    shown = findings.evidence(chart, source, text.capitalize())
    shown.quote = source.quote
    return Sign(
        name, text, [shown], site.side, severity, SUSPECTED, site, until=until, possible=True
    )


def measured_sign(
    chart: Chart, name: str, text: str, shown: list[Evidence], severity: int, days: int
) -> Sign:
    """It may count for `days` after the oldest of its evidence, and no sooner grows too old."""
    dates = [date.fromisoformat(item.date) for item in shown if item.date]
    oldest = datetime.combine(min(dates), time.min, chart.site.timezone) if dates else None
    until = oldest and chart.window_end(oldest, timedelta(days))
    return Sign(name, text, shown, severity=severity, measurements=shown, until=until)


def same_foot(a: Side | None, b: Side | None) -> bool:
    return a is None or b is None or a == b


def newest(values: list[Measured], now: datetime) -> list[Measured]:
    """The latest readings. One from a clock that runs ahead must not hide those taken after it."""
    last = max((v.time for v in values if v.time <= now), default=now)
    return [v for v in values if v.time >= last]


def before_newest(values: list[Measured], now: datetime) -> list[Measured]:
    """The last few readings before the latest."""
    latest = set(newest(values, now))
    return sorted((v for v in values if v not in latest), key=lambda v: v.time)[-_MOST_EARLIER:]


def distinct(evidence: Iterable[Evidence]) -> list[Evidence]:
    return list({(item.resource, item.text): item for item in evidence}.values())
