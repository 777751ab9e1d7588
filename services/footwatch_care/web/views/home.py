"""Photos from home, through a link that expires and can only upload."""

import hashlib
import secrets

from fastapi import Response

from footwatch.clinical.red_flags import QUESTIONS
from footwatch.fhir.extensions import RED_FLAG_EXTENSION
from footwatch.keys import key_reference
from footwatch.report import Json
from footwatch.runtime.rpc import PeerUnavailable
from footwatch_care.patient_ids import path_id
from footwatch_care.store.home_links import (
    count_home_link_use,
    home_link_patient,
    replace_home_link,
)
from footwatch_care.web.access import ANYONE, patient_in_path
from footwatch_care.web.errors import HttpError
from footwatch_care.web.forms import read_form_keeping_fields
from footwatch_care.web.photo_upload import Verdict, upload_photo
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes
from footwatch_care.web.sessions import User
from footwatch_care.web.views.photos import photo_page_values

HOME_LINK_DAYS = 14

routes = Routes()


@routes.post("/patients/{id}/home-link", "clinician")
def create_home_link(request: PageRequest) -> Response:
    patient, token = patient_in_path(request), secrets.token_urlsafe(24)
    expires = request.app.now() + HOME_LINK_DAYS * 86_400
    with request.app.database.write() as connection:
        replace_home_link(connection, patient, _digest(token), expires)
    request.audit("home-link", patient)
    link = f"{request.app.settings.url}/home/{token}"
    values = photo_page_values(request, patient)
    return request.render("home_link.html", link=link, expires=expires, **values)


def _link_holder(request: PageRequest) -> User:
    """The patient whose link this is. The link's digest serves as their nonce."""
    digest = _digest(request.http.path_params["token"])
    with request.app.database.read() as connection:
        patient = home_link_patient(connection, digest, request.app.now())
    if patient is None:
        call = f"call {request.app.care.patient_phone or 'your foot clinic'}"
        advice = f"For a new one, or if worried, {call}."
        if request.http.method == "POST":
            advice = f"Nothing was sent. If you answered yes to any question, {call} now."
        raise HttpError(410, f"This link no longer works. {advice}")
    return User("patient at home", ["home"], patient, digest)


@routes.get("/home/{token}", ANYONE, authenticate=_link_holder)
def home_page(request: PageRequest) -> Response:
    return request.render("home.html", questions=QUESTIONS)


# A red flag must reach the team even if the photo that came with it does not.
@routes.post("/home/{token}", ANYONE, authenticate=_link_holder, read=read_form_keeping_fields)
def save_home_photo(request: PageRequest) -> Response:
    patient = request.user.patient or ""
    flags = [
        flag
        for number, flag in enumerate(QUESTIONS.values())
        if request.field(f"flag{number}") == "yes"
    ]
    extra: Json = {"operator": {"reference": f"Patient/{path_id(key_reference(patient))}"}}
    if flags:
        extra["extension"] = [{"url": RED_FLAG_EXTENSION, "valueString": flag} for flag in flags]
    with request.app.database.write() as connection:
        count_home_link_use(connection, request.user.nonce)
    try:
        verdict = upload_photo(request, patient, request.field("side"), extra, bool(flags))
    except PeerUnavailable:
        verdict = Verdict(saved=False, retake=False, problems=["Please try again later."])
    return request.render("home.html", questions=QUESTIONS, verdict=verdict, flags=flags)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
