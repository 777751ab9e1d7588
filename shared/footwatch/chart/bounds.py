"""How much of a long record a chart holds, so that its cost stops growing with the record."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from footwatch.chart.facts import NOWHERE, AnyFact, Result, Treatment

NEWEST = 50
# Within this time, each hour's highest and lowest values are kept too, so that a monitor's later
# readings cannot hide a fever.
RECENT = timedelta(days=7)


def surplus(facts: Sequence[AnyFact], now: datetime, of_wounds: Collection[str]) -> set[AnyFact]:
    """The repeated results and treatments that no assessment reads.

    What is surplus stays so as time passes and facts are added, and in any record that these are
    merged into. So a store can leave it unread until one of the others changes.
    """
    if len(facts) <= NEWEST:
        return set()
    series: dict[object, list[tuple[datetime, str, float | None, int]]] = defaultdict(list)
    for index, fact in enumerate(facts):
        if not isinstance(fact, Result | Treatment) or fact.site != NOWHERE:
            continue
        if fact.time is None or fact.time > now:
            continue
        if isinstance(fact, Treatment):
            kind: object = fact.concepts, fact.active, fact.in_hospital, fact.statements
            series[kind].append((fact.time, fact.resource, None, index))
        elif not fact.is_only_values:
            continue
        elif not any(r.side or r.measure in of_wounds for r in fact.readings):
            for reading in fact.readings:
                kind = (reading.measure, reading.answer, reading.problem is None)
                series[kind].append((fact.time, fact.resource, reading.value, index))
    if all(len(values) <= NEWEST for values in series.values()):
        return set()

    kept: set[int] = set()
    for values in series.values():
        values.sort(key=lambda value: value[:2])
        kept.update(index for *_, index in values[-NEWEST:])
        hours: dict[float, list[tuple[float, int, int]]] = defaultdict(list)
        for order, (time, _, value, index) in enumerate(values):
            if value is not None and now - time < RECENT:
                hours[time.timestamp() // 3_600].append((value, order, index))
        kept.update(pick(hour)[2] for hour in hours.values() for pick in (min, max))
    return {facts[i] for values in series.values() for *_, i in values if i not in kept}
