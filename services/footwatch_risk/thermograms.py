"""Hot spots in thermograms: seen once, or confirmed by another on a later day."""

import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta

from footwatch.chart.chart import Chart
from footwatch.chart.facts import BodySite, Photo, Side, WarmSpot
from footwatch.clinical.feet import SIDES
from footwatch.findings import evidence, finding, sign
from footwatch.v1.common_pb2 import Evidence, Finding
from footwatch_risk.settings import RiskSettings

# Where each region ends, as a share of the sole's length from the toes.
_REGIONS = {"toe": 0.17, "forefoot": 0.42, "midfoot": 0.7, "heel": math.inf}
# Two peaks this close are one spot, even across a region's border. It is about 4 cm.
_NEAR = 0.16
_WIDTH_TO_LENGTH = 0.4

Seen = tuple[Photo, WarmSpot]


@dataclass(frozen=True)
class ThermalSpot:
    side: Side
    # One for each day on which it was seen, oldest first.
    days: list[Seen]

    @property
    def confirmed(self) -> bool:
        return len(self.days) > 1

    @property
    def degrees(self) -> float:
        return self.days[-1][1].degrees

    def evidence(self, chart: Chart) -> list[Evidence]:
        return [
            evidence(chart, photo, f"Thermogram: {_site(spot).label} {spot.degrees:.1f} °C warmer")
            for photo, spot in self.days
        ]

    def finding(self, chart: Chart) -> Finding:
        photo, spot = self.days[-1]
        site, shown = _site(spot), self.evidence(chart)
        summary = (
            f"{site.label.capitalize()} is {spot.degrees:.1f} °C warmer than on the other foot"
        )
        summary += (
            f", in thermograms on {len(shown)} days" if self.confirmed else " in a thermogram"
        )
        if photo.thermogram and photo.thermogram.doubted:
            summary += "; check its map, since the soles may be swapped or unlike each other"
        severity = int(spot.degrees // 2) if self.confirmed else 0
        found = finding(
            "hot_spot",
            summary,
            shown,
            foot=self.side,
            severity=severity,
            urgency="urgent" if self.confirmed else "routine",
            signs=[
                sign("hot_spot", summary, shown, level=severity, site=site, measurements=shown[-1:])
            ],
        )
        if not self.confirmed:
            found.title = "Hot spot, seen once"
            found.next_step = "Look at the foot, and repeat the thermogram the next day."
        return found


def thermal_spots(chart: Chart, settings: RiskSettings) -> list[ThermalSpot]:
    """Each foot's worst. It ends on a later day whose thermogram is sound and does not show it."""
    window = timedelta(settings.hot_spot_days)
    days: dict[date, list[Seen]] = defaultdict(list)
    sound = set()
    for photo in chart.facts(Photo):
        if photo.thermogram and photo.time and chart.within(photo.time, 4 * window):
            day, spots = chart.day(photo.time), photo.thermogram.spots
            days[day] += [(photo, s) for s in spots if s.degrees >= settings.hot_spot_celsius]
            if not photo.thermogram.doubted:
                sound.add(day)
    runs: list[list[tuple[date, Seen]]] = []
    for day, seen in days.items():
        runs = [run for run in runs if day - run[-1][0] <= window]
        for photo, spot in sorted(seen, key=lambda each: -each[1].degrees):
            same = [run for run in runs if _same_place(run[-1][1][1], spot)]
            for run in same:
                if run[-1][0] < day:
                    run.append((day, (photo, spot)))
            if not same:
                runs.append([(day, (photo, spot))])
        runs = [run for run in runs if run[-1][0] == day or day not in sound]
    found = [
        ThermalSpot(run[-1][1][1].side, [each for _, each in run])
        for run in runs
        if chart.today - run[-1][0] <= window
    ]
    feet = ([spot for spot in found if spot.side == side] for side in SIDES)
    return [max(foot, key=lambda spot: (spot.confirmed, spot.degrees)) for foot in feet if foot]


def _site(spot: WarmSpot) -> BodySite:
    region = next((name for name, end in _REGIONS.items() if spot.from_toes < end), "heel")
    return BodySite(spot.side, True, frozenset({region}))


def _same_place(one: WarmSpot, other: WarmSpot) -> bool:
    across = (one.from_inner_edge - other.from_inner_edge) * _WIDTH_TO_LENGTH
    near = math.hypot(one.from_toes - other.from_toes, across) <= _NEAR
    return one.side == other.side and (near or _site(one) == _site(other))
