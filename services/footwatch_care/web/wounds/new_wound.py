"""A wound that a clinician puts on the foot map, with its first visit if they wish."""

from collections.abc import Iterator, Sequence

from footwatch.chart.photos import outline_key
from footwatch.chart.places import PLACES, STUMP
from footwatch.fhir.extensions import FIRST_PRESENTED_EXTENSION
from footwatch.report import Json
from footwatch.v1.wound_pb2 import PhotoReading
from footwatch_care.photo_figures import outlines_of
from footwatch_care.web import foot_map, wording
from footwatch_care.web.entries import (
    SIDES,
    Buttons,
    Choice,
    Date,
    Draft,
    Field,
    Kind,
    Problem,
    Query,
    own_concept,
)
from footwatch_care.web.wounds.moving import check_move
from footwatch_care.web.wounds.subject import decision, is_open, with_earlier, wounds_of
from footwatch_care.web.wounds.visits import FINDINGS, check_findings, visit_resources
from footwatch_care.wound_ids import all_evidence

PLACE_OPTIONS = {
    f"{side} {place}": f"{side} {name}".capitalize()
    for side in SIDES
    for place, name in PLACES.items()
}
_TEAM = {
    "treating": "They are already treating it, so raise no new-ulcer alert",
    "refer": "They have not seen it, so alert them",
}
_ULCER = {"system": "http://snomed.info/sct", "code": "371087003", "display": "Diabetic foot ulcer"}
_ACTIVE = {"system": "http://terminology.hl7.org/CodeSystem/condition-clinical", "code": "active"}
_FIELDS = (
    Choice("place", "Where", required=True, options=PLACE_OPTIONS),
    Date("onset", "Began on", required=True, hint="The patient's best guess"),
    Date("presented", "First shown to any professional"),
    Buttons(
        "team",
        "Foot team",
        required=True,
        options=_TEAM,
        hint="Infection, poor blood flow or exposed bone raises its own alert either way.",
    ),
    Date("date", "Seen on", required=True, default="today", likely_days=60),
    *FINDINGS,
)


def _loose_outlines(draft: Draft) -> dict[str, tuple[int, PhotoReading]]:
    return {
        outline_key(photo.resource, outline.number): (outline.number, photo)
        for photo in reversed(draft.assessments["wound"].photos.photos)
        for outline in outlines_of("", photo)
    }


def _fields(draft: Draft) -> Sequence[Field]:
    loose = {
        key: f"Outline {number}, {wording.photo(photo)}"
        for key, (number, photo) in _loose_outlines(draft).items()
    }
    options = with_earlier(draft, "outline", loose)
    return Choice("outline", "Shown in a photo", options=options, blank="In none"), *_FIELDS


def _resources(draft: Draft) -> Iterator[Json]:
    values = draft.values
    side, place = values["place"].split()
    site, key = PLACE_OPTIONS[values["place"]], _key(draft)
    # A stump raises no new-ulcer alert. The alert for an open one is raised by its code.
    referred_stump = place == STUMP and values["team"] == "refer"
    condition = draft.resource("Condition", "wound") | {
        "clinicalStatus": {"coding": [_ACTIVE]},
        "code": own_concept("stump_wound") if referred_stump else {"coding": [_ULCER]},
        "bodySite": [{"text": site}],
        "onsetDateTime": str(values["onset"]),
        "recordedDate": draft.moment(values["date"]),
    }
    if presented := values.get("presented"):
        condition["extension"] = [{"url": FIRST_PRESENTED_EXTENSION, "valueDate": str(presented)}]
    yield condition
    others = [
        evidence
        for wound in wounds_of(draft)
        if wound.foot in (side, "") and key not in all_evidence(wound)
        for evidence in all_evidence(wound)
    ]
    yield decision(draft, "added", site, wound=[key], others=others, place=place)
    if values["team"] == "treating":
        yield decision(draft, "attended", site, "attended", wound=[key])
    if outline := values.get("outline"):
        yield decision(draft, "assigned", site, "outline", wound=[key], others=[outline])
    for visit in visit_resources(draft, site, [key]):
        yield visit | {"focus": [{"reference": key}]}


def _check(draft: Draft) -> Iterator[Problem]:
    values, healing = draft.values, draft.assessments["healing"].healing
    yield from check_findings(draft)
    presented = values.get("presented", values["onset"])
    if presented < values["onset"]:
        yield Problem("presented", "It cannot have been shown before it began.")
    elif presented > values["date"]:
        yield Problem("date", "It cannot have been seen before it began or was first shown.")
    side, place = values["place"].split()
    _, photo = _loose_outlines(draft).get(values.get("outline", ""), (0, None))
    if photo and photo.foot not in ("", side):
        yield Query("outline", f"That photo is on record as of the {photo.foot} foot.")
    if draft.earlier and draft.earlier.latest.typed["place"] == [values["place"]]:
        return
    if draft.earlier:
        yield from check_move(draft, _key(draft), side, place)
    if foot_map.is_lost(healing.amputations, side, place):
        yield Query("place", "That part is on record as amputated.")
    for wound in healing.wounds:
        there = wound.foot in (side, "") and foot_map.may_be_at(wound, place)
        if there and is_open(wound) and _key(draft) not in all_evidence(wound):
            yield Query("place", f"A wound is already open: {wound.title}. This will be a second.")


def _key(draft: Draft) -> str:
    return str(draft.reference("Condition", "wound")["reference"])


KIND = Kind(
    name="wound",
    title="New wound",
    fields=_fields,
    resources=_resources,
    check=_check,
    template="wound_form.html",
)
