"""The site file: what is particular to one hospital."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from zoneinfo import ZoneInfo

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

DEFAULT_SOURCE = "ehr"
SourceName = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,62}$")]


class ConfigurationError(Exception):
    """A setting is wrong. The message says which, and is safe to print."""


class Section(BaseModel):
    """A part of the site file. A misspelt key is an error, never a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


SectionT = TypeVar("SectionT", bound=Section)


class Source(Section):
    """A system that sends events."""

    token_env: str | None = None
    attachment_hosts: list[str] = []


class LocalCode(Section):
    """One of the site's own codes, and the measure, concept or answer that it means."""

    system: str = ""
    code: str
    means: str
    side: Literal["left", "right"] | None = None
    unit: str | None = None


class Site(Section):
    timezone: ZoneInfo = ZoneInfo("UTC")
    sources: dict[SourceName, Source] = {}
    code_systems: dict[str, str] = {}
    codes: list[LocalCode] = []
    measures: dict[str, dict[str, Any]] = {}
    wound_current_days: int = Field(default=90, ge=1)
    # Each service checks its own part, with `section`.
    risk: dict[str, Any] = {}
    survival: dict[str, Any] = {}
    healing: dict[str, Any] = {}
    wound: dict[str, Any] = {}
    care: dict[str, Any] = {}

    def section(self, name: str, shape: type[SectionT]) -> SectionT:
        return _checked(shape, getattr(self, name), f"site file, under '{name}'")


def load_site(path: Path | None) -> Site:
    if path is None:
        return Site()
    try:
        # BaseLoader keeps every value as text, so that 0042 and NO stay codes.
        document = yaml.load(path.read_bytes(), yaml.BaseLoader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise ConfigurationError(f"{path}: {error}") from error
    if isinstance(document, dict):
        document = {key: value for key, value in document.items() if value != ""}
    return _checked(Site, document, str(path))


def describe(error: ValidationError) -> str:
    """What is wrong and where, without the values, which may be secrets."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
        for problem in error.errors()
    )


def _checked(shape: type[SectionT], document: object, where: str) -> SectionT:
    try:
        return shape.model_validate(document)
    except ValidationError as error:
        raise ConfigurationError(f"{where}: {describe(error)}") from error
