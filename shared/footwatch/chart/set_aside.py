"""Results and diagnoses that are on a chart but cannot be used, each with its reason."""

from collections.abc import Iterable

from footwatch.chart.facts import Diagnosis, Result
from footwatch.chart.wounds import is_foot_wound

_ACUTE = {"gangrene", "osteomyelitis", "foot_infection", "acute_limb_ischaemia", "charcot"}


def unusable_readings(results: Iterable[Result]) -> list[tuple[str, str]]:
    return [
        (result.resource, reading.problem)
        for result in results
        for reading in result.readings
        if reading.problem
    ]


def undated_diagnoses(diagnoses: Iterable[Diagnosis]) -> list[tuple[str, str]]:
    """Those that could raise an alert if they had a date."""
    return [
        (d.resource, "it has no date, so it counts as history and raises no alert")
        for d in diagnoses
        if d.time is None
        and d.active
        and ((is_foot_wound(d) and not d.listed) or d.concepts & _ACUTE)
    ]
