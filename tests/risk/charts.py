"""Pieces of a chart for the risk and survival tests."""

from tests.fhir import ago, observation


def monofilament(answer, days=10, side=None):
    return observation("134388005", answer, days=days, site=side and f"{side} foot")


def pulse(answer, days=10, side=None):
    return observation("91161007", answer, days=days, site=side and f"{side} foot")


def normal_feet(days=10):
    return [monofilament("normal", days), pulse("present", days)]


def abi(value, days=1, side="left"):
    return observation("77194-9", value, days=days, site=side and f"{side} ankle")


def stay(admitted, discharged, patient="p1", kind="IMP"):
    ended = {} if discharged is None else {"end": ago(discharged)}
    return {
        "resourceType": "Encounter",
        "id": f"stay-{patient}-{admitted}",
        "subject": {"reference": f"Patient/{patient}"},
        "status": "finished" if ended else "in-progress",
        "class": {"code": kind},
        "period": {"start": ago(admitted)} | ended,
    }
