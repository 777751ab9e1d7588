"""What has been amputated, from operations and from the codes of a past amputation."""

from footwatch.chart.chart import Chart
from footwatch.chart.facts import Diagnosis, Treatment
from footwatch.findings import day_text
from footwatch.v1.healing_pb2 import LostPart


def lost_parts(chart: Chart) -> list[LostPart]:
    done = chart.treatments("amputation", "major_amputation")
    coded = chart.diagnoses("past_amputation", "past_major_amputation")
    found: dict[object, LostPart] = {}
    facts: list[Treatment | Diagnosis] = [*done, *(d for d in coded if not d.suspected)]
    for fact in facts:
        site, level = fact.site, _level(fact)
        toes = sorted(site.named_toes) if level == "toes" else []
        # The date of a code is not that of the operation.
        date = day_text(chart, fact.time) if isinstance(fact, Treatment) else ""
        for foot in ("left", "right") if site.both else (site.side or "",):
            part = LostPart(foot=foot, level=level, toes=toes, date=date)
            found.setdefault((foot, level, *toes), part)
    parts = list(found.values())
    return [part for part in parts if not any(_says_more(other, part) for other in parts)]


def _level(fact: Treatment | Diagnosis) -> str:
    regions = fact.site.regions
    if fact.concepts & {"major_amputation", "past_major_amputation"}:
        return "leg"
    if fact.site.named_toes or regions == {"toe"}:
        return "toes"
    if "toe" not in regions and len(regions) > 1:
        return "unknown"
    levels = (("heel", "foot"), ("midfoot", "midfoot"), ("forefoot", "forefoot"))
    return next((level for region, level in levels if region in regions), "unknown")


def _says_more(other: LostPart, part: LostPart) -> bool:
    """Whether `part` is likely only a vaguer record of the other."""
    if (
        other is part
        or part.foot not in ("", other.foot)
        or (part.date and part.date != other.date)
    ):
        return False
    if part.level == "unknown":
        return other.level != "unknown" or other.foot != part.foot
    same = part.level == other.level and set(part.toes) <= set(other.toes)
    return same and (other.foot != part.foot or len(other.toes) > len(part.toes))
