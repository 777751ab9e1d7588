"""Adding a photo in clinic, and taking any photo off the chart."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from fastapi import Response

from footwatch.fhir.extensions import WOUND_EXTENSION
from footwatch.fhir.photo_analysis import write_removal
from footwatch.keys import key_reference
from footwatch.report import Json
from footwatch.runtime.rpc import InvalidRequest
from footwatch_care.web import wording
from footwatch_care.web.access import patient_in_path
from footwatch_care.web.entries import (
    SIDES,
    Choice,
    Date,
    Draft,
    Field,
    Kind,
    Problem,
    add_entry_routes,
    save_entry,
)
from footwatch_care.web.forms import read_upload
from footwatch_care.web.photos.subject import photo_in_words, wound_options
from footwatch_care.web.photos.upload import (
    FILE,
    Check,
    check_photo,
    digest,
    first_resources,
    picture_media,
    saved_picture,
    set_fields,
    store_picture,
    upload_id,
)
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes
from footwatch_care.web.urls import entry_url, redirect
from footwatch_care.web.wounds.subject import wounds_of

# An older date is more likely a camera's wrong clock, and would move the wound's beginning.
_BELIEVED_DAYS = 90

routes = Routes()


def _photo_fields(draft: Draft) -> list[Field]:
    named = set(draft.earlier.latest.typed["of"] if draft.earlier else ())
    options = wound_options(draft, named) | {side: f"The {side} foot" for side in SIDES}
    hint = "Leave it empty to use the camera's date."
    return [
        Choice("of", "What it shows", options=options, required=True),
        Date("date", "Taken on", hint=hint),
        FILE,
    ]


def _photo_resources(draft: Draft) -> Iterator[Json]:
    (url, taken), side, extra = draft.prepared, draft.values["of"], {}
    if side not in SIDES:
        extra = {"extension": [{"url": WOUND_EXTENSION, "valueReference": {"reference": side}}]}
        side = next(wound.foot for wound in wounds_of(draft) if wound.id == side)
    day: date | None = draft.values.get("date")
    if day and not taken.startswith(str(day)):
        taken = draft.moment(day)
    yield picture_media(draft, "photo", side, url, taken) | extra


def _kept_photo(_: PageRequest, draft: Draft) -> tuple[str, str]:
    for media in first_resources(draft):
        return media["content"]["url"], media["createdDateTime"]
    raise InvalidRequest("Choose a photo.")


PHOTO = Kind(
    name="photo",
    title="Photo",
    fields=_photo_fields,
    resources=_photo_resources,
    prepare=_kept_photo,
    template="camera.html",
)
_REASONS = {
    "wrong-patient": "It is of another patient",
    "not-a-foot": "It is not of a foot",
    "duplicate": "It is a copy of another",
}
REMOVAL = Kind(
    name="photo-removal",
    title="Removal of a photo",
    fields=[Choice("reason", "Why", options=_REASONS, required=True)],
    resources=lambda draft: [write_removal(draft.subject, key_reference(draft.patient), draft.id)],
    about=photo_in_words,
    template="photo_removal.html",
)
add_entry_routes(routes, PHOTO, REMOVAL)


class _Upload:
    """A new photo, between the check of its form and the saving of its entry."""

    def __init__(self, request: PageRequest) -> None:
        self.request, self.content = request, request.file("photo")
        self.check = Check(False, [], answered=False)

    def problems(self, draft: Draft) -> Iterator[Problem]:
        if not self.content:
            yield Problem(FILE.name, "Choose a photo.")
            return
        try:
            self.check = check_photo(self.request, self.content)
        except InvalidRequest as error:
            yield Problem(FILE.name, str(error))
        taken = self.check.taken
        old = taken and (draft.today - taken.date()).days > _BELIEVED_DAYS
        if taken and old and "date" not in draft.values:
            said = f"The camera dates this photo {wording.day(str(taken.date()))}."
            yield Problem("date", f"{said} Enter the day that it was taken, and choose it again.")

    def store(self, request: PageRequest, draft: Draft) -> tuple[str, str]:
        taken = self.check.taken.isoformat() if self.check.taken else draft.moment()
        return store_picture(request, self.content), taken


@routes.get("/patients/{id}/camera", "clinician")
def camera_page(request: PageRequest) -> Response:
    return redirect(entry_url(patient_in_path(request), PHOTO.name, of=request.query("of")))


@routes.post("/patients/{id}/camera", "clinician", read=read_upload)
def save_photo(request: PageRequest) -> Response:
    patient, upload = patient_in_path(request), _Upload(request)
    entry = upload_id(request, upload.content, request.field("of"), request.field("date"))
    set_fields(request, {"entry.id": entry, FILE.name: digest(upload.content)})
    kind = replace(PHOTO, check=upload.problems, prepare=upload.store)
    if (answer := save_entry(request, kind, patient)).status_code != 303:
        return answer
    return saved_picture(request, patient, digest(upload.content), upload.check.answered)
