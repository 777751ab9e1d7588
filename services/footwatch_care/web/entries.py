"""What people put into the record: examinations, photos, and corrections of photos.

Each goes in through the gateway as FHIR, like anything from the EHR.
"""

import base64
import hashlib
import secrets
import uuid

import msgspec
from fastapi import Request, Response
from starlette.datastructures import UploadFile

from footwatch.assessing import to_key
from footwatch.fhir.reader import RED_FLAG_EXTENSION, WOUND_EXTENSION
from footwatch.report import Json
from footwatch.runtime.rpc import InvalidRequest, PeerUnavailable
from footwatch.terminology.catalogue import OWN_SYSTEM
from footwatch.v1 import wound_pb2
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.gateway_pb2 import SubmitRequest
from footwatch.v1.gateway_pb2_grpc import GatewayServiceStub
from footwatch.v1.wound_pb2_grpc import WoundServiceStub
from footwatch_care import records
from footwatch_care.notices import iso
from footwatch_care.tables import home_links
from footwatch_care.web.pages import ANYONE, Pages, Problem, Visit, patient_url, redirect
from footwatch_care.web.sessions import User

HOME_LINK_DAYS = 14
MOST_HOME_PHOTOS = 60
# What the patient is asked, and how a yes is reported.
RED_FLAGS = {
    "Do you have a fever or chills, or feel unwell?": "fever or feeling unwell",
    "Is the foot more red, hot or swollen?": "more redness, heat or swelling",
    "Is there pus, or a bad smell?": "pus or a bad smell",
    "Has any skin turned black or blue?": "black or blue skin",
    "Is the pain new or worse?": "new or worse pain",
    "Is there a new wound or blister?": "a new wound",
}
_SIDES = ("left", "right")
_ANSWERED = ("monofilament", "pedal_pulse")
_MEASURED = {"abi": "1", "toe_pressure": "mm[Hg]"}
_UCUM = "http://unitsofmeasure.org"
_PHOTO_SECONDS = 20


def add_entries(pages: Pages) -> None:
    peers = pages.context.peers

    def submit(patient: str, fhir: bytes) -> None:
        request = SubmitRequest(source=to_key(patient).source, fhir_json=fhir)
        peers.call("gateway", lambda c: GatewayServiceStub(c).Submit, request, _PHOTO_SECONDS)

    def new(kind: str, patient: str, side: str) -> Json:
        site = {"text": f"{side} foot" if side in _SIDES else "foot"}
        return {
            "resourceType": kind,
            "id": f"footwatch-{uuid.uuid4().hex}",
            "subject": {"reference": to_key(patient).reference},
            "bodySite": [site] if kind == "Condition" else site,
        }

    @pages.route("POST", "/patients/{id}/examination", "clinician")
    def examination(visit: Visit) -> Response:
        patient, now = pages.patient(visit), iso(pages.desk.clock())
        found: list[Json] = []
        for side in _SIDES:
            values: dict[str, Json] = {
                name: {"valueCodeableConcept": _own(answer)}
                for name in _ANSWERED
                if (answer := visit.field(f"{side}.{name}"))
            }
            for name, unit in _MEASURED.items():
                if (number := visit.number(f"{side}.{name}")) is not None:
                    values[name] = {
                        "valueQuantity": {"value": number, "system": _UCUM, "code": unit}
                    }
            about = {"status": "final", "effectiveDateTime": now}
            for name, value in values.items():
                found.append(
                    new("Observation", patient, side) | about | {"code": _own(name)} | value
                )
            if visit.field(f"{side}.deformity"):
                deformity = {"code": _own("deformity"), "recordedDate": now}
                found.append(new("Condition", patient, side) | deformity)
        if not found:
            raise Problem(400, "Nothing was filled in.")
        submit(patient, msgspec.json.encode(found))
        pages.audit(visit, "examination", patient, " ".join(it["id"] for it in found))
        return redirect(patient_url(patient, saved="examination"))

    @pages.route("GET", "/patients/{id}/photo", "viewer")
    def overlay(visit: Visit) -> Response:
        key = to_key(pages.patient(visit))
        request = wound_pb2.GetOverlayRequest(patient=key, photo=visit.query("resource"))
        request.close_up = bool(visit.query("close"))
        answer = peers.call(
            "wound", lambda c: WoundServiceStub(c).GetOverlay, request, _PHOTO_SECONDS
        )
        return Response(answer.jpeg, media_type="image/jpeg")

    @pages.route("GET", "/patients/{id}/review", "clinician")
    def review_page(visit: Visit) -> Response:
        patient = pages.patient(visit)
        held = assessed(patient)
        photos = held.get("wound", Assessment()).photos.photos
        if not (photo := next((p for p in photos if p.resource == visit.query("resource")), None)):
            raise Problem(404, "This photo is not on the patient's chart.")
        pages.audit(visit, "view", patient, photo.resource)
        return pages.render(visit, "review.html", photo=photo, **_about(patient, held))

    @pages.route("POST", "/patients/{id}/review", "clinician")
    def review(visit: Visit) -> Response:
        patient, chosen = pages.patient(visit), visit.field("outline")
        request = wound_pb2.ReviewPhotoRequest(
            patient=to_key(patient), photo=visit.query("resource")
        )
        if visit.field("action") != "reject":
            request.outline = int(chosen[:4]) if chosen.isdecimal() else 0
            request.drawn.extend(
                visit.number("", n) or 0 for n in str(visit.form.get("drawn", "")).split()
            )
            if not request.outline and not request.drawn:
                raise Problem(400, "Choose or draw an outline, or reject the photo's reading.")
            if (area := visit.number("area")) is not None:
                request.area_cm2 = area
            if wound := visit.field("wound"):
                request.wound = pages.wound(patient, wound).id
        answer = peers.call(
            "wound", lambda c: WoundServiceStub(c).ReviewPhoto, request, _PHOTO_SECONDS
        )
        submit(patient, answer.fhir_json)
        pages.audit(visit, "photo-review", patient, f"{request.photo} {visit.field('action')}")
        return redirect(patient_url(patient, saved="correction"))

    def assessed(patient: str) -> dict[str, Assessment]:
        with pages.database.read() as connection:
            return records.current_assessments(connection, patient)

    def take_photo(visit: Visit, patient: str, side: str, extra: Json, flags: list[str]) -> Json:
        """Saves it, and says whether it needs taking again."""
        upload = visit.form.get("photo")
        content = upload.file.read() if isinstance(upload, UploadFile) else b""
        request = wound_pb2.CheckPhotoRequest(photo=content)
        verdict: Json = {"saved": True, "retake": False, "problems": []}
        try:
            check = peers.call(
                "wound", lambda c: WoundServiceStub(c).CheckPhoto, request, _PHOTO_SECONDS
            )
            verdict |= {"retake": not check.judged, "problems": list(check.problems)}
        except InvalidRequest as error:
            reason = str(error) if content else "No photo was chosen."
            # A red flag must reach the team even with no usable photo.
            verdict = {"saved": bool(flags), "retake": True, "problems": [reason]}
        except PeerUnavailable:
            verdict["problems"] = ["Its quality could not be checked just now."]
        if verdict["saved"]:
            media = new("Media", patient, side) | {
                "status": "completed",
                "createdDateTime": iso(pages.desk.clock()),
                "content": {"contentType": "image/*", "data": base64.b64encode(content).decode()},
            }
            submit(patient, msgspec.json.encode(media | extra))
            pages.audit(visit, "photo", patient, f"Media/{media['id']}")
        return verdict

    @pages.route("GET", "/patients/{id}/camera", "clinician")
    def camera_page(visit: Visit) -> Response:
        patient = pages.patient(visit)
        pages.audit(visit, "view", patient, "camera")
        return pages.render(visit, "camera.html", **_about(patient, assessed(patient)))

    @pages.route("POST", "/patients/{id}/camera", "clinician", upload=True)
    def camera(visit: Visit) -> Response:
        patient, side, extra = pages.patient(visit), visit.field("of"), {}
        if side not in _SIDES:
            wound = pages.wound(patient, side)
            tie = {"url": WOUND_EXTENSION, "valueReference": {"reference": wound.id}}
            side, extra = wound.foot, {"extension": [tie]}
        verdict = take_photo(visit, patient, side, extra, [])
        return pages.render(
            visit, "camera.html", verdict=verdict, **_about(patient, assessed(patient))
        )

    @pages.route("POST", "/patients/{id}/home-link", "clinician")
    def home_link(visit: Visit) -> Response:
        patient, token = pages.patient(visit), secrets.token_urlsafe(24)
        expires = pages.desk.clock() + HOME_LINK_DAYS * 86_400
        row = {"digest": _digest(token), "patient": patient, "expires_at": expires, "uses": 0}
        with pages.database.write() as connection:
            # A new link ends the old, which is how one sent to the wrong person is taken back.
            connection.execute(home_links.delete().where(home_links.c.patient == patient))
            connection.execute(home_links.insert(), row)
        pages.audit(visit, "home-link", patient)
        link = f"{pages.context.settings.url}/home/{token}"
        about = _about(patient, assessed(patient))
        return pages.render(visit, "home_link.html", link=link, expires=expires, **about)

    def link_holder(request: Request) -> User:
        digest = _digest(request.path_params["token"])
        usable = (home_links.c.expires_at > pages.desk.clock()) & (
            home_links.c.uses < MOST_HOME_PHOTOS
        )
        with pages.database.read() as connection:
            row = connection.execute(
                home_links.select().where(home_links.c.digest == digest, usable)
            ).first()
        if row is None:
            call = f"call {pages.care.patient_phone or 'your foot clinic'}"
            raise Problem(410, f"This link no longer works. For a new one, or if worried, {call}.")
        return User("patient at home", ["home"], row.patient, digest)

    @pages.route("GET", "/home/{token}", ANYONE, admit=link_holder)
    def home_page(visit: Visit) -> Response:
        return pages.render(visit, "home.html", questions=RED_FLAGS)

    @pages.route("POST", "/home/{token}", ANYONE, upload=True, admit=link_holder)
    def home_photo(visit: Visit) -> Response:
        patient = visit.user.patient or ""
        flags = [
            flag for n, flag in enumerate(RED_FLAGS.values()) if visit.field(f"flag{n}") == "yes"
        ]
        sender = "Patient/" + records.path_id(to_key(patient).reference)
        extra: Json = {"operator": {"reference": sender}}
        if flags:
            extra["extension"] = [{"url": RED_FLAG_EXTENSION, "valueString": f} for f in flags]
        with pages.database.write() as connection:
            mine = home_links.update().where(home_links.c.digest == visit.user.nonce)
            connection.execute(mine.values(uses=home_links.c.uses + 1))
        try:
            verdict = take_photo(visit, patient, visit.field("side"), extra, flags)
        except PeerUnavailable:
            verdict = {"saved": False, "retake": False, "problems": ["Please try again later."]}
        return pages.render(visit, "home.html", questions=RED_FLAGS, verdict=verdict, flags=flags)


def _about(patient: str, held: dict[str, Assessment]) -> Json:
    wounds = held.get("healing", Assessment()).healing.wounds
    person = next(iter(held.values()), Assessment()).demographics
    open_wounds = [wound for wound in wounds if wound.status in ("open", "unknown")]
    return {"patient": patient, "person": person, "wounds": open_wounds}


def _own(code: str) -> Json:
    return {"coding": [{"system": OWN_SYSTEM, "code": code}]}


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
