"""Checking an uploaded photo, and saving it to the record as a FHIR Media."""

import base64
from dataclasses import dataclass

import msgspec

from footwatch.clinical.red_flags import NO_PICTURE
from footwatch.report import Json
from footwatch.runtime.rpc import InvalidRequest, PeerUnavailable
from footwatch.v1.wound_pb2 import CheckPhotoRequest
from footwatch_care.alerts.reports import iso
from footwatch_care.web.entries import PHOTO_SECONDS, new_resource, submit
from footwatch_care.web.request import PageRequest


@dataclass(frozen=True)
class Verdict:
    """What the person who sent the photo is told."""

    saved: bool
    retake: bool
    problems: list[str]


def upload_photo(
    request: PageRequest, patient: str, side: str, extra: Json, has_red_flags: bool = False
) -> Verdict:
    """Saves the form's photo. Red flags in `extra` are saved even if there is no usable photo."""
    content = request.file("photo")
    try:
        wound = request.app.peers.wound
        check = wound.CheckPhoto(CheckPhotoRequest(photo=content), timeout=PHOTO_SECONDS)
        verdict = Verdict(saved=True, retake=not check.judged, problems=list(check.problems))
    except InvalidRequest as error:
        verdict = Verdict(saved=has_red_flags, retake=True, problems=[str(error)])
    except PeerUnavailable:
        problem = "Its quality could not be checked just now."
        verdict = Verdict(saved=True, retake=False, problems=[problem])
    if not content:
        problem = request.form.upload_error or "No photo was chosen."
        verdict = Verdict(saved=has_red_flags, retake=True, problems=[problem])
    if verdict.saved:
        try:
            save_media(request, patient, side, content, extra)
        except (InvalidRequest, PeerUnavailable):
            if not (has_red_flags and content):
                raise
            save_media(request, patient, side, b"", extra)
            verdict = Verdict(saved=True, retake=True, problems=["The photo could not be stored."])
    return verdict


def save_media(request: PageRequest, patient: str, side: str, content: bytes, extra: Json) -> None:
    """`extra` holds further elements of the Media."""
    # With no picture, nothing is asked of the photo store, which may be what is failing.
    picture = {"data": base64.b64encode(content).decode()} if content else {"url": NO_PICTURE}
    media = new_resource("Media", patient, side) | {
        "status": "completed",
        "createdDateTime": iso(request.app.now()),
        "content": {"contentType": "image/*", **picture},
    }
    submit(request.app.peers, patient, msgspec.json.encode(media | extra))
    request.audit("photo", patient, f"Media/{media['id']}")
