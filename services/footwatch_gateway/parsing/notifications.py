"""The status that opens a notification Bundle: the Subscriptions Backport's, and Aidbox's."""

from dataclasses import dataclass

import msgspec

from footwatch.fhir.references import literal
from footwatch.fhir.resources import Reference
from footwatch_gateway.parsing.documents import Count

STATUS_TYPES = ("Parameters", "SubscriptionStatus", "AidboxSubscriptionStatus")


class _Parameter(msgspec.Struct, rename="camel"):
    name: str = ""
    value_string: str | None = None
    value_reference: Reference | None = None
    part: list["_Parameter"] = []


class _Event(msgspec.Struct, rename="camel"):
    event_number: int | None = None
    focus: Reference | None = None


class _Status(msgspec.Struct, rename="camel"):
    resource_type: str
    parameter: list[_Parameter] = []
    subscription: Reference | None = None
    events_since_subscription_start: int | None = None
    notification_event: list[_Event] = []


@dataclass(frozen=True)
class Notice:
    # One for each event. None where the event does not say what changed.
    focuses: list[str | None]
    count: Count | None


def read_notice(body: bytes) -> Notice | None:
    """None for a Parameters that is no subscription's status. Raises msgspec.DecodeError."""
    status = msgspec.json.decode(body, type=_Status, strict=False)
    if status.resource_type == "Parameters":
        named = {parameter.name: parameter for parameter in status.parameter}
        if "subscription" not in named:
            return None
        status.subscription = named["subscription"].value_reference
        status.events_since_subscription_start = _number(named, "events-since-subscription-start")
        for event in (p for p in status.parameter if p.name == "notification-event"):
            parts = {part.name: part for part in event.part}
            focus = parts["focus"].value_reference if "focus" in parts else None
            status.notification_event.append(_Event(_number(parts, "event-number"), focus))
    events = status.notification_event
    numbers = [event.event_number for event in events if event.event_number is not None]
    total = max(numbers, default=status.events_since_subscription_start)
    name = _named(status.subscription)
    count = Count(name, total, len(events)) if name and total is not None else None
    return Notice([_named(event.focus) for event in events], count)


def _named(reference: Reference | None) -> str | None:
    return literal(reference.reference or "") if reference else None


def _number(parameters: dict[str, _Parameter], name: str) -> int | None:
    text = parameters.get(name, _Parameter()).value_string or ""
    return int(text) if text.isdecimal() and len(text) < 19 else None
