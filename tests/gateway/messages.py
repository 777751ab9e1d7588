"""HL7 v2 messages and FHIR notifications, dated in days before NOW."""

from datetime import timedelta

from tests.fhir import NOW

MRN_SYSTEM = "urn:example:mrn"
FEED = {"ports": [0], "authorities": {"GH": MRN_SYSTEM}}


def at(days):
    return (NOW - timedelta(days=days)).strftime("%Y%m%d%H%M%S%z")


def segment(name, **fields):
    """`segment("PID", f3="1")`"""
    given = {int(number[1:]): str(value) for number, value in fields.items()}
    return "|".join([name, *(given.get(n, "") for n in range(1, max(given) + 1))])


def message(kind, *segments, days=0):
    header = f"MSH|^~\\&|LAB|GH|FOOTWATCH|GH|{at(days)}||{kind}|control-1|P|2.5.1"
    return "\r".join([header, *segments]) + "\r"


def asking(text, accept="", application="", charset="", control="control-1"):
    header = f"{control}|P|2.5.1|||{accept}|{application}||{charset}"
    return text.replace("control-1|P|2.5.1", header)


def pid(number="100", **fields):
    born = f"{NOW.year - 64}0101"
    return segment("PID", **{"f3": f"{number}^^^GH^MR", "f7": born, "f8": "M"} | fields)


def dg1(code, days, **fields):
    return segment("DG1", f1=1, f3=f"{code}^^I10", f5=at(days), **fields)


def obr(order="A1", days=1, **fields):
    return segment("OBR", f1=1, f3=order, f4="PANEL", f7=at(days), **fields)


def obx(code="4548-4^^LN", value="8.1", unit="%", status="F", kind="NM", **fields):
    return segment("OBX", f1=1, f2=kind, f3=code, f5=value, f6=unit, f11=status, **fields)


def oru(*segments, number="100", days=0):
    return message("ORU^R01^ORU_R01", pid(number), *segments, days=days)


def by_number(number="100"):
    return f"ehr|Patient?identifier={MRN_SYSTEM}|{number}"


def notification(resources, last, content="full-resource", kind="event-notification"):
    """A Subscriptions Backport notification, whose last event has the number `last`."""
    names = [f"https://ehr.example/r4/{r['resourceType']}/{r['id']}" for r in resources]
    parameters = [
        {"name": "subscription", "valueReference": {"reference": "Subscription/s1"}},
        {"name": "type", "valueCode": kind},
        {"name": "events-since-subscription-start", "valueString": str(last)},
    ]
    entries = [{"resource": {"resourceType": "Parameters", "parameter": parameters}}]
    for number, (name, resource) in enumerate(
        zip(names, resources, strict=True), last - len(names) + 1
    ):
        parts = [{"name": "event-number", "valueString": str(number)}]
        if content != "empty":
            parts.append({"name": "focus", "valueReference": {"reference": name}})
            held = {"resource": resource} if content == "full-resource" else {}
            entries.append({"fullUrl": name, "request": {"method": "GET", "url": name}} | held)
        parameters.append({"name": "notification-event", "part": parts})
    return {"resourceType": "Bundle", "type": "history", "entry": entries}
