"""The page on which a clinician gives a patient their link for home photos."""

import base64
import hashlib
import hmac

import segno
from fastapi import Response

from footwatch_care.store.home_links import link_of_patient, lock_patients_link, replace_home_link
from footwatch_care.web.access import patient_in_path
from footwatch_care.web.photos.subject import patient_values
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes
from footwatch_care.web.urls import patient_url, redirect

HOME_LINK_DAYS = 14

routes = Routes()


@routes.post("/patients/{id}/home-link", "clinician")
def create_home_link(request: PageRequest) -> Response:
    """A link that works is replaced only by a form that names it."""
    patient, now = patient_in_path(request), request.app.now()
    with request.app.database.write() as connection:
        link = lock_patients_link(connection, patient)
        wanted = not link or not link.works(now) or request.field("replace") == str(link.expires_at)
        if wanted:
            expires_at = now + HOME_LINK_DAYS * 86_400
            digest = token_digest(_token(request, patient, expires_at))
            replace_home_link(connection, patient, digest, expires_at)
    if wanted:
        request.audit("home-link", patient)
    return redirect(patient_url(patient, "/home-link"))


@routes.get("/patients/{id}/home-link", "clinician")
def home_link_page(request: PageRequest) -> Response:
    patient = patient_in_path(request)
    with request.app.database.read() as connection:
        link = link_of_patient(connection, patient)
    values = patient_values(request, patient)
    if link and link.works(request.app.now()):
        values["link"], token = link, _token(request, patient, link.expires_at)
        # They differ if the secret has changed since the link was made.
        if token_digest(token) == link.digest:
            values["url"] = url = f"{request.app.settings.url}/home/{token}"
            values["code"] = segno.make_qr(url).svg_inline(omitsize=True, light="#fff")
    request.audit("view", patient, "home-link")
    return request.render("home_link.html", **values)


def token_digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _token(request: PageRequest, patient: str, expires_at: float) -> str:
    """It is worked out from a secret, so that it can be shown again though it is not stored."""
    secret = request.app.settings.secret("session_secret").encode()
    signed = hmac.digest(secret, f"home link|{patient}|{expires_at!r}".encode(), "sha256")
    return base64.urlsafe_b64encode(signed[:24]).decode()
