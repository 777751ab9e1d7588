"""The part of the record that a piece of an alert's evidence rests on."""

from fastapi import Response

from footwatch.fhir import subjects
from footwatch.keys import join_key, key_source
from footwatch.report import Json, demographics
from footwatch.runtime.rpc import NotFound, PeerUnavailable
from footwatch.v1.gateway_pb2 import GetResourceRequest
from footwatch_care.store.alerts import alerts_of
from footwatch_care.store.assessments import current_assessments, merged_keys
from footwatch_care.web.access import patient_in_path
from footwatch_care.web.errors import HttpError
from footwatch_care.web.request import PageRequest
from footwatch_care.web.resource_details import MOST_LINES, details, words_of
from footwatch_care.web.routing import Routes
from footwatch_care.web.urls import patient_url, redirect

_TITLES = {"DocumentReference": "note", "Media": "photo", "Condition": "diagnosis"}

routes = Routes()


@routes.get("/patients/{id}/evidence", "viewer")
def evidence_page(request: PageRequest) -> Response:
    """Only what one of this patient's alerts cites, so that it opens no other part of a record."""
    patient, resource = patient_in_path(request), request.query("resource")
    with request.app.database.read() as connection:
        assessments = current_assessments(connection, patient)
        keys = merged_keys(patient, assessments)
        alerts = alerts_of(connection, keys)
    evidence = (item for alert in alerts for item in alert.finding.evidence)
    cited = {(item.text, item.date): item for item in evidence if item.resource == resource}
    if not (cited and resource):
        raise HttpError(404, "None of this patient's alerts rests on that.")
    photos = (photo.resource for each in assessments.values() for photo in each.photos.photos)
    if resource in photos:
        return redirect(patient_url(patient, "/reading", resource=resource))
    request.audit("view", patient, resource)
    status, found, kind = 200, None, resource.partition("/")[0]
    try:
        found = _fetch(request, keys, resource)
    except NotFound:
        status = 404
    except PeerUnavailable:
        status = 503
    return request.render(
        "evidence.html",
        status,
        patient=patient,
        person=demographics(assessments.values()),
        resource=resource,
        kind=_TITLES.get(kind) or words_of(kind),
        cited=cited.values(),
        lines=details(found, request.app.timezone) if found else [],
        most=MOST_LINES,
        unanswered=status == 503,
    )


def _fetch(request: PageRequest, keys: list[str], resource: str) -> Json:
    source = key_source(keys[0])
    asked = GetResourceRequest(source=source, resource=resource)
    body = request.app.peers.gateway.GetResource(asked).fhir_json
    # Its newest version may have been moved to somebody else.
    if join_key(source, subjects.stated(resource, body) or "") not in keys:
        raise NotFound
    found: Json = subjects.parse(body)
    return found
