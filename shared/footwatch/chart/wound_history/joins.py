"""Two wounds that a clinician has said are one."""

from msgspec.structs import replace

from footwatch.chart.facts import BodySite, Decision
from footwatch.chart.wound_history.index import WoundIndex


def join_wounds(index: WoundIndex, join: Decision) -> None:
    one, other = index.holding(join.wound), index.holding(join.others)
    if one is None or other is None or one is other:
        return
    if {one.site.side, other.site.side} == {"left", "right"}:
        return
    kept, gone = sorted((one, other), key=index.wounds.index)
    kept.site, kept.joined = _covering(one.site, other.site), True
    kept.diagnoses += gone.diagnoses
    kept.values += gone.values
    kept.active_entries += gone.active_entries
    kept.tied_times = sorted(kept.tied_times + gone.tied_times)
    kept.measured |= gone.measured
    kept.has_entry |= gone.has_entry
    kept.attended |= gone.attended
    kept.place = one.place or other.place
    kept.barred = [keys for keys in kept.barred if keys in gone.barred]
    kept.endings = sorted({*kept.endings, *gone.endings}, key=lambda e: (e.made, e.resource))
    if gone.unclosed or not kept.unclosed:
        kept.closed, kept.amputated, kept.ended_by = gone.closed, gone.amputated, gone.ended_by
        kept.resolved_by, kept.operation = gone.resolved_by, gone.operation
    index.add_evidence(kept, gone.began, gone.last_seen)
    index.absorb(kept, gone)


def _covering(one: BodySite, other: BodySite) -> BodySite:
    """A site that the codes for either could be about."""
    site = one.refined(other)
    if one.could_be(other):
        return site
    toes = one.named_toes | other.named_toes
    site = replace(site, regions=one.regions | other.regions)
    return replace(site, toe=None, toes=toes) if len(toes) > 1 else site
