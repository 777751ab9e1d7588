"""Fever and the signs of sepsis.

A normal reading does not cancel an earlier fever: fever comes in spikes, and paracetamol hides it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta

from footwatch.chart.chart import Chart
from footwatch.chart.values import Measured
from footwatch.findings import evidence
from footwatch.v1.common_pb2 import Evidence
from footwatch_survival.settings import SurvivalSettings
from footwatch_survival.signs import CONFIRMED, SUSPECTED, Sign, before_newest, newest

# Two signs further apart than this are not one illness.
TOGETHER = timedelta(hours=24)


@dataclass(frozen=True)
class _Criterion:
    group: str
    wording: str
    met: Callable[[Measured], bool]


_SIRS = {
    "temperature": _Criterion(
        "heat", "Temperature {:.1f} °C", lambda v: v.above(38) or v.below(36)
    ),
    "heart_rate": _Criterion("pulse", "Heart rate {:g}/min", lambda v: v.above(90)),
    "respiratory_rate": _Criterion("breath", "Breathing {:g}/min", lambda v: v.above(20)),
    "pco2": _Criterion("breath", "PaCO2 {:.0f} mmHg", lambda v: v.below(32)),
    "white_cells": _Criterion(
        "blood", "White cells {:g}×10⁹/L", lambda v: v.above(12) or v.below(4)
    ),
    "bands": _Criterion("blood", "Band forms {:g}%", lambda v: v.above(10)),
}
MEASURES = tuple(_SIRS)
# The worst first. Each has a window of its own, since it may come days into the one before.
_CODED_SEPSIS = (
    ("septic_shock", "septic shock", 4),
    ("severe_sepsis", "severe sepsis", 2),
    ("sepsis", "sepsis", 0),
)


def illness(chart: Chart, settings: SurvivalSettings) -> list[Sign]:
    """Fever, and sepsis. Vital signs still count as measurements of a sepsis that is coded."""
    coded, measured = _coded_sepsis(chart, settings), _sirs(chart, settings)
    if coded and measured:
        coded = replace(coded, measurements=measured.measurements, earlier=measured.earlier)
    return [sign for sign in (_fever(chart, settings), coded or measured) if sign]


def _fever(chart: Chart, settings: SurvivalSettings) -> Sign | None:
    window = timedelta(hours=settings.sepsis_hours)
    high = [v for v in _recent(chart, "temperature", window) if v.above(settings.fever_celsius)]
    if not high:
        return None
    peak, ends = max(reversed(high), key=lambda v: v.value or 0), high[-1].time + window
    return Sign(
        "fever",
        "fever",
        [_shown(chart, value) for value in dict.fromkeys([peak, high[-1]])],
        severity=1,
        measurements=newest(high, chart.now),
        earlier=before_newest(high, chart.now),
        worst={peak.measure: round(peak.value or 0, 1)},
        until=ends,
        expires=ends,
    )


def _coded_sepsis(chart: Chart, settings: SurvivalSettings) -> Sign | None:
    window = timedelta(hours=settings.sepsis_hours)
    for concept, text, level in _CODED_SEPSIS:
        if coded := chart.current(concept, window):
            level += SUSPECTED if all(d.suspected for d in coded) else CONFIRMED
            until = max(chart.diagnosis_until(d, concept, window) for d in coded)
            shown = [evidence(chart, coded[-1], text.capitalize())]
            return Sign("sepsis", text, shown, severity=2, level=level, until=until)
    return None


def _sirs(chart: Chart, settings: SurvivalSettings) -> Sign | None:
    """Two SIRS criteria within a day of each other."""
    window = timedelta(hours=settings.sepsis_hours)
    met = [v for name, rule in _SIRS.items() for v in _recent(chart, name, window) if rule.met(v)]
    later: dict[str, Measured] = {}
    for value in sorted(met, key=lambda v: (v.time, v.resource, v.measure), reverse=True):
        later[_SIRS[value.measure].group] = value
        together = [other for other in later.values() if other.time - value.time <= TOGETHER]
        if len(together) > 1:
            ends = value.time + window
            paired = [v for v in met if v.time - value.time <= TOGETHER]
            return Sign(
                "sepsis",
                "signs of sepsis",
                [_shown(chart, other) for other in together],
                severity=2,
                level=SUSPECTED,
                measurements=newest(paired, chart.now),
                earlier=before_newest(paired, chart.now),
                until=ends,
                expires=ends,
            )
    return None


def _recent(chart: Chart, measure: str, window: timedelta) -> list[Measured]:
    return [v for v in chart.series(measure) if chart.now - v.time < window and not v.site.on_foot]


def _shown(chart: Chart, value: Measured) -> Evidence:
    shown = evidence(chart, value, _SIRS[value.measure].wording.format(value.value))
    # A reading with a date and no time is read as taken at midnight.
    if (clock := f"{value.time.astimezone(chart.site.timezone):%H:%M}") != "00:00":
        shown.time = clock
    return shown
