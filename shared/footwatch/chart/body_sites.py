"""A place on the body, from the names that codes and words give it."""

from footwatch.chart.facts import BodySite, Side

_REGIONS = frozenset({"toe", "forefoot", "midfoot", "heel"})


def site_from_tags(tags: set[str]) -> BodySite:
    both = "both" in tags
    sides: list[Side] = [side for side in ("left", "right") if side in tags and not both]
    toes = [number for number in range(1, 6) if f"toe_{number}" in tags]
    regions = _REGIONS & tags
    if toes:
        # "The ball of the great toe" is a toe, but a ray is a toe with its metatarsal.
        regions = frozenset(
            {"toe", "forefoot"} if "ray" in tags else {"toe"} | (regions & {"heel"})
        )
    on_foot = True if regions or "foot" in tags else False if "elsewhere" in tags else None
    side, toe = sides[0] if len(sides) == 1 else None, toes[0] if len(toes) == 1 else None
    points = frozenset(tag for tag in tags if tag.startswith("point_") and on_foot)
    several = frozenset(toes if len(toes) > 1 else ())
    return BodySite(side, on_foot, regions, toe, points, "leg" in tags, both, several)
