"""A clinician's decision on a sentence that an alert quotes: a kind of entry."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress

from fastapi import Response
from fastapi.responses import RedirectResponse

from footwatch.chart.statements import CONFIRMED, REJECTED, VERDICTS
from footwatch.fhir.result_words import VERDICT_CODE
from footwatch.report import Json
from footwatch_care.alerts.actions import WRONG, Action
from footwatch_care.alerts.alert import NotAllowed
from footwatch_care.web.access import alert_in_path
from footwatch_care.web.entries import (
    Buttons,
    Draft,
    Hidden,
    Kind,
    add_entry_routes,
    own_concept,
    save_entry,
)
from footwatch_care.web.errors import HttpError
from footwatch_care.web.paging import whole
from footwatch_care.web.request import PageRequest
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
        Buttons(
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


@routes.post("/alerts/{id}/quote", "clinician")
def judge_quote(request: PageRequest) -> Response:
    """Confirms or rejects a sentence. That goes on the chart, so it holds for the copies too."""
    alert, verdict = alert_in_path(request), request.field("verdict")
    quotes = {" ".join(item.quote.split()) for item in alert.finding.evidence}
    quote = " ".join(request.field("quote").split())
    if verdict not in VERDICTS or not quote or quote not in quotes:
        raise HttpError(409, "This alert no longer quotes that sentence. Look again.")
    entry_id = hashlib.sha256(f"{alert.id} {quote}".encode()).hexdigest()[:32]
    response = save_entry(request, QUOTE, alert.patient, alert.id, entry_id)
    wrong = verdict == REJECTED and quotes == {quote}
    if isinstance(response, RedirectResponse) and (wrong or alert.state == "open"):
        action, reason = ("dismiss", WRONG) if wrong else ("acknowledge", None)
        version = whole(request.field("version"))
        note = f"{verdict.capitalize()} “{quote}”"
        # The decision stands even if the alert has ended, or has a new sign that keeps it open.
        with suppress(NotAllowed):
            request.app.manager.act(
                alert, Action(action, request.user.name, note, reason, version=version)
            )
    return response
