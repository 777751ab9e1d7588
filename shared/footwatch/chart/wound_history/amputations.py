"""Which wounds an amputation ends."""

from footwatch.chart.amputations import on_leg_of, takes
from footwatch.chart.facts import BodySite, Treatment
from footwatch.chart.wound_history.index import WoundIndex


def add_amputation(index: WoundIndex, operation: Treatment) -> None:
    index.operations.append(operation)
    major, site = "major_amputation" in operation.concepts, operation.site
    taken = BodySite(site.side) if major else site
    here = [
        wound
        for wound in index.prune(index.live, operation.time)
        if wound.site.could_be(taken)
        and (wound.open or wound.ongoing_at(operation.time))
        and (wound.began is None or operation.time is None or wound.began <= operation.time)
    ]
    # A wound that was being treated is preferred to one with no recent evidence.
    running = [wound for wound in here if wound.ongoing_at(operation.time)] or here
    for wound in here:
        only = running == [wound]
        all_of_it = "forefoot" in site.regions and not site.named_toes
        sure = major or all_of_it or (only and bool(site.regions))
        if sure and on_leg_of(operation, wound.site) and takes(operation, wound.site):
            wound.amputated, wound.operation = wound.amputated or operation.time, operation
        elif only and _may_take(operation, wound.site):
            wound.operation = operation


def _may_take(amputation: Treatment, site: BodySite) -> bool:
    """Whether it could have removed this wound, whose own site is too vague to be sure."""
    if site.both or (site.side and not on_leg_of(amputation, site)):
        return False
    return not site.regions or takes(amputation, site)
