"""One FHIR resource becomes one fact, or none."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any
from unicodedata import normalize

import msgspec

from footwatch.chart import facts
from footwatch.chart.placeholders import is_placeholder
from footwatch.chart.wounds import EPISODE_GAP
from footwatch.events import IMPORT_COMPLETE, Envelope
from footwatch.fhir import references
from footwatch.fhir import resources as fhir
from footwatch.fhir.bases import Bases
from footwatch.fhir.codes import body_site, body_sites, codes, texts
from footwatch.fhir.contained import inner
from footwatch.fhir.dates import parse_time, span
from footwatch.fhir.photo_analysis import ANALYSIS_PREFIX, read_analysis
from footwatch.fhir.procedures import read_procedure
from footwatch.fhir.values import read_component, read_value
from footwatch.site import Site
from footwatch.terminology.catalogue import Terminology
from footwatch.terminology.concepts import SYSTEMS

RED_FLAG_EXTENSION = "urn:footwatch:red-flag"
THERMAL_MAP_EXTENSION = "urn:footwatch:thermal-map"
WOUND_EXTENSION = "urn:footwatch:wound"
# On a Patient that has no id at its source, and is known only by its record number.
BY_NUMBER_EXTENSION = "urn:footwatch:known-by-record-number"
# On a Patient whose sender gave a date of death and did not stand by it.
DOUBTED_DEATH_EXTENSION = "urn:footwatch:doubted-death"

_VOID = {"entered-in-error", "cancelled", "not-done", "not-taken", "preparation", "draft"}
_SEXES: dict[str, Any] = {"female": "female", "f": "female", "male": "male", "m": "male"}
_ONE_SITTING = timedelta(days=1)
_ENDED = ("inactive", "remission", "resolved")
_ONGOING = ("active", "recurrence", "relapse")
_SETTINGS = {"IMP": "inpatient", "ACUTE": "inpatient", "NONAC": "inpatient", "EMER": "emergency"}

Fields = dict[str, Any]
Read = Callable[[Any, Envelope], facts.AnyFact | None]


class InvalidResource(Exception):
    """The resource is malformed. The message says where."""


class NoPatient(Exception):
    """Footwatch would use the resource, but it does not say which patient it is about."""


class FactReader:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.terms = Terminology(site)
        self.bases = Bases(site)
        # For telling a user why nobody seems to have diabetes.
        self.unknown_diagnosis_systems: set[str] = set()
        readers: dict[str, tuple[type, Read]] = {
            "Patient": (fhir.Patient, self._patient),
            "Encounter": (fhir.Encounter, self._encounter),
            "Observation": (fhir.Observation, self._observation),
            "DiagnosticReport": (fhir.DiagnosticReport, self._report),
            "QuestionnaireResponse": (fhir.QuestionnaireResponse, self._questionnaire),
            "Coverage": (fhir.Coverage, self._coverage),
            "Condition": (fhir.Condition, self._condition),
            "Procedure": (fhir.Procedure, self._procedure),
            "MedicationRequest": (fhir.MedicationUse, self._medication),
            "MedicationStatement": (fhir.MedicationUse, self._medication),
            "MedicationAdministration": (fhir.MedicationUse, self._medication),
            "MedicationDispense": (fhir.MedicationUse, self._medication),
            "Media": (fhir.Media, self._media),
            "DocumentReference": (fhir.DocumentReference, self._document),
            IMPORT_COMPLETE: (fhir.Resource, self._import_complete),
        }
        self._readers: dict[str, tuple[Callable[[bytes], Any], Read]] = {
            name: (msgspec.json.Decoder(shape, strict=False).decode, read)
            for name, (shape, read) in readers.items()
        }

    def reads(self, resource_type: str) -> bool:
        return resource_type in self._readers

    def read(self, event: Envelope, body: bytes) -> facts.AnyFact | None:
        """None for a delete, a retraction, and whatever Footwatch has no use for."""
        if not self.reads(event.resource_type):
            return None
        if not body:
            is_patient = event.resource_type == "Patient"
            return facts.Person(**_own(event, event.resource), deleted=True) if is_patient else None
        decode, read = self._readers[event.resource_type]
        try:
            resource = decode(self.bases.told_apart(event.source, body))
            if status := getattr(resource, "status", None):
                resource.status = status.strip().lower()
            return read(resource, event)
        except (msgspec.DecodeError, ValueError) as error:
            raise InvalidResource(str(error)) from error
        except RecursionError as error:
            raise InvalidResource("it is nested too deeply") from error

    def _time(self, *candidates: str | fhir.Period | None) -> datetime | None:
        for candidate in candidates:
            if isinstance(candidate, fhir.Period):
                moment = self._time(candidate.start, candidate.end)
            else:
                moment = parse_time(candidate, self.site.timezone)
            if moment:
                return moment
        return None

    def _spare_time(self, *candidates: str | fhir.Period | None) -> datetime | None:
        """For a date that the fact can do without. An unreadable one must not cost the rest."""
        for candidate in candidates:
            with suppress(ValueError):
                if moment := self._time(candidate):
                    return moment
        return None

    def _about(
        self, it: fhir.Resource | fhir.Observation, event: Envelope, *when: str | fhir.Period | None
    ) -> Fields:
        """The fields that every fact has."""
        if not (subject := references.patient(it.subject, it.contained)):
            raise NoPatient("its subject does not name a patient")
        encounter = references.target(it.encounter, "Encounter")
        return _own(event, subject) | {"time": self._time(*when), "encounter": encounter}

    def _patient(self, it: fhir.Patient, event: Envelope) -> facts.Person:
        name = min(it.name, key=lambda n: n.use not in ("official", "usual"), default=fhir.Name())
        home = min(it.address, key=lambda a: a.use not in ("home", None), default=fhir.Address())
        born = self._spare_time(str(it.birth_date or ""))
        number = references.record_number(it.identifier)
        race = next(_extensions(it.extension, "us-core-race", "ombCategory"), None)
        tract = next(_extensions(home.extension, "iso21090-ADXP-censusTract"), None)

        def linked(kind: str) -> tuple[str, ...]:
            others = (references.patient(k.other, []) for k in it.link if k.type == kind)
            return tuple(filter(None, others))

        subject, aliases = event.resource, tuple(filter(None, map(references.alias, it.identifier)))
        if aliases and any(_extensions(it.extension, BY_NUMBER_EXTENSION)):
            subject, aliases = aliases[0], ()
        return facts.Person(
            **_own(event, subject),
            name=" ".join(filter(None, [*name.given, name.family])) or name.text or "",
            record_number=str(number.value or "").strip() if number else "",
            sex=_SEXES.get(normalize("NFKC", it.gender or "").strip(" .").lower()),
            born=born.astimezone(self.site.timezone).date() if born else None,
            **self._death(it),
            race=race.value_coding.display if race and race.value_coding else None,
            postal_code=home.postal_code,
            district=home.district,
            state=home.state,
            census_tract=tract.value_string if tract else None,
            aliases=aliases,
            replaces=linked("replaces"),
            replaced_by=linked("replaced-by"),
        )

    def _death(self, patient: fhir.Patient) -> Fields:
        """What this resource says. The chart weighs it against the rest of the record."""
        said, written = patient.deceased_boolean, (patient.deceased_date_time or "").strip()
        if said is None and not written:
            return {
                "doubted_death": next(iter(_said(patient.extension, DOUBTED_DEATH_EXTENSION)), None)
            }
        died = self._spare_time(written)
        updated = self._spare_time(patient.meta.last_updated) if patient.meta else None
        if said is False:
            doubt = "it gives a date of death, yet says that there was no death" if died else None
            return {"alive": True, "alive_at": updated, "doubted_death": doubt}
        if said and (died is None or is_placeholder(died)):
            return {"dead": True, "dead_by": updated}
        if died is None:
            return {"doubted_death": "its date of death is a placeholder or cannot be read"}
        vague = span(written)
        return {"dead": True, "died": died, "dead_by": died + vague if vague else None}

    def _encounter(self, it: fhir.Encounter, event: Envelope) -> facts.Encounter | None:
        if it.status in _VOID or it.status == "planned":
            return None
        end = self._spare_time(it.period.end) if it.period else None
        setting: Any = _SETTINGS.get(str(it.kind.code) if it.kind else "", "other")
        places = [it.service_provider, *(stay.location for stay in it.location)]
        about: Fields = self._about(it, event, it.period) | {"authors": _authors(*places)}
        return facts.Encounter(**about, setting=setting, end=end, finished=it.status == "finished")

    def _observation(self, it: fhir.Observation, event: Envelope) -> facts.AnyFact | None:
        if it.status in _VOID:
            return None
        when = _when(it)
        if event.origin in ("derived", "entered") and event.resource.startswith(ANALYSIS_PREFIX):
            return read_analysis(it, **self._about(it, event, *when))
        readings = self._readings(it)
        if it.contained and it.has_member:
            members = (
                inner(it.contained, fhir.Observation, m.reference or "") for m in it.has_member
            )
            readings += self._gathered([m for found in members for m in found], self._time(*when))[
                0
            ]
        if not readings and not it.has_member:
            return None
        return facts.Result(
            **self._about(it, event, *when),
            readings=tuple(readings),
            site=body_site(self.terms, [it.body_site, *_located(it.extension), it.code]),
            focus=references.targets(it.focus, "Condition") + _wounds_named(it.extension),
            authors=_authors(*it.performer),
            members=references.targets(it.has_member, "Observation"),
            derived_from=references.targets(it.derived_from, "Media"),
        )

    def _readings(self, it: fhir.Observation) -> list[facts.Reading]:
        return [r for part in (it, *it.component) for r in read_component(self.terms, part)]

    def _report(self, it: fhir.DiagnosticReport, event: Envelope) -> facts.Result | None:
        """The results that it contains. Those that it only refers to are events of their own."""
        if it.status in _VOID or not it.contained:
            return None
        results = list(inner(it.contained, fhir.Observation))
        when = (it.effective_date_time, it.effective_period)
        readings, time, site = self._gathered(results, self._time(*when))
        if not readings:
            return None
        it.subject = it.subject or results[0].subject
        about: Fields = self._about(it, event) | {"time": time or self._time(it.issued)}
        return facts.Result(**about, readings=tuple(readings), site=site)

    def _gathered(
        self, results: list[fhir.Observation], holder_time: datetime | None
    ) -> tuple[list[facts.Reading], datetime | None, facts.BodySite]:
        """Contained results as the readings of one fact, which has one time and one wound."""
        used = [
            (self._time(*_when(it)[:-1]) or holder_time or self._time(it.issued), found, it)
            for it in results
            if it.status not in _VOID and (found := self._readings(it))
        ]
        newest = max(filter(None, (time for time, _, _ in used)), default=None)
        used.sort(key=lambda result: result[0].timestamp() if result[0] else 0)
        readings, wound_site = [], facts.NOWHERE
        for time, found, it in used:
            site = body_site(self.terms, [it.body_site, it.code])
            for reading in found:
                name, of_wound = reading.measure, self.terms.measures[reading.measure].wound
                if time and newest and newest - time > _ONE_SITTING:
                    reading = facts.Reading(name, problem=f"its {name} is from an earlier day")
                elif of_wound and not site.could_be(wound_site):
                    reading = facts.Reading(name, problem=f"its {name} is of a second wound")
                elif of_wound:
                    wound_site = wound_site.refined(site)
                readings.append(msgspec.structs.replace(reading, side=reading.side or site.side))
        return readings, newest, wound_site

    def _questionnaire(
        self, it: fhir.QuestionnaireResponse, event: Envelope
    ) -> facts.Result | None:
        readings = tuple(self._answers(it.item))
        if it.status in _VOID or not readings:
            return None
        return facts.Result(**self._about(it, event, it.authored), readings=readings)

    def _answers(self, items: list[fhir.Item]) -> Iterator[facts.Reading]:
        for item in items:
            # A linkId is the question's code, often at the end of a path: /93025-5/71802-3.
            code = item.link_id.rpartition("/")[2]
            names = self.terms.measure_codes.coded((s, code) for s in ("loinc", "footwatch", ""))
            for answer in item.answer:
                if names:
                    yield from read_value(self.terms, self.terms.measures[names[0]], answer)
                yield from self._answers(answer.item)
            yield from self._answers(item.item)

    def _coverage(self, it: fhir.Coverage, event: Envelope) -> facts.Result | None:
        """Reads as an answer to the insurance question."""
        measure = self.terms.measures.get("insurance")
        if it.status in _VOID or measure is None:
            return None
        names = [fhir.Concept(text=payor.display) for payor in it.payor if payor.display]
        for concept in filter(None, [it.type, *names]):
            found = read_value(self.terms, measure, fhir.Valued(value_codeable_concept=concept))
            if found and found[0].answer:
                it.subject = it.beneficiary
                return facts.Result(**self._about(it, event, it.period), readings=tuple(found))
        return None

    def _condition(self, it: fhir.Condition, event: Envelope) -> facts.Diagnosis | None:
        verified = _status(it.verification_status)
        if verified & {"refuted", "entered-in-error"}:
            return None
        coded = codes(self.terms, it.code)
        concepts = set(self.terms.diagnoses.coded(coded))
        if len(self.unknown_diagnosis_systems) < 20:
            self.unknown_diagnosis_systems |= {s for s, _ in coded if s and s not in SYSTEMS}
        panels = [e.value_reference for e in _extensions(it.extension, "ObservationsPanelExt")]
        if panels:
            concepts.add("wound")
        if not concepts:
            return None
        ended = self._spare_time(it.abatement_date_time, it.abatement_period)
        status = _status(it.clinical_status)
        began = (it.onset_date_time, it.onset_period)
        onset, recorded = self._spare_time(*began), self._spare_time(it.recorded_date)
        if not (onset or recorded or it.encounter or "diabetes" in concepts):
            # With no date at all it would raise nothing, so the sender must hear of a bad one.
            self._time(*began, it.recorded_date)
        # Some senders write "ongoing" or "unknown" where the end would go.
        in_words = bool(it.abatement_string) and status.isdisjoint(_ONGOING)
        said_ended = in_words or not status.isdisjoint(_ENDED)
        if status & {"recurrence", "relapse"}:
            # An entry that is reopened may keep the dates of the first episode.
            first_over = ended or (onset and onset + EPISODE_GAP)
            onset = recorded if recorded and first_over and recorded > first_over else onset
            ended = None
        about: Fields = self._about(it, event) | {"time": recorded}
        return facts.Diagnosis(
            **about,
            concepts=frozenset(concepts),
            site=body_sites(self.terms, it.body_site).refined(
                body_site(self.terms, [*_located(it.extension), it.code])
            ),
            onset=onset,
            active=not (ended or said_ended),
            said_ended=said_ended,
            ended=ended,
            authors=_authors(it.recorder, it.asserter),
            suspected=bool(verified & {"provisional", "differential"}),
            per_encounter=any(kind.has("encounter-diagnosis") for kind in it.category)
            and not any(kind.has("problem-list-item") for kind in it.category),
            listed=any(kind.has("problem-list-item") for kind in it.category),
            panels=references.targets(list(filter(None, panels)), "Observation"),
        )

    def _procedure(self, it: fhir.Procedure, event: Envelope) -> facts.Treatment | None:
        if it.status in _VOID or not (done := read_procedure(self.terms, it)):
            return None
        when = (it.performed_date_time, it.performed_period)
        return facts.Treatment(**self._about(it, event, *when), **done)

    def _medication(self, it: fhir.MedicationUse, event: Envelope) -> facts.Treatment | None:
        drug = it.medication_codeable_concept
        if named := it.medication_reference:
            held = inner(it.contained, fhir.Medication, named.reference or "")
            coded = next((medication.code for medication in held), None)
            drug = coded or fhir.Concept(text=named.display)
        table = self.terms.medications
        concepts = table.coded(codes(self.terms, drug)) + table.worded(texts(drug))
        if it.status in _VOID or it.do_not_perform or not concepts:
            return None
        when = (it.effective_date_time, it.effective_period, it.authored_on, it.date_asserted)
        time = self._spare_time(*when, it.when_handed_over)
        about: Fields = self._about(it, event) | {"time": time}
        return facts.Treatment(
            **about,
            concepts=frozenset(concepts),
            active=it.status not in ("stopped", "completed", "on-hold"),
        )

    def _media(self, it: fhir.Media, event: Envelope) -> facts.Photo | None:
        if it.status in _VOID or not it.content or not _may_be_photo(it.content):
            return None
        when = (it.created_date_time, it.created_period, it.content.creation, it.issued)
        return facts.Photo(
            **self._about(it, event, *when),
            url=it.content.url or "",
            site=body_site(self.terms, [it.body_site]),
            focus=_wounds_named(it.extension) + _conditions(it.part_of),
            from_home=_by_patient([it.operator] if it.operator else []),
            red_flags=_said(it.extension, RED_FLAG_EXTENSION),
            thermal_map=_said(it.extension, THERMAL_MAP_EXTENSION),
        )

    def _document(self, it: fhir.DocumentReference, event: Envelope) -> facts.Photo | None:
        pictures = (c.attachment for c in it.content if c.attachment.content_type)
        picture = next(filter(_may_be_photo, pictures), None)
        if not picture or it.status in (*_VOID, "superseded") or it.doc_status in _VOID:
            return None
        context = it.context or fhir.DocumentContext()
        return facts.Photo(
            **self._about(it, event, picture.creation, context.period, it.date),
            url=picture.url or "",
            site=body_site(self.terms, [fhir.Concept(text=it.description)]),
            focus=_conditions(context.related),
            from_home=_by_patient(it.author),
        )

    def _import_complete(self, it: fhir.Resource, event: Envelope) -> facts.ImportComplete:
        return facts.ImportComplete(**self._about(it, event))


def _own(event: Envelope, subject: str) -> Fields:
    return {
        "source": event.source,
        "resource": event.resource,
        "subject": subject,
        "import_id": event.import_id,
    }


def _when(it: fhir.Observation) -> tuple[str | fhir.Period | None, ...]:
    return it.effective_date_time, it.effective_instant, it.effective_period, it.issued


def _status(concept: fhir.Concept | None) -> set[str]:
    said = [*(str(c.code) for c in concept.coding), concept.text or ""] if concept else []
    return {word.strip().lower() for word in said}


def _extensions(extensions: Iterable[fhir.Extension], *path: str) -> Iterator[fhir.Extension]:
    """The extensions whose URLs end with each name in the path, one inside the other."""
    for extension in extensions:
        if extension.url.endswith(path[0]):
            yield from _extensions(extension.extension, *path[1:]) if path[1:] else [extension]


def _located(extensions: list[fhir.Extension]) -> list[fhir.Concept | None]:
    """The site and side, as HL7's skin and wound guide gives them."""
    return [e.value_codeable_concept for e in _extensions(extensions, "BodyLocationExt", "")]


def _said(extensions: list[fhir.Extension], url: str) -> tuple[str, ...]:
    return tuple(extension.value_string or "" for extension in _extensions(extensions, url))


def _wounds_named(extensions: list[fhir.Extension]) -> tuple[str, ...]:
    if not extensions:
        return ()
    named = (e.value_reference for e in _extensions(extensions, WOUND_EXTENSION))
    return references.targets(list(filter(None, named)), "Condition")


def _conditions(related: list[fhir.Reference]) -> tuple[str, ...]:
    return tuple(r for r in references.targets(related, "") if r.startswith("Condition/"))


def _authors(*named: fhir.Reference | None) -> tuple[str, ...]:
    return references.targets(list(filter(None, named)), "Practitioner")


def _by_patient(authors: list[fhir.Reference]) -> bool:
    people = references.targets(authors, "")
    return any(person.startswith(("Patient/", "RelatedPerson/")) for person in people)


def _may_be_photo(attachment: fhir.Attachment) -> bool:
    kind = (attachment.content_type or "image/").lower()
    return bool(attachment.url) and kind.startswith(("image/", "application/dicom"))
