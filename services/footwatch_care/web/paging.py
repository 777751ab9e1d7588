"""Showing a long list one page at a time."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from footwatch_care.web.request import PageRequest

PAGE_SIZE = 50


def whole(text: str) -> int | None:
    """A count or an id from a URL or a form. None if it is not one."""
    return int(text) if text.isdecimal() and len(text) < 10 else None


class Paging:
    """The page that the URL asks for. Query with its `limit` and `offset`, then call `values`."""

    # The extra row shows whether there is a next page.
    limit = PAGE_SIZE + 1

    def __init__(self, request: PageRequest) -> None:
        self._number = whole(request.query("page")[:7]) or 1
        self._query = request.http.query_params
        self.offset = (self._number - 1) * PAGE_SIZE

    def values(self, rows: Sequence[object]) -> dict[str, Any]:
        """For the template: this page's rows, and links to the pages before and after it."""
        return {
            "rows": rows[:PAGE_SIZE],
            "earlier": self._link(self._number - 1) if self._number > 1 else None,
            "later": self._link(self._number + 1) if len(rows) > PAGE_SIZE else None,
        }

    def _link(self, number: int) -> str:
        return "?" + urlencode({**self._query, "page": number})
