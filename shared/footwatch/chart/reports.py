"""What one resource says of another: a report places its results, and a note replaces a note."""

from collections.abc import Sequence

from msgspec.structs import replace

from footwatch.chart.facts import AnyFact, Result
from footwatch.chart.flowsheets import placed


def without_superseded(facts: Sequence[AnyFact]) -> list[AnyFact]:
    gone = {(fact.source, name) for fact in facts for name in fact.supersedes}
    return [fact for fact in facts if not gone or (fact.source, fact.resource) not in gone]


def with_results_placed(facts: list[AnyFact]) -> list[AnyFact]:
    """Words take the place, and the date, that they lack from the panel or report above them."""
    holders = [f for f in facts if isinstance(f, Result) and (f.members or f.results)]
    if not holders:
        return facts
    # A report may list a panel's members too, and the panel is nearer to them.
    holders.sort(key=lambda holder: (bool(holder.members), holder.resource))
    parents = {(h.source, name): h for h in holders for name in (*h.members, *h.results)}

    def completed(result: Result) -> Result:
        names = [result.resource]
        while (parent := parents.get((result.source, names[-1]))) and parent.resource not in names:
            names.append(parent.resource)
            site = parent.examined if parent.results else parent.site
            said = tuple(placed(each, site) for each in result.statements)
            result = replace(result, statements=said, time=result.time or parent.time)
        return result

    return [completed(f) if f.statements and isinstance(f, Result) else f for f in facts]
