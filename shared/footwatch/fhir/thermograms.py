"""The extension that holds a thermogram's hot spots: one shape, written and read here."""

from typing import Any

import msgspec

from footwatch.chart.facts import Thermogram
from footwatch.fhir import resources as fhir
from footwatch.fhir.extensions import extension_strings

THERMOGRAM_EXTENSION = "urn:footwatch:thermogram"


def write_thermogram(thermogram: Thermogram) -> dict[str, Any]:
    return {"url": THERMOGRAM_EXTENSION, "valueString": msgspec.json.encode(thermogram).decode()}


def read_thermogram(extensions: list[fhir.Extension]) -> Thermogram | None:
    for text in extension_strings(extensions, THERMOGRAM_EXTENSION):
        return msgspec.json.decode(text, type=Thermogram)
    return None
