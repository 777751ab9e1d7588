"""The Subscription resources that make an EHR send its changes, and their registration."""

from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote, urlencode

import msgspec

from footwatch.site import OPTIONAL_TYPES
from footwatch_gateway.ehr.client import REFUSALS, Ehr
from footwatch_gateway.inbound.credentials import Credentials

Json = dict[str, Any]

_BACKPORT = "http://hl7.org/fhir/uv/subscriptions-backport/StructureDefinition/backport-"
_HAPI_DELETES = "http://hapifhir.io/fhir/StructureDefinition/subscription-send-delete-messages"
_MEDPLUM_INTERACTION = (
    "https://medplum.com/fhir/StructureDefinition/subscription-supported-interaction"
)
_MEDPLUM_SECRET = "https://www.medplum.com/fhir/StructureDefinition/subscription-secret"
_HEARTBEAT_SECONDS = 300
_REASON = "Diabetic foot surveillance"


class _Channel(msgspec.Struct):
    endpoint: str = ""


class Held(msgspec.Struct):
    id: str = ""
    status: str = ""
    reason: str = ""
    criteria: str = ""
    error: str = ""
    channel: _Channel = msgspec.field(default_factory=_Channel)


class _Match(msgspec.Struct):
    resource: Held


class _Found(msgspec.Struct):
    entry: list[_Match] = []


def endpoint_at(public_url: str) -> str:
    return f"{public_url.removesuffix('/fhir')}/fhir"


def ours(ehr: Ehr, endpoint: str | None) -> list[Held]:
    """Those for this endpoint or, if there are none, any that Footwatch made."""
    held = list(_search(ehr))
    here = [each for each in held if each.channel.endpoint == endpoint]
    return here or [each for each in held if each.reason == _REASON]


def for_type(resource_type: str, endpoint: str, credentials: Credentials) -> Json:
    """With no filter, since one would hide the retraction of a result. Deletes are asked for."""
    subscription = _subscription(f"{resource_type}?", endpoint, credentials)
    subscription["channel"]["extension"] = [{"url": _HAPI_DELETES, "valueBoolean": True}]
    kinds = ("create", "update", "delete")
    extensions = [{"url": _MEDPLUM_INTERACTION, "valueCode": kind} for kind in kinds]
    if credentials.secret:
        extensions.append({"url": _MEDPLUM_SECRET, "valueString": credentials.secret})
    return subscription | {"extension": extensions}


def for_topic(topic: str, content: str, endpoint: str, credentials: Credentials) -> Json:
    subscription = _subscription(topic, endpoint, credentials)
    subscription["channel"] |= {
        "extension": [
            {"url": f"{_BACKPORT}heartbeat-period", "valueUnsignedInt": _HEARTBEAT_SECONDS}
        ],
        "_payload": {"extension": [{"url": f"{_BACKPORT}payload-content", "valueCode": content}]},
    }
    return subscription | {"meta": {"profile": [f"{_BACKPORT}subscription"]}}


def register(ehr: Ehr, subscriptions: Sequence[Json]) -> Iterator[str]:
    """Creates each or, where the server has it already, renews it. Says which it did."""
    endpoint = subscriptions[0]["channel"]["endpoint"]
    held = {
        each.criteria: each.id
        for each in _search(ehr, url=endpoint)
        if each.channel.endpoint == endpoint
    }
    for subscription in subscriptions:
        known = held.get(criteria := subscription["criteria"])
        try:
            if known:
                body = msgspec.json.encode(subscription | {"id": known})
                ehr.patiently("PUT", f"Subscription/{quote(known)}", body)
            else:
                ehr.patiently("POST", "Subscription", msgspec.json.encode(subscription))
        except REFUSALS:
            if criteria.removesuffix("?") not in OPTIONAL_TYPES:
                raise
            yield f"the server refused {criteria}, which Footwatch can do without"
        else:
            yield f"{'renewed' if known else 'created'} {criteria}"


def _search(ehr: Ehr, **query: str) -> Iterator[Held]:
    url: str | None = f"Subscription?{urlencode(query | {'_count': '200'})}"
    while url:
        page = ehr.patiently("GET", url)
        yield from (match.resource for match in page.decode(_Found).entry)
        url = ehr.next_page(page)


def _subscription(criteria: str, endpoint: str, credentials: Credentials) -> Json:
    return {
        "resourceType": "Subscription",
        "status": "requested",
        "reason": _REASON,
        "criteria": criteria,
        "channel": {
            "type": "rest-hook",
            "endpoint": endpoint,
            "payload": "application/fhir+json",
            "header": [f"Authorization: {credentials.bearer()}"],
        },
    }
