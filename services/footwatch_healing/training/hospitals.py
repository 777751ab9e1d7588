"""Simulated hospitals, read through the same FHIR reader and charts as a real one."""

from collections.abc import Iterator
from datetime import date

import msgspec

from footwatch.events import Envelope, stamp
from footwatch.fhir.reader import FactReader
from footwatch.site import DEFAULT_SOURCE, Site
from footwatch.training.history import History, Timeline
from footwatch_healing.model import HealingModel
from footwatch_healing.simulator import Hospital, simulate

TRAINING_PATIENTS, TEST_PATIENTS = 2000, 400
OTHERS = {
    "Vascular centre": Hospital(
        healing_rate=0.14, median_area_cm2=3.5, artery_disease=0.75, infections_a_year=2.5
    ),
    "Weekly clinic": Hospital(
        healing_rate=0.28, visit_gap_days=7, measuring_error=0.06, omitted=0.04, debridement=0.2
    ),
    "Rural service": Hospital(
        rate_spread=0.12, visit_gap_days=16, measuring_error=0.18, omitted=0.3, slips=0.03
    ),
}
_END, _DAYS = date(2025, 12, 31), 1460


def for_training() -> list[Timeline]:
    return timelines(0, TRAINING_PATIENTS)


def others() -> Iterator[tuple[str, list[Timeline]]]:
    for seed, (name, hospital) in enumerate(OTHERS.items(), 1):
        yield name, timelines(seed, TEST_PATIENTS, hospital)


def timelines(seed: int, patients: int, hospital: Hospital | None = None) -> list[Timeline]:
    history = History(FactReader(Site()), HealingModel.measures)
    stories = simulate(seed, patients, _END, days=_DAYS, hospital=hospital, prefix=f"h{seed}")
    for number, resource in enumerate(r for story in stories for r in story.resources):
        name = f"{resource['resourceType']}/{resource['id']}"
        event = Envelope(DEFAULT_SOURCE, name, stamp(b"", number))
        history.add(event, msgspec.json.encode(resource))
    return history.timelines()
