"""An entry's resources, as the gateway and the EHR are to have them. No I/O."""

from collections.abc import Iterable, Mapping, Sequence

from footwatch.report import Json
from footwatch.v1.healing_pb2 import WoundCourse
from footwatch_care.ehr.references import with_references
from footwatch_care.ehr.resources import TAG, in_ehr, resource_name, retracted
from footwatch_care.store.entries import Entry, Version
from footwatch_care.wound_ids import find_wound

_AT_A_WOUND = ("wound-visit", "wound-healed", "wound-amputated")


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

    def follow(reference: str) -> Json | None:
        if reference in entered and reference not in wanted:
            wanted.append(reference)
        return {"reference": reference} if reference in entered or in_ehr(reference) else None

    # The tag keeps the EHR's copy from coming back as a second version.
    ours = {"subject": {"reference": patient}, "meta": {"tag": [TAG]}}
    return [with_references(entered[name], follow) | ours for name in wanted]


def sited(
    resources: Sequence[Json],
    entries: Sequence[Entry],
    wounds: Sequence[WoundCourse],
    written: Mapping[str, Json | None],
) -> list[Json]:
    """Puts each visit or ending where its wound is now, since a wound's site can be corrected.

    If the wound has left the chart, the site stays as it was last written.
    """
    wound_of = {
        resource_name(resource): entry.subject
        for entry in entries
        if entry.kind in _AT_A_WOUND
        for version in entry.versions
        for resource in version.resources
        if resource["resourceType"] == "Observation"
    }

    def site(name: str) -> Json:
        if name not in wound_of:
            return {}
        wound = find_wound(wounds, name) or find_wound(wounds, wound_of[name])
        if wound and wound.site:
            return {"bodySite": {"text": wound.site}}
        return {key: value for key, value in (written.get(name) or {}).items() if key == "bodySite"}

    return [resource | site(resource_name(resource)) for resource in resources]
