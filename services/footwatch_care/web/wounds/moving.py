"""What stands in the way of correcting an added wound's place, and what would not move with it."""

from collections.abc import Iterator, Sequence

from footwatch.v1.healing_pb2 import WoundCourse
from footwatch_care.store.entries import Entry
from footwatch_care.web import foot_map
from footwatch_care.web.entries import Draft, Problem, Query
from footwatch_care.web.wounds.endings import AMPUTATED, lost_part, removes
from footwatch_care.web.wounds.subject import entries_about, wounds_of
from footwatch_care.wound_ids import all_evidence, find_wound


def check_move(draft: Draft, key: str, side: str, place: str) -> Iterator[Problem]:
    """`key` is the wound's Condition."""
    if not (wound := find_wound(wounds_of(draft), key)):
        return
    standing = [entry for entry in draft.entries if not entry.withdrawn]
    for entry in entries_about(standing, wound):
        typed = entry.latest.typed
        if entry.kind == AMPUTATED:
            foot, level = typed["foot"][0], typed["level"][0]
            lost = lost_part(foot, level, typed.get("toes", ()))
            if not removes(lost, level, side, place):
                done = f"This wound ended with an amputation ({foot_map.lost_text(lost)})"
                advice = "Withdraw the amputation, correct the place, and then restore it"
                yield Problem("place", f"{done}, which does not fit that place. {advice}.")
        elif entry.kind == "wound-join" and side != wound.foot:
            joined = f"This wound is joined to another on the {wound.foot} foot."
            yield Problem("place", f"{joined} Withdraw the join first.")
    if left := list(_left_behind(draft, wound, key, standing, side)):
        yield Query("place", f"These will stay where they were charted: {'; '.join(left)}.")


def _left_behind(
    draft: Draft, wound: WoundCourse, key: str, standing: Sequence[Entry], side: str
) -> Iterator[str]:
    entered = {name for entry in standing for name in entry.resource_names}
    following = {name for entry in standing if entry.names(key) for name in entry.resource_names}
    others = set(all_evidence(wound)) - entered
    if any(not name.startswith("Media/") for name in others):
        yield "what the health record says of this wound, which may then be an open wound"
    if wound.status == "amputated" and all(
        entry.kind != AMPUTATED for entry in entries_about(standing, wound)
    ):
        yield "its amputation, so this wound may be open again"
    if side == wound.foot:
        return
    photos = {name for name in all_evidence(wound) if name.startswith("Media/")} - following
    photos.discard(draft.values.get("outline", "").partition("#")[0])
    if photos - {entry.subject for entry in standing if entry.names(key)}:
        yield f"photos that were added for the {wound.foot} foot, and not for this wound"
    for mark in draft.assessments["healing"].healing.marks:
        if mark.foot == wound.foot and mark.resource not in following:
            yield f"the mark “{mark.text}”"
