"""What an amputation takes."""

from footwatch.chart.facts import BodySite, Treatment

_BEHIND = frozenset({"midfoot", "heel"})
_LEAST = frozenset({"toe"})


def on_leg_of(operation: Treatment, site: BodySite) -> bool:
    """Whether it was surely done on that leg."""
    return operation.site.both or (site.side is not None and site.side == operation.site.side)


def takes(amputation: Treatment, part: BodySite) -> bool:
    """Whether it removes this part of a leg. Losing one toe leaves the others and the heel."""
    if "major_amputation" in amputation.concepts:
        return True
    cut = amputation.site
    reach = cut.regions or _LEAST
    if not part.regions & reach or (part.regions & _BEHIND) - reach:
        return False
    return not cut.named_toes or part.named_toes <= cut.named_toes
