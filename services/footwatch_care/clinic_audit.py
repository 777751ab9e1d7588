"""The measures of the National Diabetes Foot Care Audit, from counts of ulcer episodes. No I/O."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

UNKNOWN, NOT_DUE = "unknown", "not_due"
# Each band's longest wait in days.
WAITS = {
    "Within 2 days": 2,
    "3 to 13 days": 13,
    "14 days to 2 months": 60,
    "Over 2 months": math.inf,
}
MILD, SEVERE = "SINBAD 0 to 2", "SINBAD 3 to 6"
_SEVERE_FROM = 3
_Z = 1.959964

# Alive and ulcer-free at 12 weeks, by wait: NDFA 2018 to 2023, NHS England.
NATIONAL_ULCER_FREE = {
    "Within 2 days": "51.0%",
    "3 to 13 days": "49.5%",
    "Over 2 months": "About a third",
}
# The NDFA's cohort of 71,000: Holman et al., Diabetologia, 2024.
NATIONAL_SEVERE, NATIONAL_DIED = "43.1%", "4.2%"


class Period(NamedTuple):
    """The first and last day on which an episode may have started."""

    first: date
    last: date


class Case(NamedTuple):
    wait_days: int | None
    presentation_entered: bool
    sinbad_at_least: int
    sinbad_at_most: int
    at_12_weeks: str
    amputation: str

    @property
    def wait(self) -> str:
        days = self.wait_days
        return UNKNOWN if days is None else next(n for n, most in WAITS.items() if days <= most)

    @property
    def severity(self) -> str:
        if self.sinbad_at_least >= _SEVERE_FROM:
            return SEVERE
        return MILD if self.sinbad_at_most < _SEVERE_FROM else UNKNOWN


@dataclass(frozen=True)
class Share:
    """`count` of the `known`. The others are in no denominator."""

    count: int
    known: int
    unknown: int
    not_due: int

    @classmethod
    def of(
        cls, tally: Counter[str], wanted: Collection[str], unclear: Collection[str] = ()
    ) -> "Share":
        unknown = sum(tally[name] for name in (UNKNOWN, *unclear))
        known = tally.total() - unknown - tally[NOT_DUE]
        return cls(sum(tally[name] for name in wanted), known, unknown, tally[NOT_DUE])

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%. Care does not load SciPy for this one line."""
        middle = self.count + _Z**2 / 2
        reach = _Z * math.sqrt(self.count * (1 - self.count / self.known) + _Z**2 / 4)
        return max(0, middle - reach) / (self.known + _Z**2), (middle + reach) / (
            self.known + _Z**2
        )

    @property
    def bounds(self) -> tuple[float, float]:
        """The share if none of the unknown counted, and if all of them did."""
        due = self.known + self.unknown
        return self.count / due, (self.count + self.unknown) / due


@dataclass(frozen=True)
class ClinicAudit:
    episodes: int
    # Of those whose wait is known, how many have a first presentation that a clinician entered.
    entered: int
    median_wait: float | None
    waits: dict[str, Share]
    severities: dict[str, Share]
    # By score, for the episodes in which all six items were recorded.
    scores: dict[int, int]
    ulcer_free: Share
    ulcer: Share
    died: Share
    ulcer_free_by_wait: dict[str, Share]
    ulcer_free_by_severity: dict[str, Share]
    amputated: Share
    major: Share
    minor: Share
    major_by_severity: dict[str, Share]


def clinic_audit(cases: Mapping[Case, int]) -> ClinicAudit:
    def tally(field: str, where: Callable[[Case], bool] = lambda _: True) -> Counter[str]:
        counts: Counter[str] = Counter()
        for case in filter(where, cases):
            counts[getattr(case, field)] += cases[case]
        return counts

    def ulcer_free(field: str, group: str) -> Share:
        return Share.of(tally("at_12_weeks", lambda c: getattr(c, field) == group), ["ulcer_free"])

    def major(severity: str) -> Share:
        return Share.of(
            tally("amputation", lambda c: c.severity == severity), ["major"], ["unstated"]
        )

    waits, severities, states, amputations = map(
        tally, ("wait", "severity", "at_12_weeks", "amputation")
    )
    days: list[int] = []
    scores: Counter[int] = Counter()
    for case, count in cases.items():
        if case.wait_days is not None:
            days += [case.wait_days] * count
        if case.sinbad_at_least == case.sinbad_at_most:
            scores[case.sinbad_at_least] += count
    return ClinicAudit(
        episodes=waits.total(),
        entered=sum(n for c, n in cases.items() if c.presentation_entered and c.wait != UNKNOWN),
        median_wait=statistics.median(days) if days else None,
        waits={name: Share.of(waits, [name]) for name in WAITS},
        severities={name: Share.of(severities, [name]) for name in (MILD, SEVERE)},
        scores=dict(sorted(scores.items())),
        ulcer_free=Share.of(states, ["ulcer_free"]),
        ulcer=Share.of(states, ["ulcer"]),
        # Of all, as the national figure is. A death is recorded whether or not the ulcer was seen.
        died=Share(states["died"], states.total() - states[NOT_DUE], 0, states[NOT_DUE]),
        ulcer_free_by_wait={name: ulcer_free("wait", name) for name in (*WAITS, UNKNOWN)},
        ulcer_free_by_severity={n: ulcer_free("severity", n) for n in (MILD, SEVERE, UNKNOWN)},
        amputated=Share.of(amputations, ["major", "minor", "unstated"]),
        major=Share.of(amputations, ["major"], ["unstated"]),
        minor=Share.of(amputations, ["minor"], ["unstated"]),
        major_by_severity={name: major(name) for name in (MILD, SEVERE, UNKNOWN)},
    )
