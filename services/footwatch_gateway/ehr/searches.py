"""The searches that read one patient's record, in the form that their server accepts. No I/O."""

import zlib
from collections.abc import Callable, Generator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar
from urllib.parse import parse_qsl, urlencode

from footwatch.site import FhirServer, SearchRule, vendor_searches
from footwatch_gateway.ehr.client import REFUSALS, EhrRefused

DAY_SECONDS = 24 * 3_600
# A change is stamped before it is committed, so each search goes back over the end of the last.
OVERLAP_SECONDS = 120
# A result is dated by its sample, which may be days older than the result.
_DATE_MARGIN_SECONDS = 7 * DAY_SECONDS
# The most that Oracle Health gives of a DiagnosticReport.
_PAGE = 100
_CATCH_UP_PAGE = 200

T = TypeVar("T")
# Work that yields before each request, so that its thread can stop, and can wait when told to.
# It may yield a number of seconds to wait first.
Steps = Generator[float | None, None, T]


class Search(NamedTuple):
    type: str
    query: str
    changed: str

    @property
    def name(self) -> str:
        return f"{self.type}?{self.query}" if self.query else self.type

    def url(self, patient: str, mark: float | None = None, count: int = _PAGE) -> str:
        """With a mark, it finds at least what has changed since then."""
        id = patient.removeprefix("Patient/")
        query = (
            [("_id", id)] if self.type == "Patient" else [("patient", id), ("_count", f"{count}")]
        )
        query += parse_qsl(self.query)
        if mark is not None and self.changed == "_lastUpdated":
            query.append((self.changed, f"ge{since(mark)}"))
        elif mark is not None and self.changed != "none":
            query.append((self.changed, f"ge{since(mark - _DATE_MARGIN_SECONDS)}"))
        return f"{self.type}?{urlencode(query)}"

    def is_due_whole(self, patient: str, mark: float, now: float) -> bool:
        """A search by date misses a late entry or a correction, so once a day it has no date."""
        return self.changed not in ("_lastUpdated", "none") and is_new_day(patient, mark, now)


def since(mark: float) -> str:
    return datetime.fromtimestamp(mark - OVERLAP_SECONDS, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def history_url(kind: str, mark: float, count: int = _CATCH_UP_PAGE) -> str:
    return f"{kind}/_history?{urlencode({'_since': since(mark), '_count': count})}"


def changes_url(kind: str, mark: float, count: int = _CATCH_UP_PAGE) -> str:
    return f"{kind}?{urlencode({'_lastUpdated': f'ge{since(mark)}', '_count': count})}"


def is_new_day(name: str, mark: float, now: float) -> bool:
    """Each name's day begins at an hour of its own, which spreads the load."""
    start = zlib.crc32(name.encode()) % DAY_SECONDS
    return (mark - start) // DAY_SECONDS != (now - start) // DAY_SECONDS


def searches_of(server: FhirServer, *types: str) -> list[Search]:
    return [s for kind in types for s in _by_rule(kind, server.searches.get(kind, SearchRule()))]


def in_accepted_form(
    server: FhirServer, search: Search, run: Callable[[Search], Steps[float]]
) -> Steps[float]:
    """Runs the search. If a server of no known vendor answers 400, tries each vendor's form of it.

    Gives the earliest of what `run` gave.
    """
    forms = [[search]]
    if server.vendor is None and search.type not in server.searches:
        forms += [_by_rule(search.type, rule) for rule in vendor_searches(search.type)]
    refusals = []
    for form in dict.fromkeys(map(tuple, forms)):
        results, errors = yield from _run_each(form, run)
        if not errors:
            return min(results)
        if results or not all(map(is_bad_request, errors)):
            raise errors[0]
        refusals += errors
    raise refusals[0]


def is_bad_request(error: Exception) -> bool:
    return isinstance(error, EhrRefused) and error.status == 400


def _by_rule(kind: str, rule: SearchRule) -> list[Search]:
    return [Search(kind, query, rule.changed) for query in rule.each or [""]]


def _run_each(
    searches: Sequence[Search], run: Callable[[Search], Steps[float]]
) -> Steps[tuple[list[float], list[Exception]]]:
    results: list[float] = []
    errors: list[Exception] = []
    for search in searches:
        try:
            results.append((yield from run(search)))
        except REFUSALS as error:
            errors.append(error)
    return results, errors
