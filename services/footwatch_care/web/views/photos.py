"""Adding a photo, showing it with its measurements, comparing two, and removing one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date

from fastapi import Response

from footwatch.fhir.extensions import WOUND_EXTENSION
from footwatch.fhir.photo_analysis import write_removal
from footwatch.keys import key_reference, to_key
from footwatch.report import Json, demographics
from footwatch.runtime.rpc import InvalidRequest
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.healing_pb2 import WoundCourse
from footwatch.v1.wound_pb2 import GetOverlayRequest, PhotoReading
from footwatch_care.ehr.resources import resource_name
from footwatch_care.photo_figures import photos_of
from footwatch_care.store.assessments import current_assessments, merged_keys
from footwatch_care.store.entries import entries_of
from footwatch_care.web import wording
from footwatch_care.web.access import patient_in_path, patients_wound
from footwatch_care.web.entries import (
    PHOTO_SECONDS,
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
from footwatch_care.web.errors import HttpError
from footwatch_care.web.forms import read_upload
from footwatch_care.web.photo_upload import (
    FILE,
    Check,
    await_reading,
    check_photo,
    digest,
    first_resources,
    picture_media,
    set_fields,
    store_picture,
    upload_id,
)
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes
from footwatch_care.web.urls import entry_url, patient_url, redirect

# An older date is more likely a camera's wrong clock, and would move the wound's beginning.
_BELIEVED_DAYS = 90

routes = Routes()


def wound_options(draft: Draft, also: set[str]) -> dict[str, str]:
    """The wounds that a photo may show: those that are not over, and any that it already names."""
    return {
        wound.id: f"{wording.sentence(wound.site)} wound, since {wording.day(wound.began)}"
        for wound in _wounds(draft)
        if wound.status in ("open", "unknown") or wound.id in also
    }


def find_photo(assessments: Mapping[str, Assessment], resource: str) -> PhotoReading:
    for photo in assessments["wound"].photos.photos:
        if photo.resource == resource:
            return photo
    raise HttpError(404, "This photo is not on the patient's chart.")


def photo_in_words(draft: Draft) -> str:
    photo = find_photo(draft.assessments, draft.subject)
    return (
        f"{photo.foot} foot, {wording.day(photo.date)}" if photo.foot else wording.day(photo.date)
    )


def _wounds(draft: Draft) -> list[WoundCourse]:
    return list(draft.assessments["healing"].healing.wounds)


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
        side = next(wound.foot for wound in _wounds(draft) if wound.id == side)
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
    # It may only repeat the last entry, which is then the one that holds the photo.
    entries = patient_values(request, patient)["entries"]
    same = (e for e in entries if e.latest.typed.get(FILE.name) == [digest(upload.content)])
    resource = resource_name(next(same).latest.resources[0])
    if upload.check.answered:
        await_reading(request, patient, resource, lambda photo: photo.status != "waiting")
    return redirect(patient_url(patient, "/reading", resource=resource, sent="1"))


@routes.get("/patients/{id}/photo", "viewer")
def photo_with_outlines(request: PageRequest) -> Response:
    wanted = GetOverlayRequest(
        patient=to_key(patient_in_path(request)),
        photo=request.query("resource"),
        close_up=bool(request.query("close")),
        wound=request.query("wound"),
    )
    overlay = request.app.peers.wound.GetOverlay(wanted, timeout=PHOTO_SECONDS)
    return Response(overlay.jpeg, media_type="image/jpeg")


@routes.get("/patients/{id}/reading", "viewer")
def reading_page(request: PageRequest) -> Response:
    patient, resource = patient_in_path(request), request.query("resource")
    values = patient_values(request, patient)
    values["entries"] = entries = [
        entry
        for entry in values["entries"]
        if resource in (entry.subject, *map(resource_name, entry.latest.resources))
    ]
    photos = values["parts"]["wound"].photos.photos
    just_added = [entry.kind for entry in entries if not entry.withdrawn] == [PHOTO.name]
    if just_added and all(photo.resource != resource for photo in photos):
        photo = PhotoReading(resource=resource, status="waiting")
    else:
        photo = find_photo(values["parts"], resource)
    request.audit("view", patient, resource)
    return request.render("photo.html", photo=photo, **values)


@routes.get("/patients/{id}/compare", "viewer")
def compare_page(request: PageRequest) -> Response:
    patient = patient_in_path(request)
    wound = patients_wound(request, patient, request.query("wound"))
    values = patient_values(request, patient)
    photos = photos_of(wound.id, values["parts"]["wound"].photos.photos)
    if len(photos) < 2:
        raise HttpError(404, "This wound has fewer than two photos.")
    named = {photo.resource: photo for photo in photos}
    later = named.get(request.query("later"), photos[-1])
    before = [photo for photo in photos if photo.date < later.date]
    earlier = named.get(request.query("earlier"), (before or photos[:1])[-1])
    pair = sorted([earlier, later], key=photos.index)
    request.audit("view", patient, " ".join(photo.resource for photo in pair))
    return request.render("photo_compare.html", wound=wound, photos=photos, pair=pair, **values)


def patient_values(request: PageRequest, patient: str) -> Json:
    """What the pages about photos and the home link know of the patient."""
    with request.app.database.read() as connection:
        assessments = current_assessments(connection, patient)
        entries = entries_of(connection, merged_keys(patient, assessments))
    return {
        "patient": patient,
        "person": demographics(assessments.values()),
        "parts": defaultdict(Assessment, assessments),
        "entries": entries,
    }
