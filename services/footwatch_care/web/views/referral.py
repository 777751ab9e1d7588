"""A referral: what the referrer writes, and the page that prints it with the record's facts."""

from collections.abc import Iterator

from fastapi import Response

from footwatch.keys import to_key
from footwatch.report import Json, demographics, missing_and_set_aside
from footwatch.runtime.rpc import NotFound, PeerUnavailable
from footwatch.v1.assessment_pb2 import Assessment
from footwatch.v1.survival_pb2 import GetReferralRequest, GetReferralResponse
from footwatch_care.store.patient_page import load_patient_page
from footwatch_care.web import referral_wording
from footwatch_care.web.access import patient_in_path
from footwatch_care.web.entries import Buttons, Draft, Kind, Text, add_entry_routes
from footwatch_care.web.request import PageRequest
from footwatch_care.web.routing import Routes

_TIMEOUT_SECONDS = 5
# After this long, a referrer's words and urgency are not printed as today's.
_CURRENT_SECONDS = 14 * 86_400
# By FHIR's priority.
_URGENCIES = {
    "stat": "Emergency: see today",
    "urgent": "Urgent: within 1 working day",
    "routine": "Routine",
}
_FIELDS = (
    Buttons("urgency", "Urgency", options=_URGENCIES, required=True),
    Text("to", "To", required=True, default="Vascular surgery", longest=200),
    Text("reason", "Why you are referring", required=True, rows=5, longest=2_000),
    Text("allergies", "Allergies", hint="Footwatch holds none. Include contrast.", longest=500),
    Text("other", "Other drugs and illnesses", rows=3, longest=2_000),
    Text("contact", "How to reach you", required=True, hint="A phone or bleep", longest=200),
)


def _service_request(draft: Draft) -> Iterator[Json]:
    values = draft.values
    # Not as a reason or a note, which would be read as news and page the team that wrote it.
    details = (f"{f.label}: {values[f.name]}" for f in _FIELDS[2:] if f.name in values)
    yield draft.resource("ServiceRequest", "referral") | {
        "status": "active",
        "intent": "order",
        "priority": values["urgency"],
        "code": {"text": "Referral"},
        "authoredOn": draft.moment(),
        "performer": [{"display": values["to"]}],
        "orderDetail": [{"text": detail} for detail in details],
    }


REFERRAL = Kind(
    name="referral",
    title="Referral",
    fields=_FIELDS,
    resources=_service_request,
    after="/referral",
)

routes = Routes()
add_entry_routes(routes, REFERRAL)


@routes.get("/patients/{id}/referral", "viewer")
def referral_page(request: PageRequest) -> Response:
    patient, now = patient_in_path(request), request.app.now()
    request.audit("view", patient, "referral")
    with request.app.database.read() as connection:
        page = load_patient_page(connection, patient, now)
    letter = next((e for e in page.entries if e.kind == REFERRAL.name and not e.withdrawn), None)
    current = letter if letter and now - letter.latest.at < _CURRENT_SECONDS else None
    assessments = page.assessments.values()
    return request.render(
        "referral.html",
        patient=patient,
        person=demographics(assessments),
        letter=current,
        earlier=None if current else letter,
        written={line.field: line.text for line in current.latest.lines} if current else {},
        reasons=referral_wording.reasons(page),
        histories=page.histories,
        plans=page.plans,
        plan_ids=page.plan_ids,
        entries=page.entries,
        marks=page.assessments.get("healing", Assessment()).healing.marks,
        record=_record(request, patient),
        outlook=page.assessments.get("survival", Assessment()).survival,
        set_aside=missing_and_set_aside(assessments)["set_aside"],
        words=referral_wording,
    )


def _record(request: PageRequest, patient: str) -> GetReferralResponse | None:
    """None if the survival service cannot give it."""
    try:
        asked = GetReferralRequest(patient=to_key(patient))
        return request.app.peers.survival.GetReferral(asked, timeout=_TIMEOUT_SECONDS)
    except (PeerUnavailable, NotFound):
        return None
