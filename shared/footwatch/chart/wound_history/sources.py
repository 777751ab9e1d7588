"""Where sightings of wounds come from: charted results, and the outlines in photos."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from footwatch.chart.facts import Diagnosis, Photo, PhotoAnalysis, Result
from footwatch.chart.photos import outlines_by_wound, wound_readings
from footwatch.chart.values import measured_values
from footwatch.chart.wound_history.sightings import Sighting


def charted_sightings(
    results: Sequence[Result], diagnoses: Sequence[Diagnosis], wound_measures: Collection[str]
) -> Iterator[Sighting]:
    """A member of a panel takes its wound and its site from the panels above it."""
    parents = {member: result for result in results for member in result.members}
    owners = {panel: d.resource for d in diagnoses for panel in d.panels}
    for result in results:
        readings = [r for r in result.readings if r.measure in wound_measures]
        if result.time is None or all(reading.problem for reading in readings):
            continue
        lineage = [result]
        while (parent := parents.get(lineage[-1].resource)) and parent not in lineage:
            lineage.append(parent)
        named = [r.focus[0] for r in lineage if r.focus]
        named += [owners[r.resource] for r in lineage if r.resource in owners]
        site = result.site
        for parent in lineage[1:]:
            site = site.refined(parent.site)
        values = list(measured_values(tuple(readings), result, site))
        site = site.refined(values[0].site)
        focus = next(iter(named), None)
        yield Sighting(
            result.resource, result.time, site, focus, values, wound=result.wound, made=result.made
        )


def photo_sightings(
    photos: Iterable[tuple[Photo, PhotoAnalysis | None]],
) -> tuple[list[Sighting], list[tuple[str, str]]]:
    """The sightings, and the (resource, reason) of each photo with outlines to be placed."""
    sightings, unassigned = [], []
    for photo, analysis in photos:
        if analysis is None or photo.time is None:
            continue
        named, loose = outlines_by_wound(photo, analysis)
        for focus, parts in named.items():
            values = list(measured_values(wound_readings(parts), photo, photo.site))
            sightings.append(Sighting(photo.resource, photo.time, photo.site, focus, values, True))
        if any(outline.uncharted for outline in loose):
            unassigned.append((photo.resource, "it shows a wound that is not on the chart"))
        elif loose:
            count = len(loose) + sum(map(len, named.values()))
            reason = f"it shows {count} wounds, which a person must tell apart"
            unassigned.append((photo.resource, reason))
    return sightings, unassigned
