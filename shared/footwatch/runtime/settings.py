"""Settings that differ between installations, from FOOTWATCH_* environment variables."""

import base64
import secrets
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from footwatch.atomic_files import write_atomically
from footwatch.errors import ConfigurationError
from footwatch.site import describe

SecretName = Literal[
    "ingest_token",
    "api_token",
    "action_token",
    "metrics_token",
    "grpc_token",
    "webhook_secret",
    "session_secret",
]
# Standard Webhooks writes a secret as this, and then its key in base64.
WEBHOOK_PREFIX = "whsec_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FOOTWATCH_", env_ignore_empty=True, env_nested_delimiter="__"
    )

    data: Path = Path("footwatch-data")
    site: Path | None = None
    host: str = "127.0.0.1"
    port: int = Field(default=8080, ge=0, le=65_535)
    public_url: str | None = None
    grpc_port: int = Field(default=0, ge=0, le=65_530)
    health_port: int | None = Field(default=None, ge=1, le=65_535)
    peers: dict[str, str] = {}
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    tls: Path | None = None
    https: bool = False
    otlp_url: str | None = Field(default=None, pattern=r"^https?://")
    trace_share: float = Field(default=1, ge=0, le=1)

    kafka: str | None = None
    kafka_prefix: str = ""
    kafka_partitions: int = Field(default=6, ge=1)
    kafka_replication: int | None = Field(default=None, ge=1)
    kafka_retention_days: int = Field(default=7, ge=1)
    kafka_tls: bool = False
    kafka_ca: Path | None = None
    kafka_certificate: Path | None = None
    kafka_key: Path | None = None
    kafka_sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    kafka_user: str | None = None
    kafka_password: SecretStr | None = None
    database_url: SecretStr | None = None
    blobs: str | None = None
    webhook_url: str | None = None

    ingest_token: SecretStr | None = None
    api_token: SecretStr | None = None
    action_token: SecretStr | None = None
    metrics_token: SecretStr | None = None
    grpc_token: SecretStr | None = None
    webhook_secret: SecretStr | None = None
    session_secret: SecretStr | None = None

    @model_validator(mode="after")
    def _keep_roles_apart(self) -> Self:
        if self.ingest_token and self.ingest_token == self.api_token:
            raise ValueError("FOOTWATCH_INGEST_TOKEN and FOOTWATCH_API_TOKEN must differ")
        others = (self.ingest_token, self.api_token, self.metrics_token)
        if self.action_token and self.action_token in others:
            raise ValueError("FOOTWATCH_ACTION_TOKEN must differ from the other tokens")
        url = self.database_url
        if url and not url.get_secret_value().startswith(("postgresql", "postgres://")):
            raise ValueError("FOOTWATCH_DATABASE_URL must start with postgresql://")
        return self

    @model_validator(mode="after")
    def _protect_what_was_asked(self) -> Self:
        if self.https and not self.tls:
            raise ValueError("FOOTWATCH_HTTPS needs FOOTWATCH_TLS, the certificate's folder")
        sasl = (self.kafka_sasl, self.kafka_user, self.kafka_password)
        if any(sasl) and not all(sasl):
            raise ValueError("give FOOTWATCH_KAFKA_SASL, _USER and _PASSWORD together")
        if bool(self.kafka_certificate) != bool(self.kafka_key):
            raise ValueError("give FOOTWATCH_KAFKA_CERTIFICATE and _KEY together")
        if (self.kafka_sasl or self.kafka_ca or self.kafka_certificate) and not self.kafka_tls:
            raise ValueError("a Kafka password or certificate needs FOOTWATCH_KAFKA_TLS=true")
        return self

    @property
    def url(self) -> str:
        """Where people and the EHR reach this installation."""
        scheme = "https" if self.https else "http"
        return (self.public_url or f"{scheme}://127.0.0.1:{self.port}").rstrip("/")

    def installed(self) -> Self:
        """For commands that work on an installation, and must not start an empty one."""
        if not self.database_url and not (self.data / "db").is_dir():
            raise ConfigurationError(f"{self.data} is not a Footwatch data folder; give --data")
        return self

    def folder(self, name: str) -> Path:
        """A folder in the data folder, which only its owner can enter."""
        self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.data / name).mkdir(mode=0o700, exist_ok=True)
        return self.data / name

    def secret(self, name: SecretName) -> str:
        """The one that is set, or else one generated once and kept in the data folder."""
        given: SecretStr | None = getattr(self, name)
        if given:
            return given.get_secret_value().strip()
        path = self.folder("secrets") / name
        if not path.exists():
            # Processes that start together all get the first one's secret.
            write_atomically(path, f"{new_secret(name)}\n".encode(), overwrite=False, mode=0o600)
        if not (kept := path.read_text().strip()):
            raise ConfigurationError(f"{path} is empty; delete it to get a new secret")
        return kept


def new_secret(name: SecretName) -> str:
    if name == "webhook_secret":
        return WEBHOOK_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    return secrets.token_urlsafe(32)


def load_settings(**options: Any) -> Settings:
    """Options that are not None outrank the environment."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise ConfigurationError(f"settings: {describe(error)}") from error
    except SettingsError as error:
        raise ConfigurationError(f"settings: {error}") from error
