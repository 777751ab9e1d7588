"""The finding `hot_spot`: a site warmer than its match on the other foot, two days running.

A thermogram shows one too, which is routine until another confirms it.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import takewhile

from msgspec.structs import replace

from footwatch.chart.chart import Chart
from footwatch.chart.facts import BodySite, Photo, Side
from footwatch.chart.values import Measured
from footwatch.clinical.feet import SIDES
from footwatch.findings import evidence, finding, sign
from footwatch.v1.common_pb2 import Evidence, Finding
from footwatch_risk.settings import RiskSettings
from footwatch_risk.thermograms import ThermalSpot, thermal_spots

# Feet warm and cool through the day, so only readings of one sitting can be compared.
ONE_SITTING = timedelta(minutes=30)


@dataclass(frozen=True)
class Difference:
    degrees: float
    warmer: Measured
    cooler: Measured


@dataclass(frozen=True)
class MeasuredSpot:
    side: Side
    differences: list[Difference]

    confirmed = True

    def evidence(self, chart: Chart) -> list[Evidence]:
        values = (
            value
            for difference in self.differences
            for value in (difference.warmer, difference.cooler)
        )
        return [evidence(chart, v, f"{v.site.label.capitalize()} {v.value:.1f} °C") for v in values]

    def finding(self, chart: Chart) -> Finding:
        last = self.differences[-1]
        summary = (
            f"{last.warmer.site.label.capitalize()} is {last.degrees:.1f} °C warmer than on the"
            " other foot, and was too warm two days running"
        )
        severity = int(last.degrees // 2)
        shown, site = self.evidence(chart), last.warmer.site
        # The last two are the latest day's pair.
        hot = sign("hot_spot", summary, shown, level=severity, site=site, measurements=shown[-2:])
        return finding("hot_spot", summary, shown, foot=self.side, severity=severity, signs=[hot])


HotSpot = MeasuredSpot | ThermalSpot


def hot_spots(chart: Chart, settings: RiskSettings) -> list[HotSpot]:
    """One for each foot at most. Two days' readings outrank a thermogram."""
    measured = _measured_spots(chart, settings)
    if not chart.facts(Photo):
        return [*measured]
    feet = {spot.side for spot in measured}
    return [*measured, *(spot for spot in thermal_spots(chart, settings) if spot.side not in feet)]


def _measured_spots(chart: Chart, settings: RiskSettings) -> list[MeasuredSpot]:
    """Each foot's worst hot spot. It ends on a later day with no such difference at its site."""
    if "skin_temperature" not in chart.measures:
        return []
    window = timedelta(settings.hot_spot_days)
    sites: dict[BodySite, list[list[Measured]]] = defaultdict(list)
    for value in chart.series("skin_temperature"):
        on_a_foot = value.site.side and value.site.on_foot is not False
        if on_a_foot and not value.bound and chart.within(value.time, 4 * window):
            sittings = sites[replace(value.site, side=None, on_foot=True)]
            if not sittings or value.time - sittings[-1][0].time > ONE_SITTING:
                sittings.append([])
            sittings[-1].append(value)
    found = []
    for side in SIDES:
        runs = [_run(chart, sittings, side, settings) for sittings in sites.values()]
        if recent := [run for run in runs if run and chart.within(run[-1].warmer.time, window)]:
            found.append(MeasuredSpot(side, max(recent, key=lambda run: run[-1].degrees)))
    return found


def _run(
    chart: Chart, sittings: list[list[Measured]], side: Side, settings: RiskSettings
) -> list[Difference]:
    """Two consecutive hot days, and the latest hot day if it is a later one."""
    days: dict[date, Difference] = {}
    for difference in filter(None, (_difference(sitting, side) for sitting in sittings)):
        day = chart.day(difference.warmer.time)
        days[day] = max(difference, days.get(day, difference), key=lambda other: other.degrees)
    hot = list(takewhile(lambda day: days[day].degrees > settings.hot_spot_celsius, reversed(days)))
    for day in hot:
        if (before := day - timedelta(1)) in hot:
            return [days[shown] for shown in sorted({before, day, hot[0]})]
    return []


def _difference(sitting: list[Measured], side: Side) -> Difference | None:
    ordered = sorted(sitting, key=lambda value: value.value or 0)
    own = [value for value in ordered if value.site.side == side]
    other = [value for value in ordered if value.site.side != side]
    if not own or not other:
        return None
    # Several points may share a site's name. Pairing them by rank never overstates a difference.
    pairs = zip(own, other, strict=True) if len(own) == len(other) else [(own[0], other[-1])]
    differences = (Difference(round((a.value or 0) - (b.value or 0), 6), a, b) for a, b in pairs)
    return max(differences, key=lambda difference: difference.degrees)
