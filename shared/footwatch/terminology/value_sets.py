"""The codes in a FHIR ValueSet, from its expansion or from the codes that it lists."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from footwatch.errors import ConfigurationError
from footwatch.terminology.code_files import LARGEST_FILE

_EXPAND = "save its expansion with `footwatch expand`"


class Member(msgspec.Struct, omit_defaults=True):
    system: str = ""
    code: str = ""
    display: str = ""
    abstract: bool = False
    contains: list["Member"] = []


class _Rule(msgspec.Struct, rename="camel"):
    system: str = ""
    concept: list[Member] = []
    filter: list[msgspec.Raw] = []
    value_set: list[str] = []


class _Compose(msgspec.Struct):
    include: list[_Rule]
    exclude: list[_Rule] = []


class Expansion(msgspec.Struct):
    total: int | None = None
    contains: list[Member] = []


class ValueSet(msgspec.Struct, rename="camel"):
    resource_type: str
    compose: _Compose | None = None
    expansion: Expansion | None = None

    def __post_init__(self) -> None:
        if self.resource_type != "ValueSet":
            raise ValueError(f"it is a {self.resource_type[:40]}, and not a ValueSet")


def read_value_set(path: Path) -> list[Member]:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise ValueError(f"it is over {LARGEST_FILE >> 20} MB")
        return members(msgspec.json.decode(path.read_text("utf-8-sig"), type=ValueSet))
    except UnicodeDecodeError as error:
        raise ConfigurationError(f"{path} is not UTF-8; save it as UTF-8") from error
    except msgspec.DecodeError as error:
        raise ConfigurationError(f"{path} is not a FHIR ValueSet in JSON: {error}") from error
    except (OSError, ValueError, RecursionError) as error:
        raise ConfigurationError(f"{path}: {error}") from error


def members(value_set: ValueSet) -> list[Member]:
    """Raises ValueError where some of its codes would be missed."""
    if expansion := value_set.expansion:
        every = list(flattened(expansion.contains))
        if len(every) < (expansion.total or 0):
            raise ValueError(f"it holds {len(every)} of its {expansion.total} codes; {_EXPAND}")
        found = [member for member in every if member.code and not member.abstract]
    elif compose := value_set.compose:
        excluded = {(member.system, member.code) for member in _listed(compose.exclude)}
        found = [m for m in _listed(compose.include) if (m.system, m.code) not in excluded]
    else:
        found = []
    if not found:
        raise ValueError("it has no codes")
    if not all(member.system.strip() and member.code.strip() for member in found):
        raise ValueError("one of its entries lacks a system or a code")
    return found


def flattened(tree: list[Member]) -> Iterator[Member]:
    for member in tree:
        yield member
        yield from flattened(member.contains)


def _listed(rules: list[_Rule]) -> Iterator[Member]:
    for rule in rules:
        if rule.filter or rule.value_set or not rule.concept:
            raise ValueError(f"it picks codes by a rule, which needs a server; {_EXPAND}")
        yield from (Member(rule.system, each.code, each.display) for each in rule.concept)
