"""When a clinician last saw a wound, and the appointments missed since. A code is not a look."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple, get_args

from footwatch.chart.chart import Chart
from footwatch.chart.facts import AnyFact, BodySite, Diagnosis, Fact, Photo, Treatment
from footwatch.chart.values import Measured

APPOINTMENT = "appointment"
_CARE = {"debridement": "Debrided", "wound_care": "Wound care", "offloading_cast": "Cast applied"}
# A problem, or the reason for a treatment or a booking, names the wound without a look at it.
_DESCRIBING = [kind for kind in get_args(AnyFact) if kind not in (Diagnosis, Treatment, Photo)]


class Look(NamedTuple):
    time: datetime
    resource: str
    text: str


def missed_appointments(chart: Chart) -> list[Measured]:
    return [value for value in chart.series(APPOINTMENT) if value.answer == "missed"]


def last_looks(chart: Chart) -> dict[BodySite, Look]:
    """By site, the latest sign other than a measurement that a clinician saw a wound there."""
    latest: dict[BodySite, Look] = {}
    for site, fact, text in _looks(chart):
        if fact.time:
            look = Look(fact.time, fact.resource, text)
            latest[site] = max(look, latest.get(site, look))
    return latest


def _looks(chart: Chart) -> Iterator[tuple[BodySite, Fact, str]]:
    for seen in chart.diagnoses("wound_seen"):
        yield seen.site, seen, "Wound treated or cultured"
    for concept, text in _CARE.items():
        yield from ((care.site, care, text) for care in chart.treatments(concept))
    for photo in chart.facts(Photo):
        if photo.site.on_foot and not (photo.from_home or photo.thermal_map):
            yield photo.site, photo, "Photographed"
    booked = {value.resource for value in chart.series(APPOINTMENT)}
    for fact in (fact for kind in _DESCRIBING for fact in chart.facts(kind)):
        for said in () if fact.resource in booked else fact.statements:
            if "wound" in said.concepts and said.quote and not (said.ended or said.suspected):
                yield said.site, fact, "Described in a note"
