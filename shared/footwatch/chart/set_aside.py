"""Results and diagnoses that are on a chart but cannot be used, each with its reason."""

from collections.abc import Iterable

from footwatch.chart.facts import Diagnosis, Result
from footwatch.chart.problems import FOOT_PROBLEMS, SEPSIS, WOUNDS
from footwatch.chart.wounds import is_foot_wound

_ACUTE = FOOT_PROBLEMS - WOUNDS | SEPSIS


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
        if d.time is None and needs_date(d)
    ]


def needs_date(diagnosis: Diagnosis) -> bool:
    """Whether it is an illness that raises an alert only while it is recent."""
    if diagnosis.quote:
        urgent = diagnosis.concepts & FOOT_PROBLEMS - (WOUNDS if diagnosis.listed else set())
        return diagnosis.active and bool(urgent)
    wound = is_foot_wound(diagnosis) and not diagnosis.listed
    return diagnosis.active and (wound or not diagnosis.concepts.isdisjoint(_ACUTE))
