"""Taking, showing and correcting photos, and comparing thermograms."""

from fastapi import Response

from footwatch.fhir.extensions import THERMAL_MAP_EXTENSION, WOUND_EXTENSION
from footwatch.keys import to_key
from footwatch.report import Json
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.wound_pb2 import CompareSolesRequest, GetOverlayRequest, ReviewPhotoRequest
from footwatch_care.store.assessments import current_assessments
from footwatch_care.web.access import patient_in_path, patients_wound
from footwatch_care.web.entries import PHOTO_SECONDS, SIDES, submit
from footwatch_care.web.errors import HttpError
from footwatch_care.web.forms import parse_number, read_upload
from footwatch_care.web.photo_upload import save_media, upload_photo
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes
from footwatch_care.web.urls import patient_url, redirect

routes = Routes()


@routes.get("/patients/{id}/photo", "viewer")
def photo_with_outlines(request: PageRequest) -> Response:
    wanted = GetOverlayRequest(
        patient=to_key(patient_in_path(request)),
        photo=request.query("resource"),
        close_up=bool(request.query("close")),
    )
    overlay = request.app.peers.wound.GetOverlay(wanted, timeout=PHOTO_SECONDS)
    return Response(overlay.jpeg, media_type="image/jpeg")


@routes.get("/patients/{id}/review", "clinician")
def review_page(request: PageRequest) -> Response:
    patient, resource = patient_in_path(request), request.query("resource")
    values = photo_page_values(request, patient)
    if not (photo := next((each for each in values["photos"] if each.resource == resource), None)):
        raise HttpError(404, "This photo is not on the patient's chart.")
    request.audit("view", patient, photo.resource)
    return request.render("review.html", photo=photo, **values)


@routes.post("/patients/{id}/review", "clinician")
def save_review(request: PageRequest) -> Response:
    patient, peers = patient_in_path(request), request.app.peers
    review = _review_from_form(request, patient)
    submit(peers, patient, peers.wound.ReviewPhoto(review, timeout=PHOTO_SECONDS).fhir_json)
    request.audit("photo-review", patient, f"{review.photo} {request.field('action')}")
    return redirect(patient_url(patient, saved="correction"))


@routes.get("/patients/{id}/camera", "clinician")
def camera_page(request: PageRequest) -> Response:
    patient = patient_in_path(request)
    request.audit("view", patient, "camera")
    return request.render("camera.html", **photo_page_values(request, patient))


@routes.post("/patients/{id}/camera", "clinician", read=read_upload)
def save_photo(request: PageRequest) -> Response:
    # The form names either a foot or a wound.
    patient, side, extra = patient_in_path(request), request.field("of"), {}
    if side not in SIDES:
        wound = patients_wound(request, patient, side)
        extension = {"url": WOUND_EXTENSION, "valueReference": {"reference": wound.id}}
        side, extra = wound.foot, {"extension": [extension]}
    verdict = upload_photo(request, patient, side, extra)
    return request.render("camera.html", verdict=verdict, **photo_page_values(request, patient))


@routes.post("/patients/{id}/thermogram", "clinician", read=read_upload)
def save_thermogram(request: PageRequest) -> Response:
    patient = patient_in_path(request)
    soles = CompareSolesRequest(left=request.file("left"), right=request.file("right"))
    comparison = request.app.peers.wound.CompareSoles(soles, timeout=PHOTO_SECONDS)
    findings = [{"url": THERMAL_MAP_EXTENSION, "valueString": line} for line in comparison.findings]
    save_media(request, patient, "", comparison.jpeg, {"extension": findings})
    return redirect(patient_url(patient, saved="thermogram"))


def photo_page_values(request: PageRequest, patient: str) -> Json:
    """What the templates of the camera, review and home link pages know of the patient."""
    with request.app.database.read() as connection:
        assessments = current_assessments(connection, patient)
    wounds = assessments.get("healing", Assessment()).healing.wounds
    return {
        "patient": patient,
        "person": next(iter(assessments.values()), Assessment()).demographics,
        "wounds": [wound for wound in wounds if wound.status in ("open", "unknown")],
        "photos": assessments.get("wound", Assessment()).photos.photos,
    }


def _review_from_form(request: PageRequest, patient: str) -> ReviewPhotoRequest:
    """A review with no outline rejects the model's reading of the photo."""
    review = ReviewPhotoRequest(patient=to_key(patient), photo=request.query("resource"))
    outline = request.field("outline")
    if request.field("action") == "reject":
        return review
    review.outline = int(outline[:4]) if outline.isdecimal() else 0
    # A drawn outline can be longer than `field` allows.
    coordinates = str(request.form.data.get("drawn", "")).split()
    review.drawn.extend(parse_number(coordinate) or 0 for coordinate in coordinates)
    if not review.outline and not review.drawn:
        raise HttpError(400, "Choose or draw an outline, or reject the photo's reading.")
    if (area := parse_number(request.field("area"))) is not None:
        review.area_cm2 = area
    if wound := request.field("wound"):
        review.wound = patients_wound(request, patient, wound).id
    return review
