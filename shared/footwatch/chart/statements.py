"""What the statements on a record come to: diagnoses, and words that wait for a clinician."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from msgspec.structs import replace

from footwatch.chart.facts import BodySite, Diagnosis, Encounter, Fact, Statement
from footwatch.chart.problems import FOOT_PROBLEMS, SEPSIS

# A clinician's verdict on a sentence is a statement of one of these, which quotes it.
CONFIRMED, REJECTED = "confirmed", "rejected"
VERDICTS = frozenset({CONFIRMED, REJECTED})
# A sentence that comes again within this time was copied forward. A short one, and above all one
# about a fever, is soon written afresh in the same words.
_COPIED_WITHIN, _SHORT_WITHIN, _FEVER_WITHIN = timedelta(365), timedelta(35), timedelta(2)
_SHORT_WORDS = 4


@dataclass
class Stated:
    """Each list holds statements as diagnoses, oldest first."""

    # Those that are coded, or that a clinician has confirmed.
    diagnoses: list[Diagnosis] = field(default_factory=list)
    # Words alone. The onset of a sentence that was copied forward is when it was first written.
    mentions: list[Diagnosis] = field(default_factory=list)
    # Words that say that something has healed, is over, or was not found.
    endings: list[Diagnosis] = field(default_factory=list)


def stated(facts: Sequence[Fact], measured: set[str]) -> Stated:
    """`facts` have statements and are oldest first. `measured` are the wounds that results name."""
    verdicts: dict[str, list[tuple[datetime, bool]]] = {}
    for fact in facts:
        for said in fact.statements:
            if said.concepts & VERDICTS and fact.time:
                verdict = fact.time, CONFIRMED in said.concepts
                verdicts.setdefault(_plain(said.quote), []).append(verdict)
    found = Stated()
    for said, diagnosis in _with_first_dates(facts):
        if not said.quote or (diagnosis.resource in measured and not said.ended):
            found.diagnoses.append(diagnosis)
            continue
        written = first_written(diagnosis)
        given = [ok for at, ok in verdicts.get(_plain(said.quote), ()) if _since(written, at)]
        if given and not given[-1]:
            continue
        if said.ended:
            found.endings.append(diagnosis)
        elif not diagnosis.active:
            found.diagnoses.append(diagnosis)
        elif given and diagnosis.concepts & FOOT_PROBLEMS:
            site = diagnosis.site.refined(BodySite(on_foot=True))
            found.diagnoses.append(replace(diagnosis, site=site))
        else:
            found.mentions.append(diagnosis)
    return found


def is_uncoded_problem(mention: Diagnosis) -> bool:
    return mention.resource.startswith("Condition/")


def first_written(mention: Diagnosis) -> datetime | None:
    return mention.time if is_uncoded_problem(mention) else mention.onset or mention.time


def _with_first_dates(facts: Sequence[Fact]) -> Iterator[tuple[Statement, Diagnosis]]:
    runs: dict[object, tuple[datetime, datetime]] = {}
    for fact in facts:
        for part, said in enumerate(fact.statements):
            if said.concepts & VERDICTS:
                continue
            diagnosis = _as_diagnosis(fact, said, part)
            # Each visit's complaint is its own, and a problem-list entry has its own dates.
            if said.quote and fact.time and not isinstance(fact, Encounter | Diagnosis):
                key = _plain(said.quote), said.concepts, said.site
                first, last = runs.get(key, (fact.time, fact.time))
                first = first if fact.time - last <= _copied_within(said) else fact.time
                runs[key] = first, fact.time
                diagnosis = replace(diagnosis, onset=first if first < fact.time else None)
            yield said, diagnosis


def _as_diagnosis(fact: Fact, said: Statement, part: int) -> Diagnosis:
    if not isinstance(fact, Diagnosis):
        fact = Diagnosis(
            source=fact.source,
            resource=fact.resource,
            subject=fact.subject,
            time=fact.time,
            encounter=fact.resource if isinstance(fact, Encounter) else fact.encounter,
            authors=fact.authors,
            concepts=said.concepts,
            per_encounter=True,
        )
    return replace(
        fact,
        concepts=said.concepts,
        site=said.site,
        suspected=said.suspected or fact.suspected,
        name=said.name,
        quote=said.quote,
        part=part,
        statements=(),
    )


def _copied_within(said: Statement) -> timedelta:
    if said.concepts <= SEPSIS:
        return _FEVER_WITHIN
    return _SHORT_WITHIN if len(said.quote.split()) <= _SHORT_WORDS else _COPIED_WITHIN


def _since(written: datetime | None, verdict: datetime) -> bool:
    """Allows for a sender's clock that runs ahead of ours."""
    return written is None or written <= verdict + timedelta(days=1)


def _plain(sentence: str) -> str:
    return " ".join(sentence.casefold().split()).strip(" .")
