"""Notes: a DocumentReference, or a report's presentedForm.

Their text is in attachments, which the gateway reads (see `fhir.links`). What it found there comes
with the event.
"""

from datetime import datetime, timedelta

from msgspec.structs import replace

from footwatch.chart import facts
from footwatch.events import Envelope, Linked
from footwatch.fhir import references
from footwatch.fhir import resources as fhir
from footwatch.fhir.by_resource import photos, results
from footwatch.fhir.by_resource.common import VOID, Fields, ReadContext, authors
from footwatch.fhir.codes import body_site
from footwatch.fhir.result_words import specimens

# A note that is filed within this time of its visit's start was written during that visit.
_OPEN_VISIT = timedelta(days=14)


class Setting(fhir.DocumentContext):
    encounter: list[fhir.Reference] | fhir.Reference = []


class Relation(fhir.Element):
    code: str | None = None
    target: fhir.Reference | None = None


class Document(fhir.DocumentReference):
    context: Setting | None = None
    relates_to: list[Relation] = []

    @property
    def stands(self) -> bool:
        return self.status not in (*VOID, "superseded") and self.doc_status not in VOID


def read_document(
    context: ReadContext, document: Document, event: Envelope
) -> facts.Photo | facts.Result | None:
    found = event.linked if event.linked and document.stands else Linked()
    told: Fields = {
        "statements": found.statements,
        "unread": found.problem,
        "supersedes": _superseded_by(document, event),
    }
    if photo := photos.read_document(context, document, event):
        return replace(photo, **told)
    if not any(told.values()):
        return None
    visits = document.context.encounter if document.context else []
    visit = next(iter(visits), None) if isinstance(visits, list) else visits
    about: Fields = context.common_fields(document, event) | {
        "time": _written(context, document, visit is not None),
        "encounter": references.target(visit, "Encounter"),
    }
    return facts.Result(**about, authors=authors(*document.author), **told)


def read_report(
    context: ReadContext, report: fhir.DiagnosticReport, event: Envelope
) -> facts.Result | None:
    if report.status in VOID:
        return None
    result, found = results.read_report(context, report, event), event.linked or Linked()
    said = tuple(dict.fromkeys([*(result.statements if result else ()), *found.statements]))
    told: Fields = {"statements": said, "unread": found.problem}
    if named := references.targets(report.result, "Observation"):
        places = [*specimens(report.contained, report.specimen), report.code]
        site = body_site(context.terms, places)
        told |= {"results": named, "examined": site} if site != facts.NOWHERE else {}
    if result:
        return replace(result, **told)
    if not any(told.values()):
        return None
    created = (form.creation for form in report.presented_form)
    when = (report.effective_date_time, report.effective_period, report.issued, *created)
    about: Fields = context.common_fields(report, event) | {"time": context.optional_time(*when)}
    return facts.Result(**about, **told)


def _superseded_by(document: Document, event: Envelope) -> tuple[str, ...]:
    """An old note stands until the new one has been read, and stays replaced after that one is."""
    read = document.stands and event.linked and not event.linked.problem
    if not (read or document.status == "superseded"):
        return ()
    old = [each.target for each in document.relates_to if each.target and each.code == "replaces"]
    return tuple(n for n in references.targets(old, "DocumentReference") if n != event.resource)


def _written(context: ReadContext, document: Document, in_visit: bool) -> datetime | None:
    """When it was written, but no later than the care that it describes.

    An old letter may be scanned and filed today, while a ward's notes all have the stay's period.
    """
    created = (content.attachment.creation for content in document.content)
    written = context.optional_time(*created, document.date)
    period = (document.context and document.context.period) or fhir.Period()
    start, end = context.optional_time(period.start), context.optional_time(period.end)
    if written is None:
        return start or end
    if end:
        return min(written, end)
    return (
        written
        if start is None or (in_visit and written - start <= _OPEN_VISIT)
        else min(start, written)
    )
