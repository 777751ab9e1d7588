"""The words in an Observation or a DiagnosticReport, and the place that they are about."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Raw

from footwatch.chart.facts import BodySite, Statement
from footwatch.chart.statements import VERDICTS
from footwatch.fhir import resources as fhir
from footwatch.fhir.codes import body_site, codes, measure_of, texts
from footwatch.fhir.contained import inner
from footwatch.fhir.statements import reasons
from footwatch.terminology.catalogue import Terminology
from footwatch.text.forms import is_no
from footwatch.text.reader import read_note, read_rows

# Of an Observation that confirms or rejects the sentence in its note.
VERDICT_CODE = "quoted_sentence"
# LOINC's chief complaint and reason for a visit, whose coded answer is a diagnosis.
_COMPLAINTS = ("8661-1", "10154-3", "29299-5", "46239-0", "56817-0", "11292-0")
_CULTURE = re.compile(r"\b(cultures?|swab|cx|m?c ?& ?s|mcs|gram stain)\b", re.IGNORECASE)
_GRADED = re.compile(r"\b(wagner|wifi|idsa|pedis|rutherford|fontaine)\b", re.IGNORECASE)
_NOT_OF_A_WOUND = re.compile(r"nail|fung|scrap|screen|blood|myco|dermatoph|tinea", re.IGNORECASE)


def observation_statements(
    terms: Terminology, observation: fhir.Observation, unread: Sequence[fhir.Component]
) -> tuple[Statement, ...]:
    """`unread` are its parts whose values were not understood as a measure's."""
    if not (unread or observation.note or observation.specimen or observation.body_site):
        return ()
    if observation.code and observation.code.has(VERDICT_CODE):
        given = {code for _, code in codes(terms, observation.value_codeable_concept)}
        return tuple(Statement(VERDICTS & given, quote=n.text or "") for n in observation.note)
    places = [observation.body_site, *specimens(observation.contained, [observation.specimen])]
    title = title_of(observation.code, places)
    found = _culture(terms, observation.code, places, title)
    if (
        observation.value_codeable_concept
        and observation.code
        and observation.code.has(*_COMPLAINTS)
    ):
        return reasons(terms, [observation.value_codeable_concept])
    if rows := [*answer_lines(unread), *(note.text for note in observation.note if note.text)]:
        found += read_rows(rows, title)
    return found


def report_statements(
    terms: Terminology, report: fhir.DiagnosticReport, results: Sequence[fhir.Observation]
) -> tuple[Statement, ...]:
    """Its text is read whole, so that an impression can answer the question above it."""
    places = [*specimens(report.contained, report.specimen), *(r.body_site for r in results)]
    title = title_of(report.code, places)
    found = _culture(terms, report.code, places, title)
    lines = [line for result in results for line in answer_lines([result, *result.component])]
    if text := "\n".join([*lines, report.conclusion or ""]).strip():
        found += read_note(text, title)
    if report.conclusion_code:
        site = body_site(terms, [*places, report.code])
        for said in found:
            site = site.refined(BodySite(said.site.side, said.site.on_foot))
        found += reasons(terms, report.conclusion_code, site)
    return found


def answer_lines(parts: Iterable[fhir.Component]) -> Iterator[str]:
    """Each answer with its question, since "Yes" says nothing alone."""
    for part in parts:
        # "No" denies the whole of the question, however many things that names.
        if (answer := _answer(part)) and not is_no(answer):
            yield ": ".join([*texts(part.code)[:1], answer])


def _answer(part: fhir.Component) -> str | None:
    if part.value_boolean:
        return "Yes"
    number = part.value_quantity.value if part.value_quantity else part.value_decimal
    if (number := number or part.value_integer) is not None:
        graded = number in range(1, 7) and _GRADED.search(" ".join(texts(part.code)))
        return f"{number:g}" if graded else None
    shown = part.value_coding and part.value_coding.display
    return part.value_string or shown or next(iter(texts(part.value_codeable_concept)), None)


def specimens(
    contained: list[Raw], named: Sequence[fhir.Reference | None]
) -> Iterator[fhir.Concept | None]:
    """What each specimen is, and where it was taken."""
    for reference in filter(None, named):
        yield fhir.Concept(text=reference.display)
        for specimen in inner(contained, fhir.Specimen, reference.reference or ""):
            yield specimen.collection.body_site if specimen.collection else None
            yield specimen.type


def title_of(code: fhir.Concept | None, places: Sequence[fhir.Concept | None]) -> str:
    return ", ".join(dict.fromkeys(text for c in (code, *places) for text in texts(c)[:1]))


def _culture(
    terms: Terminology, code: fhir.Concept | None, places: Sequence[fhir.Concept | None], title: str
) -> tuple[Statement, ...]:
    """Nobody cultures intact skin, so one from a foot proves a wound, whatever grows."""
    match = measure_of(terms, code)
    cultured = _CULTURE.search(title) or (match and match.measure == "wound_culture")
    if not cultured or _NOT_OF_A_WOUND.search(title):
        return ()
    site = body_site(terms, [*places, code])
    return (Statement(frozenset({"wound", "wound_seen"}), site),) if site.on_foot else ()
