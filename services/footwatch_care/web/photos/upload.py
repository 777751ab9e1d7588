"""What the entries that hold a picture share: checking it, storing it, and its FHIR Media."""

import hashlib
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from fastapi import Response
from starlette.datastructures import FormData

from footwatch.report import Json
from footwatch.runtime.rpc import PeerUnavailable
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.wound_pb2 import CheckPhotoRequest, PhotoReading
from footwatch_care.alerts.reports import iso
from footwatch_care.ehr.resources import resource_name
from footwatch_care.store.assessments import current_assessments
from footwatch_care.web.entries import PHOTO_SECONDS, Draft, Hidden
from footwatch_care.web.photos.subject import patient_values
from footwatch_care.web.request import PageRequest
from footwatch_care.web.urls import patient_url, redirect

# A digest of the upload. It makes two entries differ when only their files do.
FILE = Hidden("file")
# A camera whose clock was never set starts in an earlier year than this.
_EARLIEST_YEAR = 2015
# A photo that is no older than this was taken for the occasion.
_JUST_NOW_SECONDS = 3_600
_READING_SECONDS, _PAUSE_SECONDS = 4, 0.1


@dataclass(frozen=True)
class Check:
    judged: bool
    problems: list[str]
    # In the site's time zone, if the camera says that it was taken some time ago.
    taken: datetime | None = None
    answered: bool = True


def check_photo(request: PageRequest, content: bytes) -> Check:
    """Raises InvalidRequest if it is not a photo. It passes if the wound service is away."""
    app = request.app
    try:
        check = app.peers.wound.CheckPhoto(CheckPhotoRequest(photo=content), timeout=PHOTO_SECONDS)
    except PeerUnavailable:
        return Check(True, ["Its quality could not be checked just now."], answered=False)
    taken = datetime.fromisoformat(check.taken) if check.taken else None
    if taken and _EARLIEST_YEAR <= taken.year <= app.today().year + 1:
        taken = taken.replace(tzinfo=taken.tzinfo or app.timezone).astimezone(app.timezone)
        if app.now() - taken.timestamp() > _JUST_NOW_SECONDS:
            return Check(check.judged, list(check.problems), taken)
    return Check(check.judged, list(check.problems))


def store_picture(request: PageRequest, content: bytes) -> str:
    """Gives its URL. An entry's resources are kept and sent again, so they hold only that."""
    try:
        return request.app.context.blobs.put(content)
    except OSError as error:
        raise PeerUnavailable("the photo store is not answering") from error


def picture_media(draft: Draft, key: str, side: str, url: str, taken: str) -> Json:
    return draft.resource("Media", key, side) | {
        "status": "completed",
        "createdDateTime": taken,
        "issued": iso(draft.entered_at),
        "content": {"contentType": "image/*", "url": url},
    }


def first_resources(draft: Draft) -> list[Json]:
    """What an entry first held. A correction keeps its picture, and so starts from these."""
    return draft.earlier.versions[0].resources if draft.earlier else []


def digest(*parts: str | bytes) -> str:
    each = (hashlib.sha256(p.encode() if isinstance(p, str) else p).digest() for p in parts)
    return hashlib.sha256(b"".join(each)).hexdigest()[:32]


def upload_id(request: PageRequest, *sent: str | bytes) -> str:
    """The same for a form that is sent twice, and new once anything in it has changed."""
    return digest(request.field("entry.id") or uuid.uuid4().hex, *sent)


def set_fields(request: PageRequest, fields: dict[str, str]) -> None:
    """For the fields of a posted form that the server decides."""
    kept = [item for item in request.form.data.multi_items() if item[0] not in fields]
    request.form.data = FormData([*kept, *fields.items()])


def saved_picture(request: PageRequest, patient: str, file: str, wait: bool = True) -> Response:
    """Leads to the page of the picture that was just saved, whose upload has this digest."""
    # It may only repeat the last entry, which is then the one that holds the picture.
    entries = patient_values(request, patient)["entries"]
    same = (entry for entry in entries if entry.latest.typed.get(FILE.name) == [file])
    resource = resource_name(next(same).latest.resources[0])
    if wait:
        await_reading(request, patient, resource, lambda photo: photo.status != "waiting")
    return redirect(patient_url(patient, "/reading", resource=resource, sent="1"))


def await_reading(
    request: PageRequest, patient: str, resource: str, ready: Callable[[PhotoReading], bool]
) -> None:
    """Gives the wound service a moment, so that the next page can show what it found."""
    for _ in range(round(_READING_SECONDS / _PAUSE_SECONDS)):
        with request.app.database.read() as connection:
            photos = current_assessments(connection, patient).get("wound", Assessment()).photos
        if any(photo.resource == resource and ready(photo) for photo in photos.photos):
            return
        time.sleep(_PAUSE_SECONDS)
