"""JSON Web Tokens signed by an identity provider or an EHR."""

import time
from typing import Any

import httpx2
from joserfc import jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet

_ALGORITHMS = ["RS256", "RS384", "ES256", "ES384"]
_KEYS_LAST_SECONDS = 3_600
_REFETCH_SECONDS = 30
LEEWAY_SECONDS = 60


class BadToken(Exception):
    pass


class TokenVerifier:
    """Keys come only from addresses in the site file or from the issuer, never from the token."""

    def __init__(self, client: httpx2.Client) -> None:
        self._client = client
        self._keys: dict[str, tuple[float, KeySet]] = {}

    def claims(self, token: str, jwks_url: str, issuer: str, audience: str) -> dict[str, Any]:
        try:
            try:
                decoded = jwt.decode(
                    token, self._key_set(jwks_url, _KEYS_LAST_SECONDS), _ALGORITHMS
                )
            except InvalidKeyIdError:
                decoded = jwt.decode(token, self._key_set(jwks_url, _REFETCH_SECONDS), _ALGORITHMS)
            jwt.JWTClaimsRegistry(
                leeway=LEEWAY_SECONDS,
                iss={"essential": True, "value": issuer},
                aud={"essential": True, "value": audience},
                exp={"essential": True},
            ).validate(decoded.claims)
        except (JoseError, ValueError) as error:
            raise BadToken(type(error).__name__) from error
        return decoded.claims

    def fetch(self, url: str) -> Any:
        try:
            return self._client.get(url).raise_for_status().json()
        except (httpx2.HTTPError, ValueError) as error:
            raise ConnectionError("the token's issuer cannot be reached") from error

    def _key_set(self, url: str, max_age: float) -> KeySet:
        if url not in self._keys or time.monotonic() - self._keys[url][0] > max_age:
            self._keys[url] = (time.monotonic(), KeySet.import_key_set(self.fetch(url)))
        return self._keys[url][1]
