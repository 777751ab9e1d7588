"""A Condition: what was diagnosed, where, since when, and whether it has ended."""

from datetime import datetime

from footwatch.chart import facts
from footwatch.chart.problems import FOOT_PROBLEMS, SEPSIS
from footwatch.chart.wounds import EPISODE_GAP
from footwatch.events import Envelope
from footwatch.fhir import references
from footwatch.fhir import resources as fhir
from footwatch.fhir.by_resource.common import Fields, ReadContext, authors
from footwatch.fhir.codes import body_site, body_sites, codes
from footwatch.fhir.dates import span
from footwatch.fhir.extensions import FIRST_PRESENTED_EXTENSION, body_locations, find_extensions
from footwatch.fhir.statements import coded_statement, is_coded, worded_statements
from footwatch.terminology.concepts import SYSTEMS
from footwatch.text.reader import read_name

_ENDED = ("inactive", "remission", "resolved")
_ONGOING = ("active", "recurrence", "relapse")


def read_condition(
    context: ReadContext, condition: fhir.Condition, event: Envelope
) -> facts.Diagnosis | None:
    verified = _status(condition.verification_status)
    if verified & {"refuted", "entered-in-error"}:
        return None
    coded = codes(context.terms, condition.code)
    site = body_sites(context.terms, condition.body_site).refined(
        body_site(context.terms, body_locations(condition.extension))
    )
    said = coded_statement(context.terms, condition.code, site)
    words = (
        []
        if said or is_coded(condition.code)
        else worded_statements(condition.code, site, read_name)
    )
    # A foot problem in words waits for a clinician to confirm it. The rest is taken as it stands.
    waiting = [s for s in words if s.ended or not s.concepts.isdisjoint(FOOT_PROBLEMS | SEPSIS)]
    concepts = set(said.concepts if said else ())
    concepts.update(*(s.concepts - FOOT_PROBLEMS - SEPSIS for s in words if not s.ended))
    if len(context.unknown_diagnosis_systems) < 20:
        context.unknown_diagnosis_systems |= {s for s, _ in coded if s and s not in SYSTEMS}
    panels = [
        e.value_reference for e in find_extensions(condition.extension, "ObservationsPanelExt")
    ]
    if panels:
        concepts.add("wound")
    if not (concepts or waiting):
        return None
    ended = context.optional_time(condition.abatement_date_time, condition.abatement_period)
    status = _status(condition.clinical_status)
    began = (condition.onset_date_time, condition.onset_period)
    onset, recorded = context.optional_time(*began), context.optional_time(condition.recorded_date)
    if not (onset or recorded or condition.encounter or "diabetes" in concepts):
        # An undated diagnosis raises no alert, so an unreadable date is an error here.
        context.time(*began, condition.recorded_date)
    # Some senders write "ongoing" or "unknown" where the end would go.
    in_words = bool(condition.abatement_string) and status.isdisjoint(_ONGOING)
    said_ended = in_words or not status.isdisjoint(_ENDED)
    if status & {"recurrence", "relapse"}:
        # An entry that is reopened may keep the dates of the first episode.
        first_over = ended or (onset and onset + EPISODE_GAP)
        onset = recorded if recorded and first_over and recorded > first_over else onset
        ended = None
    about: Fields = context.common_fields(condition, event) | {"time": recorded}
    return facts.Diagnosis(
        **about,
        concepts=frozenset(concepts),
        statements=tuple(waiting),
        site=said.site if said else site.refined(body_site(context.terms, [condition.code])),
        name=said.name if said else "",
        onset=onset,
        active=not (ended or said_ended),
        said_ended=said_ended,
        recurred=not status.isdisjoint(("recurrence", "relapse")),
        ended=ended,
        authors=authors(condition.recorder, condition.asserter),
        suspected=bool(verified & {"provisional", "differential"} or (said and said.suspected)),
        per_encounter=any(kind.has("encounter-diagnosis") for kind in condition.category)
        and not any(kind.has("problem-list-item") for kind in condition.category),
        listed=any(kind.has("problem-list-item") for kind in condition.category),
        first_presented=_first_presented(context, condition),
        panels=references.targets(list(filter(None, panels)), "Observation"),
    )


def _first_presented(context: ReadContext, condition: fhir.Condition) -> datetime | None:
    """A year or a month with no day cannot give a wait in days."""
    given = (e.value_date for e in find_extensions(condition.extension, FIRST_PRESENTED_EXTENSION))
    return context.optional_time(*(day for day in given if day and not span(day)))


def _status(concept: fhir.Concept | None) -> set[str]:
    said = [*(str(c.code) for c in concept.coding), concept.text or ""] if concept else []
    return {word.strip().lower() for word in said}
