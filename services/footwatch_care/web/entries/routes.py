"""The pages that every kind of entry gets: making one, correcting it and withdrawing it."""

import re
import uuid
from collections import defaultdict
from datetime import datetime
from functools import partial

from fastapi import Response
from msgspec.structs import replace

from footwatch.report import demographics
from footwatch.runtime.rpc import InvalidRequest, NotFound, PeerUnavailable
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.ehr.resources import resource_name
from footwatch_care.store.assessments import current_assessments, merged_keys
from footwatch_care.store.entries import Version, entries_of
from footwatch_care.web.access import patient_in_path
from footwatch_care.web.entries.fhir import signed, unsigned
from footwatch_care.web.entries.form import CORRECTS, EntryForm
from footwatch_care.web.entries.kind import Draft, Kind, Problem
from footwatch_care.web.entries.saving import Stale, save_version
from footwatch_care.web.errors import HttpError
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes
from footwatch_care.web.urls import patient_url, redirect

_ID = re.compile(r"[0-9a-f]{32}")
# After Back, a browser fills a new form with what was just saved.
_RESENT_SECONDS = 600
_UNANSWERED = "Part of Footwatch is not answering, so this is not saved. Try again in a moment."
_REPLACED = "A later entry corrected it."


def add_entry_routes(routes: Routes, *kinds: Kind) -> None:
    for kind in kinds:
        path = f"/patients/{{id}}/entries/{kind.name}"
        routes.get(path, "clinician")(partial(_show_form, kind))
        routes.post(path, "clinician")(partial(_save_form, kind))
        routes.post(f"{path}/withdrawal", "clinician")(partial(_withdraw_or_restore, kind))


def save_entry(request: PageRequest, kind: Kind, patient: str, subject: str = "") -> Response:
    """Saves the posted form and redirects, or else gives the form back with its problems."""
    draft = _draft(request, patient, request.field("entry.id"), subject)
    form = EntryForm(kind, draft, _seen_version(request))
    form.read(request.form.data)
    try:
        _about(kind, draft)
        form.check()
        if not form.open_problems:
            return redirect(patient_url(patient, kind.after, saved=_save(request, patient, form)))
        status = 400
    except Stale:
        form.draft.entries = _draft(request, patient, draft.id).entries
        return _form_page(request, patient, form, 409, clash=True)
    except PeerUnavailable:
        form.problems.append(Problem("", _UNANSWERED))
        status = 503
    except (InvalidRequest, NotFound) as error:
        form.problems.append(Problem("", str(error)))
        status = 400
    return _form_page(request, patient, form, status)


def _show_form(kind: Kind, request: PageRequest) -> Response:
    patient, wanted = patient_in_path(request), request.query("entry")
    draft = _draft(request, patient, wanted, request.query("subject"))
    form = EntryForm(kind, draft)
    if wanted:
        latest = _latest(kind, draft)
        form.version, form.typed = latest.number, latest.typed
    else:
        form.read(request.http.query_params)
        form.fill_defaults()
    request.audit("view", patient)
    return _form_page(request, patient, form)


def _save_form(kind: Kind, request: PageRequest) -> Response:
    subject = request.field("entry.subject") or request.query("subject")
    return save_entry(request, kind, patient_in_path(request), subject)


def _withdraw_or_restore(kind: Kind, request: PageRequest) -> Response:
    patient = patient_in_path(request)
    latest = _latest(kind, _draft(request, patient, request.field("entry.id")))
    version = replace(
        latest,
        action="restored" if request.field("action") == "restore" else "withdrawn",
        user=request.user.name,
        note=request.field("note"),
    )
    try:
        save_version(request.app, version, _seen_version(request))
    except Stale:
        return redirect(patient_url(patient, changed=latest.entry))
    return redirect(patient_url(patient, saved=latest.entry))


def _save(request: PageRequest, patient: str, form: EntryForm) -> str:
    """Gives the id of the entry that holds what was typed."""
    version = _version(request, form)
    if not version.resources:
        raise InvalidRequest("Nothing was filled in.")
    if not (saved := _just_saved(form.draft, version)):
        save_version(request.app, version, form.version)
    corrected: dict[str, set[str]] = defaultdict(set)
    for repeat in form.repeats:
        if form.answers[repeat.name] == CORRECTS:
            corrected[repeat.earlier.entry].add(repeat.line.field)
    for entry, names in corrected.items():
        _take_out(request, form.kind, _draft(request, patient, entry), names)
    return saved or version.entry


def _take_out(request: PageRequest, kind: Kind, draft: Draft, names: set[str]) -> None:
    """Corrects an entry by leaving out these fields, or withdraws it if it cannot do without."""
    latest = _latest(kind, draft)
    rest = EntryForm(kind, draft)
    rest.typed = {name: typed for name, typed in latest.typed.items() if name not in names}
    rest.parse()
    version = None if rest.problems else _version(request, rest)
    if not (version and version.resources):
        version = replace(latest, action="withdrawn", user=request.user.name)
    try:
        save_version(request.app, replace(version, note=_REPLACED), latest.number)
    except Stale:
        raise InvalidRequest("The earlier entry has just been changed. Save again.") from None


def _version(request: PageRequest, form: EntryForm) -> Version:
    kind, draft, user = form.kind, form.draft, request.user.name
    draft.prepared = kind.prepare(request, draft)
    before = draft.earlier.latest.resources if draft.earlier else []
    # What a correction leaves alone stays in the name of whoever entered it.
    kept = {resource_name(resource): resource for resource in before}
    resources = [
        old if (old := kept.get(resource_name(new))) and unsigned(old) == new else signed(new, user)
        for new in kind.resources(draft)
    ]
    return Version(
        entry=draft.id,
        number=0,
        patient=draft.patient,
        kind=kind.name,
        title=kind.title,
        subject=draft.subject,
        about=_about(kind, draft),
        action="corrected" if form.version else "entered",
        user=user,
        at=request.app.now(),
        typed=form.typed,
        lines=form.lines,
        resources=resources,
    )


def _just_saved(draft: Draft, new: Version) -> str:
    """The id of the patient's last entry, if this new one only repeats it."""
    if draft.earlier or not draft.entries or draft.entries[0].withdrawn:
        return ""
    last = draft.entries[0].latest
    same = all(getattr(last, n) == getattr(new, n) for n in ("kind", "subject", "user", "typed"))
    return last.entry if same and new.at - last.at < _RESENT_SECONDS else ""


def _draft(request: PageRequest, patient: str, entry_id: str, subject: str = "") -> Draft:
    app, entry_id = request.app, entry_id or uuid.uuid4().hex
    if not _ID.fullmatch(entry_id):
        raise HttpError(404, "This patient has no such entry.")
    with app.database.read() as connection:
        assessments = current_assessments(connection, patient)
        entries = entries_of(connection, merged_keys(patient, assessments))
    first = next((entry.versions[0] for entry in entries if entry.id == entry_id), None)
    at = first.at if first else app.now()
    return Draft(
        entry_id,
        first.patient if first else patient,
        first.subject if first else subject,
        app.today(),
        at,
        datetime.fromtimestamp(at, app.timezone).date(),
        defaultdict(Assessment, assessments),
        entries,
    )


def _latest(kind: Kind, draft: Draft) -> Version:
    if not draft.earlier or draft.earlier.kind != kind.name:
        raise HttpError(404, "This patient has no such entry.")
    return draft.earlier.latest


def _about(kind: Kind, draft: Draft) -> str:
    """An entry can still be corrected once its subject has left the chart."""
    if draft.earlier:
        return draft.earlier.latest.about
    return kind.about(draft) if kind.about else ""


def _seen_version(request: PageRequest) -> int:
    version = request.field("entry.version")[:9]
    return int(version) if version.isdecimal() else 0


def _form_page(
    request: PageRequest, patient: str, form: EntryForm, status: int = 200, clash: bool = False
) -> Response:
    kind, draft = form.kind, form.draft
    theirs = _latest(kind, draft) if clash else None
    if theirs:
        # Now that they have seen both, saving again is a choice.
        form.version = theirs.number
    values = {
        "patient": patient,
        "person": demographics([a for a in draft.assessments.values() if a.service]),
        "form": form,
        "draft": draft,
        "about": _about(kind, draft),
        "theirs": theirs,
    }
    return request.render(kind.template, status, **values | kind.page(request, draft))
