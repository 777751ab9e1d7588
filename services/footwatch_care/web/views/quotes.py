"""A clinician's decision on a sentence that an alert quotes: a kind of entry."""

from collections.abc import Iterator

from footwatch.chart.statements import CONFIRMED, REJECTED
from footwatch.fhir.result_words import VERDICT_CODE
from footwatch.report import Json
from footwatch_care.web.entries import Choice, Draft, Hidden, Kind, add_entry_routes, own_concept
from footwatch_care.web.routing import Routes


def _resources(draft: Draft) -> Iterator[Json]:
    yield draft.resource("Observation", "verdict") | {
        "status": "final",
        "effectiveDateTime": draft.moment(),
        "code": own_concept(VERDICT_CODE),
        "valueCodeableConcept": own_concept(draft.values["verdict"]),
        "note": [{"text": draft.values["quote"]}],
    }


# Its subject is the alert's id.
QUOTE = Kind(
    name="quote",
    title="Decision on a note",
    fields=(
        Hidden("quote", "Sentence", required=True),
        Choice(
            "verdict",
            "Decision",
            options={CONFIRMED: "Confirmed", REJECTED: "Rejected"},
            required=True,
        ),
    ),
    resources=_resources,
    template="quote.html",
)

routes = Routes()
add_entry_routes(routes, QUOTE)
