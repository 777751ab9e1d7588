"""The pages that every kind of entry gets: making one, correcting it and withdrawing it."""

from collections import defaultdict
from functools import partial

from fastapi import Response
from msgspec.structs import replace

from footwatch.runtime.rpc import InvalidRequest, NotFound, PeerUnavailable
from footwatch_care.ehr.resources import resource_name
from footwatch_care.store.entries import Version
from footwatch_care.web.access import patient_in_path
from footwatch_care.web.entries.fhir import signed, unsigned
from footwatch_care.web.entries.form import CORRECTS, EntryForm
from footwatch_care.web.entries.kind import Draft, Kind, Problem
from footwatch_care.web.entries.pages import form_page, latest_version, load_draft, subject_words
from footwatch_care.web.entries.saving import Stale, save_version
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes
from footwatch_care.web.urls import patient_url, redirect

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


def save_entry(
    request: PageRequest, kind: Kind, patient: str, subject: str = "", entry_id: str = ""
) -> Response:
    """Saves the posted form and redirects, or else gives the form back with its problems.

    `entry_id` is for a question that has one answer, so that a second answer meets the first.
    """
    draft = load_draft(request, patient, entry_id or request.field("entry.id"), subject)
    form = EntryForm(kind, draft, _seen_version(request))
    if entry_id and draft.earlier and draft.earlier.withdrawn:
        form.version = draft.earlier.latest.number
    form.read(request.form.data)
    try:
        subject_words(kind, draft)
        form.check()
        if not form.open_problems:
            return redirect(patient_url(patient, kind.after, saved=_save(request, patient, form)))
        status = 400
    except Stale:
        form.draft.entries = load_draft(request, patient, draft.id).entries
        return form_page(request, patient, form, 409, clash=True)
    except PeerUnavailable:
        form.problems.append(Problem("", _UNANSWERED))
        status = 503
    except (InvalidRequest, NotFound) as error:
        form.problems.append(Problem("", str(error)))
        status = 400
    return form_page(request, patient, form, status)


def _show_form(kind: Kind, request: PageRequest) -> Response:
    patient, wanted = patient_in_path(request), request.query("entry")
    draft = load_draft(request, patient, wanted, request.query("subject"))
    form = EntryForm(kind, draft)
    if wanted:
        latest = latest_version(kind, draft)
        form.version, form.typed = latest.number, latest.typed
    else:
        form.read(request.http.query_params)
        form.fill_defaults()
    request.audit("view", patient)
    return form_page(request, patient, form)


def _save_form(kind: Kind, request: PageRequest) -> Response:
    subject = request.field("entry.subject") or request.query("subject")
    return save_entry(request, kind, patient_in_path(request), subject)


def _withdraw_or_restore(kind: Kind, request: PageRequest) -> Response:
    patient = patient_in_path(request)
    draft = load_draft(request, patient, request.field("entry.id"))
    latest, restoring = latest_version(kind, draft), request.field("action") == "restore"
    if restoring and kind.rechecked:
        form = EntryForm(kind, draft, _seen_version(request))
        form.typed = latest.typed
        form.check()
        if form.open_problems:
            return form_page(request, patient, form, 400)
    version = replace(
        latest,
        action="restored" if restoring else "withdrawn",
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
        _take_out(request, form.kind, load_draft(request, patient, entry), names)
    return saved or version.entry


def _take_out(request: PageRequest, kind: Kind, draft: Draft, names: set[str]) -> None:
    """Corrects an entry by leaving out these fields, or withdraws it if it cannot do without."""
    latest = latest_version(kind, draft)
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
        about=subject_words(kind, draft),
        action="corrected" if form.version else "entered",
        user=user,
        at=request.app.now(),
        entered_at=draft.entered_at,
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


def _seen_version(request: PageRequest) -> int:
    version = request.field("entry.version")[:9]
    return int(version) if version.isdecimal() else 0
