"""The kinds of entry about a wound, and the marks on a problem. docs/wounds.md describes them."""

from footwatch_care.web.entries import add_entry_routes
from footwatch_care.web.routing import Routes
from footwatch_care.web.wounds import endings, marks, new_wound, sorting, visits

routes = Routes()
add_entry_routes(routes, new_wound.KIND, visits.KIND, *endings.KINDS, *sorting.KINDS, *marks.KINDS)
