"""The parts that entered resources share, and the call that hands them to the gateway."""

import uuid

from footwatch.keys import key_reference, key_source
from footwatch.report import Json
from footwatch.runtime.rpc import Peers
from footwatch.terminology.catalogue import OWN_SYSTEM
from footwatch.v1.gateway_pb2 import SubmitRequest

SIDES = ("left", "right")
# The timeout of any call that may carry a photo.
PHOTO_SECONDS = 20
_AUTHOR_FIELDS = {
    "Observation": "performer",
    "Condition": "recorder",
    "Procedure": "recorder",
    "Media": "operator",
    "ServiceRequest": "requester",
}


def submit(peers: Peers, patient: str, fhir: bytes) -> None:
    request = SubmitRequest(source=key_source(patient), fhir_json=fhir)
    peers.gateway.Submit(request, timeout=PHOTO_SECONDS)


def own_concept(code: str) -> Json:
    return {"coding": [{"system": OWN_SYSTEM, "code": code}]}


def new_resource(kind: str, patient: str, side: str) -> Json:
    site = {"text": f"{side} foot" if side in SIDES else "foot"}
    return {
        "resourceType": kind,
        "id": f"footwatch-{uuid.uuid4().hex}",
        "subject": {"reference": key_reference(patient)},
        "bodySite": [site] if kind in ("Condition", "Procedure", "ServiceRequest") else site,
    }


def signed(resource: Json, user: str) -> Json:
    """The resource, saying who entered it unless it names its own author."""
    if not (field := _AUTHOR_FIELDS.get(resource["resourceType"])) or field in resource:
        return resource
    author = {"display": user}
    return resource | {field: [author] if field == "performer" else author}


def unsigned(resource: Json) -> Json:
    author = _AUTHOR_FIELDS.get(resource["resourceType"])
    return {name: value for name, value in resource.items() if name != author}
