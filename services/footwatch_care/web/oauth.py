"""The OAuth authorisation code flow, with an OpenID Connect provider or an EHR's SMART server."""

import json
import secrets
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.httpx_client import OAuth2Client
from joserfc import jws
from joserfc.errors import JoseError

from footwatch.keys import join_key
from footwatch.site import secret_in
from footwatch_care.api.tokens import BadToken
from footwatch_care.app_state import AppState
from footwatch_care.delivery.channels import TIMEOUT_SECONDS
from footwatch_care.settings import EhrLaunch, SignIn
from footwatch_care.web.errors import HttpError
from footwatch_care.web.sessions import User


class Challenge(NamedTuple):
    """The random values that tie the end of one sign-in to its beginning."""

    state: str
    nonce: str
    code_verifier: str


class IdentityProvider:
    """Both methods raise ConnectionError if the provider's discovery document cannot be read."""

    def __init__(self, app: AppState, settings: SignIn | EhrLaunch) -> None:
        self._app, self._settings = app, settings
        self._secret = settings.secret_env and secret_in(settings.secret_env)
        if isinstance(settings, SignIn):
            base, document = settings.issuer, "openid-configuration"
            scope = " ".join(dict.fromkeys(["openid", "profile", "email", *settings.scopes]))
        else:
            base, document = settings.fhir_url, "smart-configuration"
            scope = "openid fhirUser launch"
        self._discovery_url = f"{str(base).rstrip('/')}/.well-known/{document}"
        self._scope = scope

    def begin(self, **parameters: str) -> tuple[str, Challenge]:
        """The URL to send the browser to, and the challenge that `finish` will need."""
        endpoint = self._app.verifier.fetch(self._discovery_url)["authorization_endpoint"]
        code_verifier, nonce = secrets.token_urlsafe(48), secrets.token_urlsafe(16)
        with self._client() as client:
            url, state = client.create_authorization_url(
                endpoint, code_verifier=code_verifier, nonce=nonce, **parameters
            )
        return url, Challenge(state, nonce, code_verifier)

    def finish(self, code: str, challenge: Challenge) -> User:
        """Exchanges the code for an ID token, and gives the user whom that token proves."""
        discovery = self._app.verifier.fetch(self._discovery_url)
        try:
            with self._client() as client:
                token = client.fetch_token(
                    discovery["token_endpoint"],
                    grant_type="authorization_code",
                    code=code,
                    code_verifier=challenge.code_verifier,
                )
            if isinstance(self._settings, EhrLaunch) and "issuer" not in discovery:
                discovery = self._issuer_of(token["id_token"], discovery["token_endpoint"])
            claims = self._app.verifier.claims(
                token["id_token"],
                discovery["jwks_uri"],
                discovery["issuer"],
                self._settings.client_id,
            )
            if isinstance(self._settings, SignIn):
                if self._settings.groups_claim not in claims and "userinfo_endpoint" in discovery:
                    claims = self._user_info(discovery["userinfo_endpoint"], token, claims) | claims
                return _group_member(self._settings, claims, challenge.nonce)
            return _ehr_user(self._settings, claims, challenge.nonce, token["patient"])
        except (AuthlibBaseError, httpx2.HTTPError, BadToken, KeyError, ValueError) as error:
            raise HttpError(401, "Footwatch could not verify who you are.") from error

    def _issuer_of(self, id_token: str, token_endpoint: str) -> Any:
        """Oracle Health names its issuer only in the ID token. It must be on the same host."""
        try:
            issuer = str(json.loads(jws.extract_compact(id_token.encode()).payload)["iss"])
        except (JoseError, TypeError, AttributeError) as error:
            raise BadToken("iss") from error
        if urlsplit(issuer)[:2] != urlsplit(token_endpoint)[:2]:
            raise BadToken("iss")
        return self._app.verifier.fetch(f"{issuer.rstrip('/')}/.well-known/openid-configuration")

    def _user_info(self, url: str, token: dict[str, Any], claims: dict[str, Any]) -> dict[str, Any]:
        """The standard lets a provider give a person's claims here, and not in the ID token."""
        bearer = {"Authorization": f"Bearer {token['access_token']}"}
        answer = httpx2.get(url, headers=bearer, timeout=TIMEOUT_SECONDS).raise_for_status()
        info: dict[str, Any] = answer.json()
        if info["sub"] != claims["sub"]:
            raise BadToken("sub")
        return {name: value for name, value in info.items() if name != "nonce"}

    def _client(self) -> OAuth2Client:
        return OAuth2Client(
            self._settings.client_id,
            self._secret,
            scope=self._scope,
            redirect_uri=f"{self._app.settings.url}/sign-in/callback",
            code_challenge_method="S256",
            timeout=TIMEOUT_SECONDS,
        )


def identity_providers(app: AppState) -> list[IdentityProvider]:
    """The EHRs under `launch`, in order, and then the OpenID Connect provider if there is one."""
    configured: list[SignIn | EhrLaunch | None] = [*app.care.launch, app.care.sign_in]
    return [IdentityProvider(app, settings) for settings in configured if settings]


def _group_member(provider: SignIn, claims: dict[str, Any], nonce: str) -> User:
    if claims.get("nonce") != nonce:
        raise BadToken("nonce")
    if provider.groups_claim not in claims:
        raise HttpError(
            403,
            f"You are in no group: the sign-in provider sent no '{provider.groups_claim}' claim. "
            "If you should be, ask whoever runs Footwatch to check its scopes and groups_claim.",
        )
    claimed = claims[provider.groups_claim] or []
    groups = {claimed} if isinstance(claimed, str) else set(map(str, claimed))
    roles: list[str] = [role for role, names in provider.roles.items() if groups & set(names)]
    if not roles:
        raise HttpError(403, "You are not in a group that may use Footwatch.")
    name = claims.get("preferred_username") or claims.get("email") or claims["sub"]
    return User(str(name), roles)


def _ehr_user(ehr: EhrLaunch, claims: dict[str, Any], nonce: str, patient_id: str) -> User:
    # An EHR may leave the nonce out, but one that it gives must be ours.
    if claims.get("nonce", nonce) != nonce:
        raise BadToken("nonce")
    name = claims.get("fhirUser") or claims["sub"]
    return User(str(name), [ehr.role], join_key(ehr.source, f"Patient/{patient_id}"))
