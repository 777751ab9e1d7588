"""The ways in: a one-time link, OpenID Connect, and SMART launch from the EHR."""

import secrets
from dataclasses import asdict
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.httpx_client import OAuth2Client
from fastapi import Response

from footwatch.keys import join_key, key_reference
from footwatch.site import secret_in
from footwatch_care.api.tokens import BadToken, Verifier
from footwatch_care.delivery.channels import TIMEOUT_SECONDS
from footwatch_care.settings import EhrLaunch, SignIn
from footwatch_care.store.nonces import use_nonce
from footwatch_care.store.patients import find_patients
from footwatch_care.web.pages import (
    ANYONE,
    Pages,
    Problem,
    Visit,
    local_path,
    patient_url,
    redirect,
)
from footwatch_care.web.sessions import COOKIE, LINK_SECONDS, SESSION_SECONDS, User

_FLOW = "footwatch_flow"
_FLOW_SECONDS = 600


def add_sign_in(pages: Pages, verifier: Verifier) -> None:
    care, signer = pages.care, pages.signer
    providers: list[SignIn | EhrLaunch] = [*care.launch, *filter(None, [care.sign_in])]
    client_secrets = [p.secret_env and secret_in(p.secret_env) for p in providers]

    def spend(user: User, seconds: float) -> bool:
        now = pages.manager.clock()
        return use_nonce(pages.database, user.nonce, now, now + seconds)

    def enter(visit: Visit, user: User, then: str) -> Response:
        visit.user = user
        pages.audit(visit, "sign-in", user.patient, " ".join(user.roles))
        response = redirect(then if user.may("viewer") else "/audit")
        signer.set_cookie(response, COOKIE, asdict(user))
        response.delete_cookie(_FLOW)
        return response

    def client_of(number: int) -> tuple[OAuth2Client, dict[str, Any]]:
        provider = providers[number]
        if isinstance(provider, SignIn):
            base, document, scope = provider.issuer, "openid-configuration", "openid profile email"
        else:
            base, document, scope = (
                provider.fhir_url,
                "smart-configuration",
                "openid fhirUser launch",
            )
        found = verifier.fetch(f"{str(base).rstrip('/')}/.well-known/{document}")
        client = OAuth2Client(
            provider.client_id,
            client_secrets[number],
            scope=scope,
            redirect_uri=f"{pages.context.settings.url}/sign-in/callback",
            code_challenge_method="S256",
            timeout=TIMEOUT_SECONDS,
        )
        return client, found

    def begin(number: int, then: str, **extra: str) -> Response:
        client, found = client_of(number)
        flow = {"code_verifier": secrets.token_urlsafe(48), "nonce": secrets.token_urlsafe(16)}
        with client:
            url, state = client.create_authorization_url(
                found["authorization_endpoint"], **flow, **extra
            )
        response = redirect(url)
        signer.set_cookie(
            response, _FLOW, flow | {"state": state, "provider": number, "then": then}
        )
        return response

    @pages.route("GET", "/sign-in", ANYONE)
    def sign_in(visit: Visit) -> Response:
        if care.sign_in and not visit.query("token"):
            return begin(len(providers) - 1, local_path(visit.query("then")))
        link = signer.open("link", visit.query("token"), LINK_SECONDS)
        if not link or not spend(invited := User(**link), LINK_SECONDS):
            raise Problem(401, "This link has been used, or is more than an hour old.")
        return enter(visit, User(invited.name, invited.roles), "/")

    @pages.route("GET", "/launch", ANYONE)
    def launch(visit: Visit) -> Response:
        known = [str(ehr.fhir_url).rstrip("/") for ehr in care.launch]
        if (server := visit.query("iss")).rstrip("/") not in known:
            raise Problem(403, "This EHR is not named in Footwatch's site file.")
        handle = visit.request.query_params.get("launch", "")
        return begin(known.index(server.rstrip("/")), "/", launch=handle, aud=server)

    @pages.route("GET", "/sign-in/callback", ANYONE)
    def callback(visit: Visit) -> Response:
        flow = signer.open(_FLOW, visit.request.cookies.get(_FLOW, ""), _FLOW_SECONDS)
        code = visit.request.query_params.get("code")
        if not flow or not code or visit.query("state") != flow["state"]:
            raise Problem(401, "Signing in was refused, or took too long.")
        provider = providers[flow["provider"]]
        client, found = client_of(flow["provider"])
        try:
            with client:
                token = client.fetch_token(
                    found["token_endpoint"],
                    grant_type="authorization_code",
                    code=code,
                    code_verifier=flow["code_verifier"],
                )
            issuer = found["issuer"]
            claims = verifier.claims(
                token["id_token"], found["jwks_uri"], issuer, provider.client_id
            )
            if (
                claims.get("nonce", None if isinstance(provider, SignIn) else flow["nonce"])
                != flow["nonce"]
            ):
                raise BadToken("nonce")
            if isinstance(provider, SignIn):
                return enter(visit, _member(provider, claims), flow["then"])
            patient = join_key(provider.source, f"Patient/{token['patient']}")
            user = User(str(claims.get("fhirUser") or claims["sub"]), [provider.role], patient)
        except (AuthlibBaseError, httpx2.HTTPError, BadToken, KeyError, ValueError) as error:
            raise Problem(401, "Footwatch could not verify who you are.") from error
        with pages.database.read() as connection:
            merged = find_patients(connection, key_reference(patient), provider.source)
        user = User(user.name, user.roles, next(iter(merged), patient))
        return enter(visit, user, patient_url(patient))

    @pages.route("POST", "/sign-out", ANYONE)
    def sign_out(visit: Visit) -> Response:
        spend(visit.user, SESSION_SECONDS)
        response = redirect("/")
        response.delete_cookie(COOKIE)
        return response


def _member(provider: SignIn, claims: dict[str, Any]) -> User:
    groups = claims.get(provider.groups_claim) or []
    held = {groups} if isinstance(groups, str) else set(map(str, groups))
    roles: list[str] = [role for role, names in provider.roles.items() if held.intersection(names)]
    if not roles:
        raise Problem(403, "You are not in a group that may use Footwatch.")
    return User(
        str(claims.get("preferred_username") or claims.get("email") or claims["sub"]), roles
    )
