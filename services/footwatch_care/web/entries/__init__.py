"""What people put into the record. It goes in through the gateway as FHIR, like the EHR's own.

`fields` and `kind` declare a kind of entry, `form` reads and checks what was typed, `saving`
stores and sends each version, and `routes` gives a kind its pages.
"""

from footwatch_care.web.entries.fhir import PHOTO_SECONDS, SIDES, own_concept
from footwatch_care.web.entries.fields import (
    Amount,
    Buttons,
    Choice,
    Choices,
    Date,
    Field,
    Hidden,
    Number,
    Text,
    Tick,
)
from footwatch_care.web.entries.kind import Draft, Kind, Problem, Query
from footwatch_care.web.entries.routes import add_entry_routes, save_entry

__all__ = [
    "PHOTO_SECONDS",
    "SIDES",
    "Amount",
    "Buttons",
    "Choice",
    "Choices",
    "Date",
    "Draft",
    "Field",
    "Hidden",
    "Kind",
    "Number",
    "Problem",
    "Query",
    "Text",
    "Tick",
    "add_entry_routes",
    "own_concept",
    "save_entry",
]
