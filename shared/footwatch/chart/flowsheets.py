"""A flowsheet's rows come as separate results. Those of one sitting are read together here."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from functools import reduce

from msgspec.structs import replace

from footwatch.chart.facts import NOWHERE, AnyFact, BodySite, Result, Statement
from footwatch.chart.limb_signs import INFLAMED, STARVED, is_inflamed, is_starved
from footwatch.chart.problems import FOOT_PROBLEMS

# What a row states that says nothing alone: where the wound is, or one sign of a limb.
WOUND_SITE = "wound_site"
ROW_SIGNS = INFLAMED | STARVED - {"absent_pulse"}
# Some systems give each row the minute at which it was typed.
_ONE_SITTING = timedelta(minutes=20)
_PARTIAL = ROW_SIGNS | {WOUND_SITE}


def with_rows_joined(facts: list[AnyFact], wound_measures: Collection[str]) -> list[AnyFact]:
    """The same facts in the same order. What said nothing alone is used up."""
    begins = {(f.source, f.time) for f in facts for s in f.statements if s.concepts & _PARTIAL}
    if not begins:
        return facts
    joined = {
        id(row): new
        for rows in _sittings([fact for fact in facts if isinstance(fact, Result)], begins)
        for row, new in zip(rows, _joined(rows, wound_measures), strict=True)
    }
    return [joined.get(id(fact), fact) for fact in facts]


def _sittings(
    results: list[Result], begins: Collection[tuple[str, datetime | None]]
) -> list[list[Result]]:
    """`results` are oldest first. `begins` are the moments of the rows that say nothing alone."""
    sittings: list[list[Result]] = []
    by_source: dict[str, list[Result]] = {}
    for row in results:
        rows = by_source.get(row.source)
        if rows and rows[0].time and row.time and row.time - rows[0].time <= _ONE_SITTING:
            rows.append(row)
        elif (row.source, row.time) in begins:
            by_source[row.source] = [row]
            sittings.append(by_source[row.source])
    return sittings


def _joined(rows: list[Result], wound_measures: Collection[str]) -> Iterator[Result]:
    stated = [said for row in rows for said in row.statements]
    found = _illnesses(stated, rows)
    sites: dict[datetime | None, list[BodySite]] = defaultdict(list)
    for row in rows:
        sites[row.time] += (s.site for s in row.statements if WOUND_SITE in s.concepts)
    whole = _only_site([site for each in sites.values() for site in each])
    at = {time: _only_site(each) if whole == NOWHERE else whole for time, each in sites.items()}
    for row in rows:
        site = at[row.time]
        kept = [placed(said, site) for said in row.statements if not said.concepts & _PARTIAL]
        kept += (illness for sign, illness in found if sign in row.statements)
        of_wound = any(reading.measure in wound_measures for reading in row.readings)
        unplaced = of_wound and not row.focus and row.site.could_be(site)
        yield replace(
            row, statements=tuple(kept), site=row.site.refined(site) if unplaced else row.site
        )


def _only_site(sites: list[BodySite]) -> BodySite:
    """One row may give the part and another the side. With two wounds, no row says whose it is."""
    agree = all(one.could_be(other) for one in set(sites) for other in set(sites))
    return reduce(BodySite.refined, sites, NOWHERE) if agree else NOWHERE


def placed(said: Statement, site: BodySite) -> Statement:
    fits = said.concepts & FOOT_PROBLEMS and said.site.could_be(site)
    return replace(said, site=said.site.refined(site)) if fits else said


def _illnesses(stated: list[Statement], rows: list[Result]) -> list[tuple[Statement, Statement]]:
    """What each leg's signs come to, beside the sign whose row is quoted for it."""
    signs = [s for s in stated if s.concepts & (INFLAMED | STARVED) and not s.ended]
    pulseless = {
        reading.side or row.site.side
        for row in rows
        for reading in row.readings
        if reading.measure == "pedal_pulse" and reading.answer == "absent"
    }
    found = []
    for side in dict.fromkeys(said.site.side for said in signs):
        here = [said for said in signs if said.site.side == side]
        inflamed = [said for said in here if said.concepts & INFLAMED and said.site.on_foot]
        if is_inflamed(_names(inflamed)):
            found.append(_as("hot_swollen_foot", inflamed))
        starved = [said for said in here if said.concepts & STARVED]
        pulse = {"absent_pulse"} if side in pulseless else set()
        if (sure := is_starved(_names(starved) | pulse, sudden=False)) is not None:
            found.append(_as("acute_limb_ischaemia", starved, sure))
    return found


def _names(signs: list[Statement]) -> set[str]:
    return {name for said in signs for name in said.concepts}


def _as(concept: str, signs: list[Statement], sure: bool = True) -> tuple[Statement, Statement]:
    quote = "; ".join(sorted({said.quote for said in signs}))
    return signs[-1], Statement(frozenset({concept}), signs[-1].site, not sure, quote=quote)
