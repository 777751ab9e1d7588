"""Fever and the signs of sepsis.

A normal reading does not cancel an earlier fever: fever comes in spikes, and paracetamol hides it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from footwatch.chart.chart import Chart
from footwatch.chart.values import Measured
from footwatch.findings import evidence
from footwatch.v1.common_pb2 import Evidence
from footwatch_survival.settings import SurvivalSettings
from footwatch_survival.signs import Sign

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


def fever(chart: Chart, settings: SurvivalSettings) -> Sign | None:
    window = timedelta(hours=settings.sepsis_hours)
    high = [v for v in _recent(chart, "temperature", window) if v.above(settings.fever_celsius)]
    if not high:
        return None
    return Sign("fever", [_shown(chart, high[-1])], severity=1, expires=high[-1].time + window)


def sepsis(chart: Chart, settings: SurvivalSettings) -> Sign | None:
    """Coded sepsis, or two SIRS criteria within a day of each other."""
    window = timedelta(hours=settings.sepsis_hours)
    if coded := chart.current("sepsis", window):
        return Sign("sepsis", [evidence(chart, coded[-1], "Sepsis")], severity=2)
    met = [v for name, rule in _SIRS.items() for v in _recent(chart, name, window) if rule.met(v)]
    later: dict[str, Measured] = {}
    for value in sorted(met, key=lambda v: (v.time, v.resource, v.measure), reverse=True):
        later[_SIRS[value.measure].group] = value
        together = [other for other in later.values() if other.time - value.time <= TOGETHER]
        if len(together) > 1:
            shown = [_shown(chart, other) for other in together]
            expires: datetime = value.time + window
            return Sign("signs of sepsis", shown, severity=2, expires=expires)
    return None


def _recent(chart: Chart, measure: str, window: timedelta) -> list[Measured]:
    return [v for v in chart.series(measure) if chart.now - v.time < window and not v.site.on_foot]


def _shown(chart: Chart, value: Measured) -> Evidence:
    return evidence(chart, value, _SIRS[value.measure].wording.format(value.value))
