"""Loading what an entry's form needs, and rendering it."""

import re
import uuid
from collections import defaultdict
from datetime import datetime

from fastapi import Response

from footwatch.report import demographics
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.store.assessments import current_assessments, merged_keys
from footwatch_care.store.entries import Version, entries_of
from footwatch_care.web.entries.form import EntryForm
from footwatch_care.web.entries.kind import Draft, Kind
from footwatch_care.web.errors import HttpError
from footwatch_care.web.request import PageRequest
from footwatch_care.web.restating import restated

_ID = re.compile(r"[0-9a-f]{32}")


def load_draft(request: PageRequest, patient: str, entry_id: str, subject: str = "") -> Draft:
    app, entry_id = request.app, entry_id or uuid.uuid4().hex
    if not _ID.fullmatch(entry_id):
        raise HttpError(404, "This patient has no such entry.")
    with app.database.read() as connection:
        assessments = current_assessments(connection, patient)
        entries = entries_of(connection, merged_keys(patient, assessments))
    earlier = next((entry for entry in entries if entry.id == entry_id), None)
    first = earlier.versions[0] if earlier else None
    at = (first.entered_at or first.at) if first else app.now()
    return Draft(
        entry_id,
        first.patient if first else patient,
        earlier.subject if earlier else subject,
        app.today(),
        at,
        datetime.fromtimestamp(at, app.timezone).date(),
        defaultdict(Assessment, assessments),
        restated(entries, assessments),
        now=app.now(),
    )


def latest_version(kind: Kind, draft: Draft) -> Version:
    if not draft.earlier or draft.earlier.kind != kind.name:
        raise HttpError(404, "This patient has no such entry.")
    return draft.earlier.latest


def subject_words(kind: Kind, draft: Draft) -> str:
    """An entry can still be corrected once its subject has left the chart."""
    if draft.earlier and not draft.moved:
        return draft.earlier.latest.about
    return kind.about(draft) if kind.about else ""


def form_page(
    request: PageRequest, patient: str, form: EntryForm, status: int = 200, clash: bool = False
) -> Response:
    kind, draft = form.kind, form.draft
    theirs = latest_version(kind, draft) if clash else None
    if theirs:
        # Now that they have seen both, saving again is a choice.
        form.version = theirs.number
    values = {
        "patient": patient,
        "person": demographics([a for a in draft.assessments.values() if a.service]),
        "form": form,
        "draft": draft,
        "about": subject_words(kind, draft),
        "theirs": theirs,
        "clash": status == 409,
    }
    return request.render(kind.template, status, **values | kind.page(request, draft))
