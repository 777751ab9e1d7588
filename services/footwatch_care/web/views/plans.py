"""The form for a wound's checklist and its goal of care.

It has an entry's fields, but each item is saved by itself, so that two people can work on one list.
"""

from collections.abc import Iterator
from dataclasses import replace

from fastapi import Response

from footwatch_care.alerts.goals import GOALS
from footwatch_care.store.assessments import merged_keys
from footwatch_care.store.plans import item_parts, load_plan_changes, load_plans
from footwatch_care.web import wording
from footwatch_care.web.access import patient_in_path, patients_wound
from footwatch_care.web.entries import Choice, Date, Field, Hidden, Kind, Problem, Text
from footwatch_care.web.entries.form import EntryForm
from footwatch_care.web.entries.pages import form_page, load_draft
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes
from footwatch_care.web.urls import patient_url, redirect
from footwatch_care.wound_ids import plan_ids

CHECKLIST = {
    "offloading": "Offloading",
    "antibiotics": "Antibiotic review",
    "vascular": "Vascular referral",
    "appointment": "Next appointment",
}
_PROGRESS = {value: value.capitalize() for value in ("planned", "done", "not needed")}
_GOALS = {
    goal: goal.capitalize() + (f" (quiets: {', '.join(kinds).replace('_', ' ')})" if kinds else "")
    for goal, kinds in GOALS.items()
}
# The item and part that each field holds.
_PARTS = {f"{item}.{part}": (item, part) for item in CHECKLIST for part in item_parts(item, None)}
_PARTS["goal"] = ("goal", "value")


def _fields() -> Iterator[Field]:
    for item, title in CHECKLIST.items():
        yield Choice(f"{item}.value", "State", group=title, options=_PROGRESS, blank="Not set")
        yield Date(f"{item}.date", "Date", group=title, future=True)
        yield Text(f"{item}.owner", "Owner", group=title)
    yield Choice("goal", "Goal of care", options=_GOALS, required=True)
    yield from (Hidden(f"seen.{name}") for name in _PARTS)


_PLAN = Kind(
    name="plan",
    title="Checklist",
    fields=tuple(_fields()),
    resources=lambda draft: (),
    template="checklist.html",
)

routes = Routes()


@routes.get("/patients/{id}/plan", "clinician")
def show_plan(request: PageRequest) -> Response:
    patient = patient_in_path(request)
    form = _form(request, patient, request.query("wound"))
    _bring_up_to_date(request, form, set())
    request.audit("view", patient)
    return form_page(request, patient, form)


@routes.post("/patients/{id}/plan", "clinician")
def save_plan(request: PageRequest) -> Response:
    patient = patient_in_path(request)
    form = _form(request, patient, request.field("wound"))
    form.read(request.form.data)
    form.parse()
    if form.problems:
        return form_page(request, patient, form, 400)
    items: dict[str, dict[str, str]] = {}
    seen: dict[str, dict[str, str]] = {}
    for name, (item, part) in _PARTS.items():
        items.setdefault(item, {})[part] = str(form.draft.values.get(name, ""))
        if was := form.draft.values.get(f"seen.{name}"):
            seen.setdefault(item, {})[part] = was
    clashes = request.app.manager.plan(patient, request.user.name, form.draft.subject, items, seen)
    if not clashes:
        return redirect(patient_url(patient, saved="plan"))
    _bring_up_to_date(request, form, clashes)
    return form_page(request, patient, form, 409)


def _form(request: PageRequest, patient: str, wound_id: str) -> EntryForm:
    wound = patients_wound(request, patient, wound_id)
    kind = replace(_PLAN, about=lambda draft: wound.title)
    draft = load_draft(request, patient, "")
    with request.app.database.read() as connection:
        rows = load_plans(connection, merged_keys(patient, draft.assessments))
    ids = plan_ids(draft.assessments["healing"].healing.wounds, {planned for planned, _ in rows})
    return EntryForm(kind, replace(draft, subject=ids.get(wound.id, wound.id)))


def _bring_up_to_date(request: PageRequest, form: EntryForm, clashes: set[tuple[str, str]]) -> None:
    """Fills the form with what is stored, but keeps the changes that a clash left unsaved."""
    draft, unsaved = form.draft, {item for item, _ in clashes}
    keys = merged_keys(draft.patient, draft.assessments)
    with request.app.database.read() as connection:
        rows, changes = load_plans(connection, keys), load_plan_changes(connection, keys)
    for name, (item, part) in _PARTS.items():
        stored = item_parts(item, rows.get((draft.subject, item)))[part]
        if item not in unsaved or form.typed.get(name) == form.typed.get(f"seen.{name}"):
            form.typed[name] = [stored]
        form.typed[f"seen.{name}"] = [stored]
        if (item, part) in clashes:
            users = (c.user for c in changes if (c.wound, c.item) == (draft.subject, item))
            shown = wording.day(stored) if stored and part == "date" else stored
            theirs = f"{next(users, 'A colleague')} has changed this to “{shown or 'not set'}”."
            form.problems.append(Problem(name, f"{theirs} Save again to replace that with yours."))
