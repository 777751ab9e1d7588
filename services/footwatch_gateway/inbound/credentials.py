"""What a source proves itself with: a bearer token and, if it has a secret, a signature."""

import hmac
from dataclasses import dataclass

from footwatch.errors import ConfigurationError
from footwatch.runtime.settings import Settings
from footwatch.site import DEFAULT_SOURCE, Site, secret_in

SIGNATURE_HEADER = "X-Signature"


@dataclass(frozen=True, repr=False)
class Credentials:
    token: str | None
    secret: str | None

    def signature(self, body: bytes) -> str:
        """As Medplum signs: HMAC-SHA256 of the bytes sent, in hex. Empty with no secret."""
        return hmac.new(self.secret.encode(), body, "sha256").hexdigest() if self.secret else ""

    def signed(self, body: bytes, signature: str) -> bool:
        offered = signature.strip().lower().encode()
        return not self.secret or hmac.compare_digest(self.signature(body).encode(), offered)

    def bearer(self) -> str:
        if self.token is None:
            raise ConfigurationError("this source needs a token_env in the site file")
        return f"Bearer {self.token}"


def credentials_of(name: str, site: Site, settings: Settings) -> Credentials:
    """A source that only sends by MLLP or Kafka, or is only read from, needs no token."""
    source = site.source(name)
    token = secret_in(source.token_env) if source.token_env else None
    if token is None and name == DEFAULT_SOURCE:
        token = settings.secret("ingest_token")
    if not (token or source.fhir or source.kafka or source.hl7v2.ports):
        raise ConfigurationError(f"source '{name}' has no way in; give it a token_env")
    secret = secret_in(source.signature_secret_env) if source.signature_secret_env else None
    return Credentials(token, secret)


def all_credentials(site: Site, settings: Settings) -> dict[str, Credentials]:
    found = {name: credentials_of(name, site, settings) for name in (DEFAULT_SOURCE, *site.sources)}
    tokens = [source.token for source in found.values() if source.token]
    if len(set(tokens)) < len(tokens):
        raise ConfigurationError("two sources have the same token, and could not be told apart")
    if settings.api_token and settings.api_token.get_secret_value().strip() in tokens:
        raise ConfigurationError("a source's token must differ from FOOTWATCH_API_TOKEN")
    return found
