"""An entry's resources, as the gateway and the EHR are to have them. No I/O."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from footwatch.report import Json
from footwatch_care.ehr.resources import TAG, in_ehr, resource_name, retracted
from footwatch_care.store.entries import Entry, Version


def entry_resources(standing: Version | None, every: Iterable[Version]) -> dict[str, Json]:
    """By name: those that stand, and a retraction of each other that the entry has ever had."""
    resources = {resource_name(r): retracted(r) for version in every for r in version.resources}
    if standing and standing.action != "withdrawn":
        resources |= {resource_name(resource): resource for resource in standing.resources}
    return resources


def written_entry(entry_id: str, entries: Sequence[Entry], patient: str) -> list[Json]:
    """One entry's resources, and those of the patient's other entries that they refer to.

    A reference to anything else that the EHR cannot have is left out.
    """
    by_entry = {entry.id: entry_resources(entry.latest, entry.versions) for entry in entries}
    entered = {name: resource for each in by_entry.values() for name, resource in each.items()}
    wanted = list(by_entry.get(entry_id, ()))

    def follow(reference: str) -> bool:
        if reference in entered and reference not in wanted:
            wanted.append(reference)
        return reference in entered or in_ehr(reference)

    # The tag keeps the EHR's copy from coming back as a second version.
    ours = {"subject": {"reference": patient}, "meta": {"tag": [TAG]}}
    return [_pruned(entered[name], follow) | ours for name in wanted]


def _pruned(part: Any, keep: Callable[[str], bool]) -> Any:
    """The part without the references that are not to be kept, or None if nothing is left."""
    if isinstance(part, list):
        return [each for item in part if (each := _pruned(item, keep)) is not None] or None
    if not isinstance(part, dict):
        return part
    if isinstance(reference := part.get("reference"), str) and not keep(reference):
        return None
    kept = {key: each for key, item in part.items() if (each := _pruned(item, keep)) is not None}
    # An extension must have a value.
    return None if kept.keys() <= {"url"} and len(kept) < len(part) else kept
