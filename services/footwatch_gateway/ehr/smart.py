"""SMART Backend Services: a signed assertion is traded for a short-lived token."""

import time
import uuid
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from joserfc import jwt
from joserfc.jwk import ECKey, RSAKey

from footwatch.errors import ConfigurationError

_ASSERTION_SECONDS = 240


class SmartClient:
    def __init__(self, client_id: str, private_key: Path, key_id: str | None, scope: str) -> None:
        self._client_id, self._scope = client_id, scope
        self._key = _load(private_key)
        algorithm = "RS384" if isinstance(self._key, RSAKey) else "ES384"
        self._header = {"alg": algorithm, "kid": key_id or self._key.thumbprint()}

    def public_keys(self) -> dict[str, object]:
        """The JWK Set that the EHR is given when the client is registered."""
        return {"keys": [{**self._key.as_dict(private=False), **self._header, "use": "sig"}]}

    def token_request(self, token_url: str) -> dict[str, str]:
        claims = {
            "iss": self._client_id,
            "sub": self._client_id,
            "aud": token_url,
            "jti": str(uuid.uuid4()),
            "exp": int(time.time()) + _ASSERTION_SECONDS,
        }
        return {
            "grant_type": "client_credentials",
            "scope": self._scope,
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            "client_assertion": jwt.encode(self._header, claims, self._key, [self._header["alg"]]),
        }


def _load(path: Path) -> RSAKey | ECKey:
    try:
        key = load_pem_private_key(pem := path.read_bytes(), None)
    except (OSError, ValueError, TypeError) as error:
        raise ConfigurationError(f"{path} is not a PEM private key with no password") from error
    if isinstance(key, rsa.RSAPrivateKey):
        return RSAKey.import_key(pem)
    if isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name == "secp384r1":
        return ECKey.import_key(pem)
    raise ConfigurationError(f"{path}: SMART needs an RSA key, or an EC key on P-384")
