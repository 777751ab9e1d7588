"""Settings that differ between installations, from FOOTWATCH_* environment variables."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from footwatch.site import ConfigurationError, describe

SecretName = Literal[
    "ingest_token", "api_token", "metrics_token", "grpc_token", "webhook_secret", "session_secret"
]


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
    peers: dict[str, str] = {}
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    kafka: str | None = None
    kafka_prefix: str = ""
    kafka_partitions: int = Field(default=6, ge=1)
    database_url: SecretStr | None = None
    blobs: str | None = None
    webhook_url: str | None = None

    ingest_token: SecretStr | None = None
    api_token: SecretStr | None = None
    metrics_token: SecretStr | None = None
    grpc_token: SecretStr | None = None
    webhook_secret: SecretStr | None = None
    session_secret: SecretStr | None = None

    @model_validator(mode="after")
    def _keep_roles_apart(self) -> Self:
        if self.ingest_token and self.ingest_token == self.api_token:
            raise ValueError("FOOTWATCH_INGEST_TOKEN and FOOTWATCH_API_TOKEN must differ")
        url = self.database_url
        if url and not url.get_secret_value().startswith(("postgresql", "postgres://")):
            raise ValueError("FOOTWATCH_DATABASE_URL must start with postgresql://")
        return self

    @property
    def url(self) -> str:
        """Where people and the EHR reach this installation."""
        return (self.public_url or f"http://127.0.0.1:{self.port}").rstrip("/")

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
            # Linked into place whole, so that processes starting together agree on it.
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
                print(secrets.token_urlsafe(32), file=draft, flush=True)
                os.fsync(draft.fileno())
                with suppress(FileExistsError):
                    path.hardlink_to(draft.name)
        if not (kept := path.read_text().strip()):
            raise ConfigurationError(f"{path} is empty; delete it to get a new secret")
        return kept


def load_settings(**options: Any) -> Settings:
    """Options that are not None outrank the environment."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise ConfigurationError(f"settings: {describe(error)}") from error
    except SettingsError as error:
        raise ConfigurationError(f"settings: {error}") from error
