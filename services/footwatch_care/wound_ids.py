"""A wound's id changes when earlier evidence arrives or it is joined, so old ids must find it."""

from collections.abc import Collection, Sequence

from footwatch.v1.healing_pb2 import WoundCourse


def all_evidence(wound: WoundCourse) -> list[str]:
    visits = (resource for visit in wound.visits for resource in visit.resources)
    return list(dict.fromkeys([wound.id, *(code.key for code in wound.codes), *visits]))


def find_wound(wounds: Sequence[WoundCourse], key: str) -> WoundCourse | None:
    """By its id, or by one that it had before earlier evidence arrived or it was joined."""
    exact = (wound for wound in wounds if wound.id == key)
    return next(exact, None) or next((w for w in wounds if key in all_evidence(w)), None)


def plan_ids(wounds: Sequence[WoundCourse], planned: Collection[str]) -> dict[str, str]:
    """By each wound's id, the one that its checklist goes by. `planned` have a checklist."""
    # A recurrence may share a diagnosis with the wound before it, but not that wound's goal.
    former = set(planned).difference(wound.id for wound in wounds)
    return {
        wound.id: wound.id
        if wound.id in planned
        else next((key for key in all_evidence(wound) if key in former), wound.id)
        for wound in wounds
    }
