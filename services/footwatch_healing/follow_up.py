"""When a clinician last saw a wound, and the appointments missed since. A code is not a look."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple, get_args

from footwatch.chart.chart import Chart
from footwatch.chart.facts import AnyFact, BodySite, Fact, Photo
from footwatch.chart.problems import WOUNDS
from footwatch.chart.values import Measured

APPOINTMENT = "appointment"
_CARE = {"debridement": "Debrided", "wound_care": "Wound care", "offloading_cast": "Cast applied"}
# A problem, or the reason for a visit or an order, names the wound without a look at it.
_NOTES = ("DocumentReference/", "DiagnosticReport/", "Observation/")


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
    for fact in (fact for kind in get_args(AnyFact) for fact in chart.facts(kind)):
        unseen = any("missed_visit" in said.concepts for said in fact.statements)
        if unseen or (isinstance(fact, Photo) and fact.from_home):
            continue
        for said in fact.statements:
            describes = said.quote and said.concepts & WOUNDS and not (said.ended or said.suspected)
            if describes and fact.resource.startswith(_NOTES):
                yield said.site, fact, "Described in a note"
