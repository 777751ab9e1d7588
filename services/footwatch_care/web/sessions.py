"""Who is signed in: signed cookies, and one-time links."""

import secrets
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from fastapi import Response
from itsdangerous import BadSignature, URLSafeTimedSerializer

from footwatch.runtime.settings import Settings
from footwatch_care.settings import ROLES

COOKIE = "footwatch_session"
SESSION_SECONDS = 12 * 3_600
LINK_SECONDS = 3_600
# How long a browser has to come back with the cookie that a link gave it.
CLAIM_SECONDS = 300


@dataclass(frozen=True)
class User:
    name: str
    roles: list[str]
    # After a SMART launch, the one patient whom they may see.
    patient: str | None = None
    # Names the session, and guards its forms against other sites.
    nonce: str = field(default_factory=lambda: secrets.token_urlsafe(16))

    @property
    def link(self) -> str:
        """The nonce of the sign-in link that began this session, if one did."""
        return self.nonce.rpartition(".")[0]

    def by_link(self) -> "User":
        """A new session for the user whom a link names."""
        return replace(self, nonce=f"{self.nonce}.{secrets.token_urlsafe(16)}")

    def may(self, role: str) -> bool:
        return role in self.roles or (role == "viewer" and "clinician" in self.roles)


class Signer:
    """A value signed for one purpose is worthless for another."""

    def __init__(self, settings: Settings) -> None:
        self._serializer = URLSafeTimedSerializer(settings.secret("session_secret"))
        self._secure = settings.url.startswith("https:")

    def sign(self, purpose: str, value: Any) -> str:
        return self._serializer.dumps(value, salt=purpose)

    def verify(self, purpose: str, signed: str, max_age: int) -> Any:
        """The value that was signed, or None if it is forged or too old."""
        try:
            return self._serializer.loads(signed, max_age, salt=purpose)
        except BadSignature:
            return None

    def set_cookie(self, response: Response, name: str, value: Any) -> None:
        response.set_cookie(name, self.sign(name, value), httponly=True, secure=self._secure)


def sign_in_link(
    settings: Settings, name: str = "administrator", roles: Iterable[str] = ROLES
) -> str:
    token = Signer(settings).sign("link", asdict(User(name, list(roles))))
    return f"{settings.url}/sign-in?token={token}"
