"""When a live resource first arrived, which stands in for a date that it lacks.

It is settled as the event is archived, and later versions inherit it. So no replay, resend or edit
can make an old problem new.
"""

from collections.abc import Sequence
from datetime import datetime

from footwatch.chart.facts import Diagnosis
from footwatch.chart.placeholders import is_placeholder
from footwatch.fhir.links import NOTES
from footwatch_gateway.archive.versions import ArchivedVersions
from footwatch_gateway.parsing.admission import Admitted

# `Admitted.version` is one more than the source's, and 0 if that gives none.
_UNNUMBERED, _FIRST = (0,), (1, 2)


def arrivals(
    batch: Sequence[Admitted], past: ArchivedVersions, now: datetime
) -> list[float | None]:
    """One for each live item. None if it has a date, or may be old."""
    undated = [item for item in batch if _may_be_undated(item)]
    first = past.first_arrivals({item.entry.resource for item in undated}) if undated else {}
    for item in sorted(undated, key=lambda item: item.version):
        first.setdefault(item.entry.resource, _arrival(item, now))
    return [first.get(item.entry.resource) for item in batch]


def _may_be_undated(item: Admitted) -> bool:
    if (fact := item.fact) and (fact.time or (isinstance(fact, Diagnosis) and fact.onset)):
        return False
    has_notes = bool(item.links) and item.entry.resource.startswith(NOTES)
    return has_notes or isinstance(fact, Diagnosis) or bool(fact and fact.statements)


def _arrival(item: Admitted, now: datetime) -> float | None:
    # A Condition may be edited for years. One on the problem list must show that it is new.
    if isinstance(item.fact, Diagnosis):
        new = _FIRST if item.fact.listed else _FIRST + _UNNUMBERED
        if item.version not in new:
            return None
    # A sender may push its past records as if they were live.
    written = item.updated if item.updated and not is_placeholder(item.updated) else now
    return min(written, now).timestamp()
