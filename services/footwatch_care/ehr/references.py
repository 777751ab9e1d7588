"""The references in a resource that we write. No I/O."""

from collections.abc import Callable
from typing import Any

from footwatch.report import Json


def with_references(part: Any, instead: Callable[[str], Json | None]) -> Any:
    """The part with each reference replaced, or else left out. None if nothing is left."""
    if isinstance(part, list):
        items = (with_references(item, instead) for item in part)
        return [item for item in items if item is not None] or None
    if not isinstance(part, dict):
        return part
    if isinstance(reference := part.get("reference"), str):
        other = instead(reference)
        return other and {key: item for key, item in part.items() if key != "reference"} | other
    fields = ((key, with_references(item, instead)) for key, item in part.items())
    kept = {key: item for key, item in fields if item is not None}
    # An extension must have a value.
    return None if kept.keys() <= {"url"} and len(kept) < len(part) else kept


def references_in(resource: Json) -> set[str]:
    found: set[str] = set()
    with_references(resource, found.add)
    return found
