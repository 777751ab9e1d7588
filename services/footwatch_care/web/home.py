"""Photos from home, through a link that expires and can only upload."""

import hashlib
import secrets

from fastapi import Request, Response

from footwatch.clinical.red_flags import QUESTIONS
from footwatch.fhir.extensions import RED_FLAG_EXTENSION
from footwatch.keys import to_key
from footwatch.report import Json
from footwatch.runtime.rpc import PeerUnavailable
from footwatch_care.patient_ids import path_id
from footwatch_care.store.tables import home_links
from footwatch_care.web.pages import ANYONE, Pages, Problem, Visit
from footwatch_care.web.photos import about_patient, take_photo
from footwatch_care.web.sessions import User

HOME_LINK_DAYS = 14
MOST_HOME_PHOTOS = 60


def add_home(pages: Pages) -> None:
    @pages.route("POST", "/patients/{id}/home-link", "clinician")
    def home_link(visit: Visit) -> Response:
        patient, token = pages.patient(visit), secrets.token_urlsafe(24)
        expires = pages.manager.clock() + HOME_LINK_DAYS * 86_400
        row = {"digest": _digest(token), "patient": patient, "expires_at": expires, "uses": 0}
        with pages.database.write() as connection:
            # A new link ends the old, which is how one sent to the wrong person is taken back.
            connection.execute(home_links.delete().where(home_links.c.patient == patient))
            connection.execute(home_links.insert(), row)
        pages.audit(visit, "home-link", patient)
        link = f"{pages.context.settings.url}/home/{token}"
        about = about_patient(pages, patient)
        return pages.render(visit, "home_link.html", link=link, expires=expires, **about)

    def link_holder(request: Request) -> User:
        digest = _digest(request.path_params["token"])
        usable = (home_links.c.expires_at > pages.manager.clock()) & (
            home_links.c.uses < MOST_HOME_PHOTOS
        )
        with pages.database.read() as connection:
            row = connection.execute(
                home_links.select().where(home_links.c.digest == digest, usable)
            ).first()
        if row is None:
            call = f"call {pages.care.patient_phone or 'your foot clinic'}"
            advice = f"For a new one, or if worried, {call}."
            if request.method == "POST":
                advice = f"Nothing was sent. If you answered yes to any question, {call} now."
            raise Problem(410, f"This link no longer works. {advice}")
        return User("patient at home", ["home"], row.patient, digest)

    @pages.route("GET", "/home/{token}", ANYONE, admit=link_holder)
    def home_page(visit: Visit) -> Response:
        return pages.render(visit, "home.html", questions=QUESTIONS)

    @pages.route("POST", "/home/{token}", ANYONE, upload=True, admit=link_holder, salvage=True)
    def home_photo(visit: Visit) -> Response:
        patient = visit.user.patient or ""
        flags = [
            flag for n, flag in enumerate(QUESTIONS.values()) if visit.field(f"flag{n}") == "yes"
        ]
        sender = "Patient/" + path_id(to_key(patient).reference)
        extra: Json = {"operator": {"reference": sender}}
        if flags:
            extra["extension"] = [{"url": RED_FLAG_EXTENSION, "valueString": f} for f in flags]
        with pages.database.write() as connection:
            mine = home_links.update().where(home_links.c.digest == visit.user.nonce)
            connection.execute(mine.values(uses=home_links.c.uses + 1))
        try:
            verdict = take_photo(pages, visit, patient, visit.field("side"), extra, flags)
        except PeerUnavailable:
            verdict = {"saved": False, "retake": False, "problems": ["Please try again later."]}
        return pages.render(visit, "home.html", questions=QUESTIONS, verdict=verdict, flags=flags)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
