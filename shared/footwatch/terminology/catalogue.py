"""The shipped tables joined with a site's own codes."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

import yaml

from footwatch.errors import ConfigurationError
from footwatch.site import LocalCode, Site
from footwatch.terminology.code_files import read_codes
from footwatch.terminology.concepts import SYSTEMS, Code, ConceptTable
from footwatch.terminology.measures import Measure, Quantity

OWN_SYSTEM = "urn:footwatch:code"


@cache
def _shipped() -> Mapping[str, Mapping[str, Any]]:
    """Every data file, merged by section, so that a topic can have a file to itself."""
    sections: dict[str, dict[str, Any]] = defaultdict(dict)
    for path in sorted((Path(__file__).parent / "data").glob("*.yaml")):
        for section, entries in yaml.load(path.read_bytes(), yaml.CBaseLoader).items():
            if twice := sections[section].keys() & entries.keys():
                raise ValueError(f"{path.name} defines {sorted(twice)} again")
            sections[section] |= entries
    return sections


class Terminology:
    def __init__(self, site: Site) -> None:
        data = _shipped()
        self._systems = {uri: name for name, uris in data["systems"].items() for uri in uris}
        for uri, name in site.code_systems.items():
            if name not in SYSTEMS:
                raise ConfigurationError(
                    f"site file: code system {uri} is given as '{name}';"
                    f" use one of {', '.join(SYSTEMS)}"
                )
            self._systems[uri] = name
        self.diagnoses = ConceptTable(data["diagnoses"])
        self.procedures = ConceptTable(data["procedures"])
        self.medications = ConceptTable(data["medications"])
        self.sites = ConceptTable(data["sites"])
        entries = {**data["measures"], **site.measures}
        try:
            self.measure_codes = ConceptTable(entries)
        except re.error as error:
            raise ConfigurationError(
                f"site file: a measure's codes cannot be read: {error}"
            ) from error
        self.measures = {name: _measure(name, entry) for name, entry in entries.items()}
        self.wound_measures = {name for name, measure in self.measures.items() if measure.wound}
        self.default_units: dict[Code, str] = {}
        self._add_local_codes(site)

    def code(self, system: str | None, code: str) -> Code:
        uri = (system or "").strip()
        return self._systems.get(uri, uri), normalize("NFC", code.strip())

    def _add_local_codes(self, site: Site) -> None:
        answers = [measure.answers for measure in self.measures.values() if measure.answers]
        tables = [self.measure_codes, self.diagnoses, self.procedures, self.medications, self.sites]
        from_files = [local for path in site.code_files for local in read_codes(path)]
        for local in [*site.codes, *from_files]:
            code = self.code(local.system, local.code)
            meant = self._meant(local)
            found = [(table, name) for table in tables + answers for name in table.coded([meant])]
            # A hospital's whole map to LOINC holds many codes that Footwatch has no use for.
            if not found and meant[0] == "footwatch":
                raise ConfigurationError(
                    f"site file: code {local.code} means '{local.means}', which is not a known"
                    " measure, concept or answer"
                )
            for table, name in found:
                table.add(code, name)
            if len(set(measures := self.measure_codes.coded([code]))) > 1:
                raise ConfigurationError(
                    f"site file: code {local.code} means both {measures[0]} and {measures[-1]}"
                )
            if local.side:
                self.sites.add(code, local.side)
            if local.unit:
                self.default_units[code] = local.unit

    def _meant(self, local: LocalCode) -> Code:
        """A name in these tables, or a standard code as `system|code`."""
        system, bar, value = local.means.rpartition("|")
        meant = self.code(system if bar else OWN_SYSTEM, value)
        if meant[0].lower() not in SYSTEMS:
            raise ConfigurationError(
                f"site file: code {local.code} means a code of '{system}', which is not one of"
                f" {', '.join(SYSTEMS)}"
            )
        if meant[0] == "footwatch" and meant[1] not in self.measures:
            return "footwatch", "_".join(meant[1].lower().split())
        return meant[0].lower(), meant[1]


def _measure(name: str, entry: Mapping[str, Any]) -> Measure:
    try:
        quantity = None
        if kind := entry.get("quantity"):
            quantity = Quantity.parse(kind, _shipped()["quantities"][kind])
        elif unit := entry.get("unit"):
            quantity = Quantity.parse(f"{name} unit", {"unit": unit, "from": {unit: 1}})
        low, high = map(float, entry["range"]) if quantity else (0.0, 0.0)
        answers = ConceptTable(entry["answers"]) if not quantity or "answers" in entry else None
    except (KeyError, ValueError, TypeError, AttributeError, re.error) as error:
        raise ConfigurationError(
            f"measure '{name}' needs a unit (or quantity) with a range, or answers: {error!r}"
        ) from error
    return Measure(name, quantity, low, high, answers, wound=entry.get("wound") == "true")
