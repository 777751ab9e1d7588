"""The Observation that holds a clinician's decision: one shape, written and read here.

Footwatch cannot edit the EHR's resources, so a decision is a resource of its own that names them.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, get_args

from footwatch.chart.facts import BodySite, Decision, DecisionKind, KnownSign
from footwatch.fhir import resources as fhir
from footwatch.fhir.extensions import extension_strings, find_extensions
from footwatch.terminology.catalogue import OWN_SYSTEM

DECISION_CODE = "clinical_decision"
# These name resources by strings, since one may be a part of a note, and none need be in the EHR.
EVIDENCE_EXTENSION = "urn:footwatch:wound-evidence"
_OTHER, _PLACE, _BEGAN = (f"urn:footwatch:{n}" for n in ("other-evidence", "place", "wound-began"))
_FINDING, _SIGN = "urn:footwatch:known-finding", "urn:footwatch:known-sign"

Json = dict[str, Any]


def strings(url: str, values: Iterable[str]) -> list[Json]:
    return [{"url": url, "valueString": value} for value in values if value]


def write_decision(
    kind: DecisionKind,
    made: str,
    *,
    time: str = "",
    wound: Sequence[str] = (),
    others: Sequence[str] = (),
    began: str = "",
    place: str = "",
    finding: str = "",
    signs: Sequence[KnownSign] = (),
) -> Json:
    """All but its id, subject and site. The arguments are the fields of `Decision`."""
    extensions = [
        *strings(EVIDENCE_EXTENSION, wound),
        *strings(_OTHER, others),
        *strings(_PLACE, [place]),
        *([{"url": _BEGAN, "valueDate": began}] if began else []),
        *strings(_FINDING, [finding]),
        *({"url": _SIGN, "extension": _sign_parts(sign)} for sign in signs),
    ]
    return {
        "status": "final",
        "code": {"coding": [{"system": OWN_SYSTEM, "code": DECISION_CODE}]},
        "valueCodeableConcept": {"coding": [{"system": OWN_SYSTEM, "code": kind}]},
        "effectiveDateTime": time or made,
        "issued": made,
        **({"extension": extensions} if extensions else {}),
    }


def is_decision(observation: fhir.Observation) -> bool:
    first = observation.code.coding[:1] if observation.code else ()
    return any(coding.code == DECISION_CODE and coding.system == OWN_SYSTEM for coding in first)


def began_on(observation: fhir.Observation) -> str | None:
    return next((e.value_date for e in find_extensions(observation.extension, _BEGAN)), None)


def read_decision(observation: fhir.Observation, made: datetime | None, **known: Any) -> Decision:
    value, extensions = observation.value_codeable_concept, observation.extension
    kind = next((k for k in get_args(DecisionKind) if value and value.has(k)), None)
    if kind is None or made is None:
        raise ValueError("a decision needs a known value, and the time at which it was issued")
    return Decision(
        **known,
        kind=kind,
        made=made,
        wound=extension_strings(extensions, EVIDENCE_EXTENSION),
        others=extension_strings(extensions, _OTHER),
        place="".join(extension_strings(extensions, _PLACE)),
        finding="".join(extension_strings(extensions, _FINDING)),
        signs=tuple(_sign(e.extension) for e in find_extensions(extensions, _SIGN)),
    )


def _sign_parts(sign: KnownSign) -> list[Json]:
    return [
        *strings("name", [sign.name]),
        {"url": "level", "valueInteger": sign.level},
        {"url": "toe", "valueInteger": sign.site.toe or 0},
        *strings("region", sorted(sign.site.regions)),
        *strings("measurement", sign.measurements),
    ]


def _sign(parts: list[fhir.Extension]) -> KnownSign:
    numbers = {part.url: part.value_integer for part in parts}
    regions = frozenset(extension_strings(parts, "region"))
    return KnownSign(
        "".join(extension_strings(parts, "name")),
        numbers.get("level") or 0,
        BodySite(regions=regions, toe=numbers.get("toe") or None),
        extension_strings(parts, "measurement"),
    )
