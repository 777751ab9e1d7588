"""HL7 v2 data types, as FHIR's."""

import base64
import re
from collections.abc import Mapping
from typing import Any

from footwatch_gateway.hl7v2.message import Segment, Value

Json = dict[str, Any]

_SYSTEMS = {
    name: uri
    for uri, names in {
        "http://loinc.org": "LN LOINC",
        "http://snomed.info/sct": "SCT SNM SNOMED SNOMEDCT",
        "http://hl7.org/fhir/sid/icd-10-cm": "I10C I10CM ICD10CM",
        "http://hl7.org/fhir/sid/icd-10": "I10 ICD10",
        "http://hl7.org/fhir/sid/icd-10-uk": "ICD10UK ICD10WHO",
        "http://hl7.org/fhir/sid/icd-10-am": "I10AM ICD10AM",
        "http://hl7.org/fhir/sid/icd-10-ca": "I10CA ICD10CA",
        "http://fhir.de/CodeSystem/bfarm/icd-10-gm": "I10G I10G2004 I10G2005 I10G2006 I10GM",
        "http://www.nlm.nih.gov/research/umls/rxnorm": "RXNORM RXN",
        "http://www.whocc.no/atc": "WC ATC",
        "http://www.cms.gov/Medicare/Coding/ICD10": "I10P I10PCS ICD10PCS",
        "http://hl7.org/fhir/sid/icd-9-cm": "I9 I9C I9CM I9CDX I9CP ICD9 ICD9CM",
        "http://www.ama-assn.org/go/cpt": "C4 CPT CPT4",
    }.items()
    for name in names.split()
}
_PICTURES = {"jpeg", "jpg", "png", "heic", "tiff", "bmp", "webp", "gif"}
_DECIMAL = re.compile(r"[-+]?([0-9]{1,15}\.?[0-9]{0,15}|\.[0-9]{1,15})")


def concept(value: Value, usual_system: str = "") -> Json | None:
    """A CE or CWE, with its alternate code. A site's own system keeps its name."""
    codings = []
    for first in (1, 4):
        if code := value(first):
            name = value(first + 2) or usual_system
            system = _SYSTEMS.get(re.sub(r"[- _]", "", name.upper()), name)
            codings.append(tidy({"system": system, "code": code, "display": value(first + 1)}))
    return tidy({"coding": codings, "text": value(9) or value(2) or value(1)}) or None


def record_number(field: list[Value], authorities: Mapping[str, str]) -> Json | None:
    """Of a list of CX: one from an authority that the site names, else an MR, else the first."""

    def known(cx: Value) -> str | None:
        return authorities.get(cx(4)) or authorities.get(cx(4, 2))

    given = [cx for cx in field if cx()]
    if not given:
        return None
    cx = min(given, key=lambda cx: (not known(cx), cx(5) not in ("MR", "MRN")))
    universal = {"ISO": f"urn:oid:{cx(4, 2)}", "URI": cx(4, 2)}.get(cx(4, 3)) if cx(4, 2) else None
    return tidy({"system": known(cx) or universal or cx(4) or cx(4, 2), "value": cx()})


def result_value(obx: Segment) -> Json:
    """OBX-5 as a value[x]. What is not plainly a number stays text, for the reader to interpret."""
    kind, values = obx[2]().upper(), list(obx.each(5))
    value = obx[5]
    if kind in ("CE", "CWE", "CNE"):
        return {"valueCodeableConcept": concept(value)}
    if kind == "SN":
        text = "".join(value(n) for n in range(1, 5)).removeprefix("=")
    else:
        text = "~".join(filter(None, (repetition() for repetition in values)))
    if not text:
        return {}
    # The unit's text comes first in some feeds, and its code in others.
    unit = tidy({"code": obx[6](), "unit": obx[6](2)})
    if kind in ("NM", "SN") and _DECIMAL.fullmatch(text):
        return {"valueQuantity": {"value": float(text), **unit}}
    return {"valueQuantity": {"value": text, **unit}} if unit else {"valueString": text}


def picture(obx: Segment) -> Json | None:
    """An ED or RP value as an Attachment, if it is an image. Raises ValueError."""
    value, kind = obx[5], obx[2]().upper()
    at = 2 if kind == "ED" else 3
    subtype = value(at + 1).lower().removeprefix("image/")
    if subtype == "dicom":
        content_type = "application/dicom"
    elif subtype in _PICTURES or (value(at).lower() in ("im", "image") and subtype != "pdf"):
        content_type = f"image/{subtype if subtype in _PICTURES - {'jpg'} else 'jpeg'}"
    else:
        return None
    if kind == "RP":
        return {"contentType": content_type, "url": value()} if value() else None
    data = "".join(part(5) for part in obx.each(5))
    if value(4).lower() == "hex":
        data = base64.b64encode(bytes.fromhex(data)).decode()
    return {"contentType": content_type, "data": data} if data else None


def tidy(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
