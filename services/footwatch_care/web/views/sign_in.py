"""The ways to sign in: a one-time link, OpenID Connect, and SMART launch from the EHR."""

from dataclasses import asdict, replace

from fastapi import Response

from footwatch.keys import split_key
from footwatch_care.store.nonces import is_used, use_nonce
from footwatch_care.store.patients import find_patients
from footwatch_care.web.access import ANYONE
from footwatch_care.web.errors import HttpError
from footwatch_care.web.oauth import Challenge
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes
from footwatch_care.web.sessions import COOKIE, LINK_SECONDS, SESSION_SECONDS, User
from footwatch_care.web.urls import local_path, patient_url, redirect

# Holds an OAuth flow's state while the browser is away at the identity provider.
_FLOW_COOKIE = "footwatch_flow"
_FLOW_SECONDS = 600
# The provider's own session outlasts a sign-out, and would let the next person at that computer
# in under the same name. While this is set, the provider is told to ask who is there.
_SIGNED_OUT_COOKIE = "footwatch_signed_out"
_SIGNED_OUT_SECONDS = 365 * 86_400

routes = Routes()


@routes.get("/sign-in", ANYONE)
def sign_in(request: PageRequest) -> Response:
    app = request.app
    if app.care.sign_in and not request.query("token"):
        openid_provider = len(app.identity_providers) - 1
        prompt = {"prompt": "login"} if _SIGNED_OUT_COOKIE in request.http.cookies else {}
        return _begin_flow(request, openid_provider, local_path(request.query("then")), **prompt)
    link = app.signer.verify("link", request.query("token"), LINK_SECONDS)
    with app.database.read() as connection:
        if not link or is_used(connection, link["nonce"]):
            raise HttpError(401, "This link has been used, or is more than an hour old.")
    if request.http.method == "HEAD":
        return Response()
    return _with_session(request, User(**link).by_link(), "/")


@routes.get("/launch", ANYONE)
def smart_launch(request: PageRequest) -> Response:
    known = [str(ehr.fhir_url).rstrip("/") for ehr in request.app.care.launch]
    if (server := request.query("iss")).rstrip("/") not in known:
        raise HttpError(403, "This EHR is not named in Footwatch's site file.")
    launch = request.http.query_params.get("launch", "")
    return _begin_flow(request, known.index(server.rstrip("/")), "/", launch=launch, aud=server)


@routes.get("/sign-in/callback", ANYONE)
def oauth_callback(request: PageRequest) -> Response:
    app, cookie = request.app, request.http.cookies.get(_FLOW_COOKIE, "")
    flow = app.signer.verify(_FLOW_COOKIE, cookie, _FLOW_SECONDS)
    code = request.http.query_params.get("code")
    if not flow or not code or request.query("state") != flow["state"]:
        raise HttpError(401, "Signing in was refused, or took too long.")
    challenge = Challenge(flow["state"], flow["nonce"], flow["code_verifier"])
    user = app.identity_providers[flow["provider"]].finish(code, challenge)
    if user.patient is None:
        response = _start_session(request, user, flow["then"])
        response.delete_cookie(_SIGNED_OUT_COOKIE)
        return response
    # The EHR may name a record that has been merged into another.
    source, reference = split_key(user.patient)
    with app.database.read() as connection:
        survivor = next(iter(find_patients(connection, reference, source)), user.patient)
    return _start_session(request, replace(user, patient=survivor), patient_url(user.patient))


@routes.post("/sign-out", ANYONE)
def sign_out(request: PageRequest) -> Response:
    now = request.app.now()
    use_nonce(request.app.database, request.user.nonce, now, now + SESSION_SECONDS)
    response = redirect("/")
    response.delete_cookie(COOKIE)
    response.set_cookie(_SIGNED_OUT_COOKIE, "1", _SIGNED_OUT_SECONDS, httponly=True)
    return response


def _begin_flow(request: PageRequest, provider: int, then: str, **parameters: str) -> Response:
    url, challenge = request.app.identity_providers[provider].begin(**parameters)
    response = redirect(url)
    flow = challenge._asdict() | {"provider": provider, "then": then}
    request.app.signer.set_cookie(response, _FLOW_COOKIE, flow)
    return response


def _start_session(request: PageRequest, user: User, then: str) -> Response:
    request.user = user
    request.audit("sign-in", user.patient, " ".join(user.roles))
    return _with_session(request, user, then)


def _with_session(request: PageRequest, user: User, then: str) -> Response:
    response = redirect(then if user.may("viewer") else "/audit")
    request.app.signer.set_cookie(response, COOKIE, asdict(user))
    response.delete_cookie(_FLOW_COOKIE)
    return response
