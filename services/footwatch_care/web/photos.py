"""Taking, showing and correcting photos, and comparing thermograms."""

import base64

import msgspec
from fastapi import Response

from footwatch.clinical.red_flags import NO_PICTURE
from footwatch.fhir.extensions import THERMAL_MAP_EXTENSION, WOUND_EXTENSION
from footwatch.keys import to_key
from footwatch.report import Json
from footwatch.runtime.rpc import InvalidRequest, PeerUnavailable
from footwatch.v1 import wound_pb2
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.wound_pb2_grpc import WoundServiceStub
from footwatch_care.delivery.notices import iso
from footwatch_care.store.assessments import current_assessments
from footwatch_care.web.entries import PHOTO_SECONDS, SIDES, new_resource, submit
from footwatch_care.web.pages import Pages, Problem, Visit, number, patient_url, redirect


def add_photos(pages: Pages) -> None:
    peers = pages.context.peers

    @pages.route("GET", "/patients/{id}/photo", "viewer")
    def overlay(visit: Visit) -> Response:
        key = to_key(pages.patient(visit))
        request = wound_pb2.GetOverlayRequest(patient=key, photo=visit.query("resource"))
        request.close_up = bool(visit.query("close"))
        answer = peers.call(
            "wound", lambda c: WoundServiceStub(c).GetOverlay, request, PHOTO_SECONDS
        )
        return Response(answer.jpeg, media_type="image/jpeg")

    @pages.route("GET", "/patients/{id}/review", "clinician")
    def review_page(visit: Visit) -> Response:
        patient = pages.patient(visit)
        photos = (about := about_patient(pages, patient))["photos"]
        if not (photo := next((p for p in photos if p.resource == visit.query("resource")), None)):
            raise Problem(404, "This photo is not on the patient's chart.")
        pages.audit(visit, "view", patient, photo.resource)
        return pages.render(visit, "review.html", photo=photo, **about)

    @pages.route("POST", "/patients/{id}/review", "clinician")
    def review(visit: Visit) -> Response:
        patient, chosen = pages.patient(visit), visit.field("outline")
        request = wound_pb2.ReviewPhotoRequest(
            patient=to_key(patient), photo=visit.query("resource")
        )
        if visit.field("action") != "reject":
            request.outline = int(chosen[:4]) if chosen.isdecimal() else 0
            request.drawn.extend(number(n) or 0 for n in str(visit.form.get("drawn", "")).split())
            if not request.outline and not request.drawn:
                raise Problem(400, "Choose or draw an outline, or reject the photo's reading.")
            if (area := number(visit.field("area"))) is not None:
                request.area_cm2 = area
            if wound := visit.field("wound"):
                request.wound = pages.wound(patient, wound).id
        answer = peers.call(
            "wound", lambda c: WoundServiceStub(c).ReviewPhoto, request, PHOTO_SECONDS
        )
        submit(pages, patient, answer.fhir_json)
        pages.audit(visit, "photo-review", patient, f"{request.photo} {visit.field('action')}")
        return redirect(patient_url(patient, saved="correction"))

    @pages.route("GET", "/patients/{id}/camera", "clinician")
    def camera_page(visit: Visit) -> Response:
        patient = pages.patient(visit)
        pages.audit(visit, "view", patient, "camera")
        return pages.render(visit, "camera.html", **about_patient(pages, patient))

    @pages.route("POST", "/patients/{id}/camera", "clinician", upload=True)
    def camera(visit: Visit) -> Response:
        patient, side, extra = pages.patient(visit), visit.field("of"), {}
        if side not in SIDES:
            wound = pages.wound(patient, side)
            tie = {"url": WOUND_EXTENSION, "valueReference": {"reference": wound.id}}
            side, extra = wound.foot, {"extension": [tie]}
        verdict = take_photo(pages, visit, patient, side, extra, [])
        return pages.render(visit, "camera.html", verdict=verdict, **about_patient(pages, patient))

    @pages.route("POST", "/patients/{id}/thermogram", "clinician", upload=True)
    def thermogram(visit: Visit) -> Response:
        patient = pages.patient(visit)
        request = wound_pb2.CompareSolesRequest(left=visit.file("left"), right=visit.file("right"))
        answer = peers.call(
            "wound", lambda c: WoundServiceStub(c).CompareSoles, request, PHOTO_SECONDS
        )
        said = [{"url": THERMAL_MAP_EXTENSION, "valueString": line} for line in answer.findings]
        _save_picture(pages, visit, patient, "", answer.jpeg, {"extension": said})
        return redirect(patient_url(patient, saved="thermogram"))


def take_photo(
    pages: Pages, visit: Visit, patient: str, side: str, extra: Json, flags: list[str]
) -> Json:
    """Saves it, and says whether it needs taking again. Red flags go even with no usable photo."""
    content = visit.file("photo")
    request = wound_pb2.CheckPhotoRequest(photo=content)
    verdict: Json = {"saved": True, "retake": False, "problems": []}
    try:
        check = pages.context.peers.call(
            "wound", lambda c: WoundServiceStub(c).CheckPhoto, request, PHOTO_SECONDS
        )
        verdict |= {"retake": not check.judged, "problems": list(check.problems)}
    except InvalidRequest as error:
        verdict = {"saved": bool(flags), "retake": True, "problems": [str(error)]}
    except PeerUnavailable:
        verdict["problems"] = ["Its quality could not be checked just now."]
    if not content:
        problem = visit.upload_fault or "No photo was chosen."
        verdict = {"saved": bool(flags), "retake": True, "problems": [problem]}
    if verdict["saved"]:
        try:
            _save_picture(pages, visit, patient, side, content, extra)
        except (InvalidRequest, PeerUnavailable):
            if not (flags and content):
                raise
            _save_picture(pages, visit, patient, side, b"", extra)
            verdict |= {"retake": True, "problems": ["The photo could not be stored."]}
    return verdict


def _save_picture(
    pages: Pages, visit: Visit, patient: str, side: str, content: bytes, extra: Json
) -> None:
    # With no picture, nothing is asked of the photo store, which may be what is failing.
    held = {"data": base64.b64encode(content).decode()} if content else {"url": NO_PICTURE}
    media = new_resource("Media", patient, side) | {
        "status": "completed",
        "createdDateTime": iso(pages.manager.clock()),
        "content": {"contentType": "image/*", **held},
    }
    submit(pages, patient, msgspec.json.encode(media | extra))
    pages.audit(visit, "photo", patient, f"Media/{media['id']}")


def about_patient(pages: Pages, patient: str) -> Json:
    with pages.database.read() as connection:
        held = current_assessments(connection, patient)
    wounds = held.get("healing", Assessment()).healing.wounds
    return {
        "patient": patient,
        "person": next(iter(held.values()), Assessment()).demographics,
        "wounds": [wound for wound in wounds if wound.status in ("open", "unknown")],
        "photos": held.get("wound", Assessment()).photos.photos,
    }
