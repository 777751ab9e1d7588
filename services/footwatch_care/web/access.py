"""Who is asking, and whether they may use this route and see this patient."""

import hmac
from collections.abc import Collection
from dataclasses import replace
from typing import Final, Literal

from footwatch.v1.healing_pb2 import WoundCourse
from footwatch_care.alerts.alert import Alert
from footwatch_care.patient_ids import reference_of
from footwatch_care.settings import Role
from footwatch_care.store.alerts import load_alert
from footwatch_care.store.assessments import current_assessments
from footwatch_care.store.nonces import claim_link, is_used
from footwatch_care.store.patients import find_patients
from footwatch_care.web.errors import HttpError
from footwatch_care.web.request import PageRequest
from footwatch_care.web.sessions import CLAIM_SECONDS, COOKIE, SESSION_SECONDS, User
from footwatch_care.wound_ids import find_wound

# In place of a role, this opens a route to people who have not signed in.
ANYONE: Final = "anyone"
Audience = Role | Literal["anyone"]


def anonymous_user() -> User:
    return User("", [])


def session_user(request: PageRequest) -> User:
    """The user whom the session cookie names, unless it is forged, too old or signed out."""
    cookie = request.http.cookies.get(COOKIE, "")
    if session := request.app.signer.verify(COOKIE, cookie, SESSION_SECONDS):
        user = User(**session)
        if not _is_used(request, user.nonce) and (not user.link or _holds_link(request, user)):
            return user
    return anonymous_user()


def _holds_link(request: PageRequest, user: User) -> bool:
    """A link is used up by the first session that comes back, which a preview's never does."""
    app, claim = request.app, f"claim {user.nonce}"
    if _is_used(request, claim):
        return True
    if not app.signer.verify(COOKIE, request.http.cookies[COOKIE], CLAIM_SECONDS):
        return False
    if claim_link(app.database, user.link, claim, app.now() + SESSION_SECONDS):
        replace(request, user=user).audit("sign-in", None, " ".join(user.roles))
    # Another request of the same session may have made the claim.
    return _is_used(request, claim)


def _is_used(request: PageRequest, nonce: str) -> bool:
    with request.app.database.read() as connection:
        return is_used(connection, nonce)


def require_role(user: User, roles: Collection[Audience], path: str) -> None:
    if ANYONE in roles:
        return
    if not user.name:
        raise HttpError(401, "Sign in to see this page.")
    if not any(map(user.may, roles)):
        raise HttpError(403, "Your role does not allow this.")
    # A route with an {id} checks the patient itself, by `patient_in_path` or `alert_in_path`.
    if user.patient and "{id}" not in path:
        raise HttpError(403, "You opened Footwatch for one patient, and can see only them.")


def require_nonce(request: PageRequest) -> None:
    """Refuses a form that another site made the browser send."""
    sent = str(request.form.data.get("nonce"))
    if not hmac.compare_digest(sent.encode(), request.user.nonce.encode()):
        raise HttpError(403, "This form is out of date. Reload the page and try again.")


def patient_in_path(request: PageRequest) -> str:
    """The key of the patient whom the path's {id} names, if this user may see them."""
    reference = reference_of(request.http.path_params["id"])
    with request.app.database.read() as connection:
        found = find_patients(connection, reference, request.query("source") or None)
    if len(found) > 1:
        raise HttpError(409, "Several sources use this id. Find the patient by name instead.")
    return _require_visible(request.user, found[0] if found else None)


def alert_in_path(request: PageRequest) -> Alert:
    """The alert that the path's {id} names, if this user may see its patient."""
    with request.app.database.read() as connection:
        alert = load_alert(connection, request.http.path_params["id"])
    _require_visible(request.user, alert.patient if alert else None)
    assert alert is not None
    return alert


def patients_wound(request: PageRequest, patient: str, wound_id: str) -> WoundCourse:
    """The wound that a form names, if it is this patient's."""
    with request.app.database.read() as connection:
        assessment = current_assessments(connection, patient).get("healing")
    if assessment and (wound := find_wound(assessment.healing.wounds, wound_id)):
        return wound
    raise HttpError(400, "That wound is not on this patient's chart.")


def _require_visible(user: User, patient: str | None) -> str:
    # This comes first, so that a user who is held to one patient cannot learn who else exists.
    if user.patient not in (None, patient):
        raise HttpError(403, "You opened Footwatch for another patient.")
    if patient is None:
        raise HttpError(404, "Footwatch follows no such patient, or has no such alert.")
    return patient
