"""Geometry for the drawing of the feet: where each place lies, and what has been amputated.

Points are on a right sole, 100 wide and 230 long, whose great toe is at its inner edge.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from footwatch.chart.facts import TOES
from footwatch.chart.places import STUMP
from footwatch.v1.healing_pb2 import LostPart, WoundCourse

Point = tuple[float, float]
WIDTH, LENGTH = 100, 230
PARTS: dict[str, Point] = {
    "toe_1": (79, 24),
    "toe_2": (58, 19),
    "toe_3": (42, 23),
    "toe_4": (27, 33),
    "toe_5": (14, 47),
    "metatarsal_1": (77, 68),
    "metatarsal_2": (61, 60),
    "metatarsal_3": (44, 62),
    "metatarsal_4": (30, 72),
    "metatarsal_5": (20, 87),
    "midfoot": (43, 132),
    "heel": (48, 197),
}
# For a site that names no one part. The first that it holds is taken.
_WORDS: dict[str, Point] = {
    **dict(zip(("great", "second", "third", "fourth", "fifth"), PARTS.values(), strict=False)),
    "forefoot or toe": (50, 52),
    "heel or midfoot": (44, 165),
    "forefoot": (50, 82),
    "midfoot": PARTS["midfoot"],
    "heel": PARTS["heel"],
    "toe": (45, 38),
}
_MIDDLE = (48, 108)
# How far back from the toes each level of amputation reaches.
_CUTS = {"forefoot": 100, "midfoot": 160, "foot": LENGTH, "leg": LENGTH}
_MARKER_WIDTH = 21
_LEVELS = {
    "leg": "leg amputated above the ankle",
    "foot": "foot amputated at the ankle",
    "midfoot": "foot amputated through the midfoot",
    "forefoot": "forefoot amputated",
    "unknown": "amputation, level not recorded",
}


class Marker(NamedTuple):
    number: int
    wound: WoundCourse
    at: Point
    exact: bool


def spot(site: str) -> Point | None:
    """Where words such as "left great toe" point. None if they name only the foot."""
    text = site.lower()
    named = (at for name, at in _WORDS.items() if name in text and ("toe" in text or at[1] > 50))
    return next(named, None)


def part_of(place: str) -> str:
    return place.rpartition(".")[2]


def may_be_at(wound: WoundCourse, place: str) -> bool:
    part = part_of(place)
    if wound.place:
        surfaces = {wound.place.partition(".")[0], place.partition(".")[0]}
        return part_of(wound.place) == part and surfaces != {"sole", "top"}
    region = part.partition("_")[0].replace("metatarsal", "forefoot")
    return region in wound.site or spot(wound.site) is None


def cut(lost: Iterable[LostPart], side: str) -> int:
    return max((_CUTS.get(part.level, 0) for part in lost if part.foot == side), default=0)


def is_lost(lost: Sequence[LostPart], side: str, place: str) -> bool:
    if (part := part_of(place)) == STUMP:
        return False
    toes = {f"toe_{toe}" for each in lost if each.foot == side for toe in each.toes}
    return part in toes or PARTS[part][1] < cut(lost, side)


def lost_text(part: LostPart) -> str:
    which = f"{', '.join(TOES[toe - 1] for toe in part.toes) or 'a toe'} amputated"
    return f"{part.foot or 'side not recorded'}: {_LEVELS.get(part.level, which)}"


def placed(at: Point, side: str, surface: str) -> Point:
    """The feet are drawn as seen from the end of the bed, or from above as the patient stands."""
    x, y = at
    return round(WIDTH - x if side == "left" else x, 1), round(
        LENGTH - y if surface == "top" else y, 1
    )


def surfaces(wounds: Iterable[WoundCourse]) -> list[str]:
    return ["sole", "top"] if any(w.place.startswith("top.") for w in wounds) else ["sole"]


def markers(
    wounds: Sequence[WoundCourse], lost: Sequence[LostPart], side: str, surface: str
) -> list[Marker]:
    """A marker that would cover an earlier one moves aside."""
    made: list[Marker] = []
    for number, wound in enumerate(wounds, 1):
        if wound.foot != side or wound.place.startswith("top.") != (surface == "top"):
            continue
        exact = PARTS.get(part_of(wound.place))
        if wound.stump and (reach := cut(lost, side)):
            exact = (_MIDDLE[0], min(reach + 10, LENGTH - 12))
        near = _around(placed(exact or spot(wound.site) or _MIDDLE, side, surface))
        free = (at for at in near if all(math.dist(at, m.at) >= _MARKER_WIDTH for m in made))
        if at := next(free, None):
            made.append(Marker(number, wound, at, bool(exact)))
    return made


def _around(start: Point) -> Iterator[Point]:
    """Points of the drawing on a spiral, the nearest first."""
    for step in count():
        if (reach := 3 * math.sqrt(step)) > LENGTH / 2:
            return
        x, y = start[0] + reach * math.cos(2.4 * step), start[1] + reach * math.sin(2.4 * step)
        if 8 <= x <= WIDTH - 8 and 8 <= y <= LENGTH - 8:
            yield round(x, 1), round(y, 1)
