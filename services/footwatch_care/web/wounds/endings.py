"""A wound has healed, was amputated, or never was an ulcer."""

from collections.abc import Iterator, Sequence
from functools import partial

from footwatch.chart.facts import TOES, DecisionKind
from footwatch.chart.places import STUMP
from footwatch.report import Json
from footwatch.terminology.catalogue import OWN_SYSTEM
from footwatch.v1.healing_pb2 import LostPart
from footwatch_care.web import foot_map, wording
from footwatch_care.web.entries import (
    Choice,
    Choices,
    Date,
    Draft,
    Field,
    Kind,
    Problem,
    Query,
    Text,
)
from footwatch_care.web.wounds.subject import (
    about_wound,
    as_first_named,
    check_on_chart,
    check_open,
    check_unchanged,
    decision,
    earlier_resource,
    foot_field,
    seen_field,
    some_evidence,
    subject_of,
)

AMPUTATED = "wound-amputated"
# By level: its name, the level of the part that is lost, and the regions that go.
_LEVELS = {
    "toe": ("Toe", "toes", ()),
    "ray": ("Toe with its metatarsal (ray)", "toes", ()),
    "transmetatarsal": ("Transmetatarsal", "forefoot", ("toes", "forefoot")),
    "midfoot": ("Through the midfoot", "midfoot", ("toes", "forefoot", "midfoot")),
    "ankle": ("Through the ankle", "foot", ("toes", "forefoot", "midfoot", "heel")),
    "below_knee": ("Below the knee", "leg", ("leg",)),
    "above_knee": ("Through or above the knee", "leg", ("leg",)),
}
_RAYS = ("first", "second", "third", "fourth", "fifth")


def _ending(kind: DecisionKind, draft: Draft) -> Iterator[Json]:
    """It names every code that the clinician saw, so that the chart can tell a later one."""
    wound, time = subject_of(draft), draft.moment(draft.values.get("date"))
    if wound is None:
        yield as_first_named(draft, decision(draft, kind, "", time=time))
        return
    latest = [resource for visit in wound.visits[-2:] for resource in visit.resources]
    evidence = [*some_evidence(wound), *(code.key for code in wound.codes), *latest]
    named = list(dict.fromkeys(evidence))
    made = decision(draft, kind, wound.site, wound=named, began=wound.began, time=time)
    yield as_first_named(draft, made)


def _check_date(draft: Draft) -> Iterator[Problem]:
    yield from check_open(draft)
    yield from check_unchanged(draft)
    if wound := subject_of(draft):
        day = str(draft.values["date"])
        measured = [visit.date for visit in wound.visits if visit.length_cm or visit.area_cm2]
        examined = {visit.date for visit in wound.visits if not visit.photo_only}
        if day < wound.began:
            yield Problem("date", f"The wound began later, on {wording.day(wound.began)}.")
        elif day < (last := max(examined.intersection(measured), default="")):
            yield Problem("date", f"It was still open when measured on {wording.day(last)}.")


def _dated(label: str, draft: Draft) -> Sequence[Field]:
    return Date("date", label, required=True, default="today"), seen_field(draft)


def _amputation_fields(draft: Draft) -> Sequence[Field]:
    wound = subject_of(draft)
    levels = {level: name for level, (name, _, _) in _LEVELS.items()}
    toes = {str(number): name.capitalize() for number, name in enumerate(TOES, 1)}
    part, _, toe = foot_map.part_of(wound.place if wound else "").partition("_")
    return (
        *_dated("Amputated on", draft),
        foot_field(wound.foot if wound else ""),
        Choice("level", "Level", required=True, options=levels),
        Choices("toes", "For a toe or a ray, which", options=toes, default=toe * (part == "toe")),
    )


def lost_part(foot: str, level: str, toes: Sequence[str], date: str = "") -> LostPart:
    part = _LEVELS[level][1]
    return LostPart(foot=foot, level=part, toes=map(int, toes if part == "toes" else ()), date=date)


def removes(lost: LostPart, level: str, side: str, place: str) -> bool:
    part = foot_map.part_of(place)
    part = part.replace("metatarsal", "toe") if level == "ray" else part
    return side == lost.foot and (part == STUMP or foot_map.is_lost([lost], side, part))


def _lost(draft: Draft) -> LostPart:
    values = draft.values
    return lost_part(values["foot"], values["level"], values.get("toes", ()), str(values["date"]))


def _check_amputation(draft: Draft) -> Iterator[Problem]:
    yield from _check_date(draft)
    wound, lost, level = subject_of(draft), _lost(draft), draft.values["level"]
    if wound and wound.foot not in ("", lost.foot):
        yield Problem("foot", f"This wound is on the {wound.foot} foot.")
    elif lost.level == "toes" and not lost.toes:
        yield Problem("toes", "Tick each toe that was removed.")
    elif (
        wound and wound.place and not (wound.stump or removes(lost, level, lost.foot, wound.place))
    ):
        yield Query("level", f"That would not usually remove a wound of the {wound.title}.")


def _amputation(draft: Draft) -> Iterator[Json]:
    yield from _ending("amputated", draft)
    lost, level = _lost(draft), draft.values["level"]
    procedure = draft.resource("Procedure", "amputation")
    # A second record of one operation would count it twice.
    on_record = lost in draft.assessments["healing"].healing.amputations
    if on_record and not earlier_resource(draft, procedure):
        return
    name, _, regions = _LEVELS[level]
    toes = [f"{_RAYS[n - 1]} ray" if level == "ray" else TOES[n - 1] for n in lost.toes]
    codes = ["amputation", *["major_amputation"] * (lost.level == "leg")]
    yield procedure | {
        "status": "completed",
        "code": {
            "coding": [{"system": OWN_SYSTEM, "code": code} for code in codes],
            "text": f"Amputation: {name.lower()}",
        },
        "bodySite": [{"text": f"{lost.foot} {part}"} for part in toes or [" and ".join(regions)]],
        "performedDateTime": draft.moment(draft.values["date"]),
    }


KINDS = (
    Kind(
        name="wound-healed",
        title="Wound healed",
        fields=partial(_dated, "Healed on"),
        resources=partial(_ending, "healed"),
        check=_check_date,
        about=about_wound,
    ),
    Kind(
        name=AMPUTATED,
        title="Amputation",
        fields=_amputation_fields,
        resources=_amputation,
        check=_check_amputation,
        rechecked=True,
        about=about_wound,
    ),
    Kind(
        name="never-an-ulcer",
        title="Never an ulcer",
        fields=lambda draft: (
            Text("note", "What it was", required=True, hint="Such as a callus, or a coding error"),
            seen_field(draft),
        ),
        resources=partial(_ending, "never_an_ulcer"),
        check=lambda draft: (*check_on_chart(draft), *check_unchanged(draft)),
        about=about_wound,
    ),
)
