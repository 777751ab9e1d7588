"""Declaring a kind of entry."""

import hashlib
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any

from footwatch.report import Json
from footwatch.v1.assessment_pb2 import Assessment
from footwatch_care.store.entries import Entry
from footwatch_care.web.entries.fhir import new_resource
from footwatch_care.web.entries.fields import Field
from footwatch_care.web.request import PageRequest


def instant(at: float) -> str:
    """Finer than a second, so that of two entries one is always the later."""
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True)
class Problem:
    """Stops the entry from being saved. It is shown beside `field`, or above the form for ""."""

    field: str
    message: str


class Query(Problem):
    """Stops it only until the person says that it is right."""


@dataclass
class Draft:
    """An entry that is being made or corrected, with all that its kind's functions may read."""

    id: str
    patient: str
    subject: str
    today: date
    # When the entry was first made, and on which day at the site. A correction keeps both.
    entered_at: float
    entered_on: date
    # By service. One that has made no assessment gives an empty one.
    assessments: Mapping[str, Assessment]
    # The patient's entries, among which is this one if it is being corrected.
    entries: Sequence[Entry] = ()
    # By field. One that was left empty is left out.
    values: dict[str, Any] = field(default_factory=dict)
    # What the kind's `prepare` gave.
    prepared: Any = None
    now: float = field(default_factory=time.time)

    @property
    def earlier(self) -> Entry | None:
        """The entry as it stands, if this is a correction."""
        return next((entry for entry in self.entries if entry.id == self.id), None)

    @property
    def moved(self) -> bool:
        """Whether this correction gives the entry another subject."""
        return self.earlier is not None and self.earlier.subject != self.subject

    def resource(self, resource_type: str, key: str, side: str = "") -> Json:
        """The start of a resource. `key` tells it from the entry's others, in every version."""
        return new_resource(resource_type, self.patient, side) | {"id": self._id(key)}

    def reference(self, resource_type: str, key: str) -> Json:
        """A reference to another of this entry's resources."""
        return {"reference": f"{resource_type}/{self._id(key)}"}

    def moment(self, day: date | None = None) -> str:
        """A FHIR dateTime: when the entry was first made, or else only the day that was given."""
        if day not in (None, self.entered_on):
            return str(day)
        return instant(self.entered_at)

    def _id(self, key: str) -> str:
        return f"footwatch-{hashlib.sha256(f'{self.id} {key}'.encode()).hexdigest()[:32]}"


@dataclass(frozen=True, kw_only=True)
class Kind:
    # It is stored, and is part of the form's address, so it never changes.
    name: str
    # A noun, such as "Foot examination".
    title: str
    # A function is given a draft with no values yet.
    fields: Sequence[Field] | Callable[[Draft], Sequence[Field]]
    # If it gives none, the person is told that nothing was filled in.
    resources: Callable[[Draft], Iterable[Json]]
    # Checks across fields. It is called once every field is valid by itself.
    check: Callable[[Draft], Iterable[Problem]] = lambda draft: ()
    # Whether a withdrawn one is checked again before it is restored, as it may no longer fit.
    rechecked: bool = False
    # The subject in words. It raises HttpError for a subject that is not this patient's.
    about: Callable[[Draft], str] | None = None
    # The name of a field by which a correction gives the entry another subject.
    moved_by: str = ""
    # The name of a Date field. A second value for a number or a choice, for the same subject on
    # the same day, asks whether it corrects the first.
    once_on: str = ""
    # The page under the patient's to which saving leads.
    after: str = ""
    # It extends entry_form.html, and gets what `page` gives besides `form` and `draft`.
    template: str = "entry_form.html"
    page: Callable[[PageRequest, Draft], Json] = lambda request, draft: {}
    # Asks another service for what `resources` needs. An InvalidRequest is shown on the form.
    prepare: Callable[[PageRequest, Draft], Any] = lambda request, draft: None

    def fields_for(self, draft: Draft) -> Sequence[Field]:
        return self.fields(draft) if callable(self.fields) else self.fields
