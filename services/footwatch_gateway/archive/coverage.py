"""Which inputs a feed carries, and which of its codes and units Footwatch does not know."""

from collections import Counter
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import msgspec

from footwatch.chart.facts import AnyFact, Diagnosis, Person, Result, Treatment
from footwatch.events import Envelope
from footwatch.fhir import resources as fhir
from footwatch.fhir.bases import not_own
from footwatch.fhir.codes import codes, measure_of, texts
from footwatch.fhir.contained import inner
from footwatch.fhir.reader import FactReader, InvalidResource, NoPatient
from footwatch.fhir.references import base_of
from footwatch.fhir.values import read_component
from footwatch.terminology.concepts import SYSTEMS

_MOST_KINDS = 100_000
_CODING = ("type", "system", "code", "display")


class Coverage:
    """Counts events, so a result that was sent twice counts twice."""

    def __init__(self, reader: FactReader) -> None:
        self._reader = reader
        self._types: Counter[str] = Counter()
        self._inputs: Counter[str] = Counter()
        self._concepts: Counter[str] = Counter()
        self._referred_by: Counter[str] = Counter()
        self._held: set[str] = set()
        self._unusable: Counter[tuple[str, ...]] = Counter()
        self._by_name: Counter[tuple[str, ...]] = Counter()
        self._unmapped: Counter[tuple[str, ...]] = Counter()

    def add(self, event: Envelope, body: bytes) -> None:
        if elsewhere := base_of(event.resource):
            _count(self._unusable, "fullUrl", not_own(elsewhere))
            return
        kind = event.resource_type
        self._types[kind] += 1
        if self._reader.reads(kind):
            for base in self._reader.bases.foreign_in(event.source, body):
                _count(self._unusable, kind, not_own(base))
        try:
            fact = self._reader.read(event, body)
        except (InvalidResource, NoPatient) as error:
            _count(self._unusable, kind, str(error))
            return
        if isinstance(fact, Person):
            self._held.update(map(_system, fact.aliases))
        if fact and not fact.subject.startswith("Patient/"):
            self._referred_by[_system(fact.subject)] += 1
        if isinstance(fact, Diagnosis | Treatment):
            self._concepts.update(fact.concepts)
        for reading in fact.readings if isinstance(fact, Result) else ():
            if reading.problem:
                _count(self._unusable, reading.measure, reading.problem)
            else:
                self._inputs[reading.measure] += 1
        with suppress(msgspec.DecodeError):
            self._note_codes(kind, body, fact)

    def report(self, top: int) -> dict[str, Any]:
        # Its two numbers are counted as systolic and diastolic.
        seen = {*self._inputs, "blood_pressure"}
        return {
            "events": dict(self._types.most_common()),
            "inputs": dict(self._inputs.most_common()),
            "never_seen": sorted(self._reader.terms.measures.keys() - seen),
            "concepts": dict(self._concepts.most_common()),
            # Where FHIR Patients come too, these are the same people under a second name.
            "unjoined": [
                {"system": system or "(none)", "count": count}
                for system, count in self._referred_by.most_common(top)
                if self._held and system not in self._held
            ],
            "by_name": [
                dict(zip((*_CODING, "read_as"), key, strict=True), count=count)
                for key, count in self._by_name.most_common(top)
            ],
            "unmapped": [
                dict(zip(_CODING, key, strict=True), count=count)
                for key, count in self._unmapped.most_common(top)
            ],
            "set_aside": [
                {"input": name, "reason": reason, "count": count}
                for (name, reason), count in self._unusable.most_common(top)
            ],
        }

    def _note_codes(self, kind: str, body: bytes, fact: AnyFact | None) -> None:
        terms = self._reader.terms
        if kind in ("Condition", "Procedure"):
            concept = _decode(body, fhir.Condition).code
            coded = codes(terms, concept)
            table = terms.diagnoses if kind == "Condition" else terms.procedures
            if isinstance(fact, Diagnosis | Treatment) and fact.concepts:
                # A CPT code with a modifier is listed without it.
                if not table.coded(
                    (system, code[:5] if system == "cpt" else code) for system, code in coded
                ):
                    _note(self._by_name, kind, concept, " ".join(sorted(fact.concepts)))
            # Most diagnoses in a known system are simply not about feet.
            elif not any(system in SYSTEMS for system, _ in coded):
                _note(self._unmapped, kind, concept)
        results = [_decode(body, fhir.Observation)] if kind == "Observation" else []
        if kind == "DiagnosticReport":
            results += inner(_decode(body, fhir.DiagnosticReport).contained, fhir.Observation)
        for result in results:
            is_panel = bool(result.component or result.has_member)
            for part in result.component if is_panel else [result]:
                self._note_measure(part, result)

    def _note_measure(self, part: fhir.Component, whole: fhir.Observation) -> None:
        match = measure_of(self._reader.terms, part.code)
        if match and not match.by_name:
            return
        if readings := read_component(self._reader.terms, part, whole):
            read_as = " ".join(dict.fromkeys(reading.measure for reading in readings))
            _note(self._by_name, "Observation", part.code, read_as)
        else:
            _note(self._unmapped, "Observation", part.code)


def _note(
    counter: Counter[tuple[str, ...]], kind: str, concept: fhir.Concept | None, *more: str
) -> None:
    if concept is not None:
        first = next((c for c in concept.coding if c.code), fhir.Coding(code=concept.text))
        label = next(iter(texts(concept)), "")
        _count(counter, kind, first.system or "", str(first.code or ""), label, *more)


def _system(alias: str) -> str:
    return unquote(alias.partition("=")[2].partition("|")[0])


def _count(counter: Counter[tuple[str, ...]], *key: str) -> None:
    key = tuple(text[:200] for text in key)
    if key in counter or len(counter) < _MOST_KINDS:
        counter[key] += 1


def _decode(body: bytes, shape: type[Any]) -> Any:
    return msgspec.json.decode(body, type=shape, strict=False)
