"""Makes the EHR's copies say what we want: in one transaction, or by a POST or a PUT for each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from graphlib import TopologicalSorter
from typing import NamedTuple
from urllib.parse import quote, urlencode

import msgspec
from msgspec import Struct

from footwatch.fhir.references import literal
from footwatch.keys import key_reference
from footwatch.report import Json
from footwatch.store.database import Database
from footwatch_care.delivery.channels import Undelivered
from footwatch_care.ehr import resources
from footwatch_care.ehr.references import references_in, with_references
from footwatch_care.ehr.resources import BY_NAME, DEVICE, ID_SYSTEM, resource_name
from footwatch_care.ehr.server import Answer, Refused, Server
from footwatch_care.ehr.tasks import ENDED, joined_task
from footwatch_care.store.ehr_copies import Copy, claim_copy, copies_named, save_copy, update_copy

# After this long, a POST that was not answered has either shown up in searches or never will.
IN_FLIGHT_SECONDS = 120
_ALERT_TYPES = ("Flag", "Task")


class Held(NamedTuple):
    """One resource of ours, as the server has it now."""

    copy: Copy
    # None if the server lacks it, or will not let us read it.
    theirs: Json | None = None
    absent: bool = False
    etag: str = ""


class _Response(Struct):
    status: str = ""
    etag: str = ""
    outcome: msgspec.Raw = msgspec.Raw(b"")


class _Answered(Struct):
    response: _Response = msgspec.field(default_factory=_Response)


class _Answers(Struct):
    entry: list[_Answered] = []


class Writer:
    """Writes about one patient. Each call raises Undelivered, and can then be made again.

    A resource is read before it is changed, and is written with If-Match. Each write is noted
    before it is sent. So after a crash or a lost answer, a PUT is repeated, and a POST is searched
    for by its identifier before it is repeated.
    """

    def __init__(
        self, server: Server, database: Database, patient: str, clock: Callable[[], float]
    ) -> None:
        self._server, self._database, self._patient, self._clock = server, database, patient, clock

    def look(self, ours: Json) -> Held:
        name, server = resource_name(ours), self._server
        copy = replace(self._copy(name), patient=self._patient)
        if server.by_post and copy.sent_at and not copy.location:
            copy = self._found(copy, ours)
        if not (location := self._location(copy)):
            return Held(copy, absent=True)
        answer = server.read(location)
        theirs = answer.decoded(Json) if answer.ok else None
        if theirs and theirs.get("resourceType") == ours["resourceType"]:
            meta = theirs.get("meta")
            version = meta.get("versionId") if isinstance(meta, dict) else None
            return Held(copy, theirs, etag=f'W/"{version}"' if version else answer.etag)
        # What was just created may be 404 for a while, and must not be created twice.
        absent = answer.status == 410 or (answer.status == 404 and not server.by_post)
        return Held(copy, absent=absent, etag="" if absent else copy.etag or "")

    def write(self, wanted: Sequence[Json], known: Mapping[str, Held]) -> None:
        """`known` has, by name, those that the caller has looked at and acted on."""
        changes = []
        for ours in wanted:
            held = known.get(resource_name(ours)) or self.look(ours)
            if held.absent and _is_over(ours, written=bool(held.copy.body)):
                self._save(replace(held.copy, body=ours, sent_at=None))
            else:
                changes.append((ours, held))
        if self._server.by_post:
            self._one_by_one(changes)
        else:
            self._transact(changes)

    def _transact(self, changes: Sequence[tuple[Json, Held]]) -> None:
        together = [resource_name(ours) for ours, _ in changes]
        sending = [
            (ours, held, body)
            for ours, held in changes
            if (body := self._to_send(ours, held, together))
        ]
        if not sending:
            return
        server, bodies = self._server, [body for *_, body in sending]
        etags = {resource_name(body): held.etag for _, held, body in sending if held.etag}
        bundle = resources.transaction(bodies, etags, server.url, self._clock(), server.takes)
        about = " and ".join(sorted({body["resourceType"] for body in bodies}))
        with self._noted([held.copy for _, held, _ in sending]):
            if not (answer := server.call("POST", "", bundle)).ok:
                raise answer.failure(about)
        answers = [each.response for each in (answer.decoded(_Answers) or _Answers()).entry]
        # A server with no transactions runs it as a batch, and answers 200 whatever failed.
        for each in answers:
            if each.status[:3].isdecimal() and each.status >= "400":
                raise Answer(int(each.status[:3]), bytes(each.outcome)).failure(about)
        urls = [entry["request"]["url"] for entry in bundle["entry"]]
        etags = {url: each.etag for url, each in zip(urls, answers, strict=False)}
        for ours, held, body in sending:
            self._done(held, ours, body, name := resource_name(body), etags.get(name, ""))

    def _one_by_one(self, changes: Sequence[tuple[Json, Held]]) -> None:
        """What is referred to goes first. A failure holds up only what refers to it."""
        named = {resource_name(ours): (ours, held) for ours, held in changes}
        needs = {name: references_in(ours) & named.keys() for name, (ours, _) in named.items()}
        failed: dict[str, Undelivered] = {}
        for name in TopologicalSorter(needs).static_order():
            try:
                for other in needs[name] & failed.keys():
                    raise failed[other]
                self._send(*named[name])
            except Undelivered as error:
                failed[name] = error
        for failure in failed.values():
            raise failure

    def _send(self, ours: Json, held: Held) -> None:
        kind = ours["resourceType"]
        if held.absent and held.copy.location:
            held = held._replace(copy=replace(held.copy, location=None, sent_at=None))
            self._save(held.copy)
        if not (body := self._to_send(ours, held, ())):
            return
        location = held.copy.location
        with self._noted([held.copy]):
            if location:
                answer = self._server.call("PUT", quote(location), body, held.etag)
            else:
                answer = self._server.call("POST", kind, body)
            if not answer.ok:
                raise answer.failure(kind)
        if not (location := location or _created(kind, answer)):
            raise Undelivered(f"the EHR did not say where it put a {kind}")
        self._done(held, ours, body, location, answer.etag)

    def _to_send(self, ours: Json, held: Held, together: Sequence[str]) -> Json | None:
        """None if the server's copy says it already."""
        from fhir.resources.R4B import get_fhir_model_class

        body: Json = with_references(ours, lambda name: self._reference(name, together))
        try:
            get_fhir_model_class(ours["resourceType"]).model_validate(body)
        except ValueError as error:
            raise Undelivered(f"a {ours['resourceType']} of ours is not valid FHIR") from error
        if self._server.by_post:
            identifier = {"system": ID_SYSTEM, "value": ours["id"]}
            body["identifier"] = [*body.get("identifier", []), identifier]
        del body["id"]
        if location := self._location(held.copy):
            body["id"] = location.partition("/")[2]
            if held.theirs and (body := _joined(held.theirs, body, ours, held.copy)) == held.theirs:
                self._done(held, ours, body, location, held.etag)
                return None
        return body

    def _reference(self, name: str, together: Sequence[str]) -> Json | None:
        """What to refer to in its place. None if the server does not have it."""
        if name == DEVICE["reference"]:
            written = self._server.takes("Device") and not self._server.by_post
            return DEVICE if written else BY_NAME
        if name == key_reference(self._patient):
            return {"reference": name}
        location: str | None = name
        if "/footwatch-" in name:
            location = self._location(self._copy(name))
        if location and (name in together or self._server.read(location).ok):
            return {"reference": location}
        return None

    def _found(self, copy: Copy, ours: Json) -> Copy:
        """Looks for what an unanswered POST may have made. Raises unless it can be sure."""
        kind, mark = ours["resourceType"], (ID_SYSTEM, ours["id"])
        patient = {"patient": key_reference(self._patient).removeprefix("Patient/")}
        # Not every server searches by identifier, and some want an Observation's code.
        coding = ours.get("code", {}).get("coding", [{}])[0]
        code = {"code": f"{coding.get('system', '')}|{coding['code']}"} if "code" in coding else {}

        def search(query: dict[str, str]) -> str | None:
            for page in self._server.search(f"{kind}?{urlencode(patient | query)}"):
                for each in page:
                    if each.get("resourceType") == kind and mark in _identifiers(each):
                        return resource_name(each)
            return None

        try:
            location = search({"identifier": "|".join(mark)})
        except Refused:
            location = search(code)
        if location:
            with self._database.write() as connection:
                update_copy(connection, copy, location=location)
        elif self._clock() - (copy.sent_at or 0) < IN_FLIGHT_SECONDS:
            raise Undelivered(f"the EHR has not said whether it took a {kind}")
        return replace(copy, location=location)

    @contextmanager
    def _noted(self, copies: Sequence[Copy]) -> Iterator[None]:
        if not all(claim_copy(self._database, copy, self._clock()) for copy in copies):
            raise Undelivered("another replica is writing the same resource")
        try:
            yield
        except Refused:
            with self._database.write() as connection:
                for copy in copies:
                    update_copy(connection, copy, sent_at=copy.sent_at)
            raise

    def _done(self, held: Held, ours: Json, sent: Json, location: str, etag: str) -> None:
        seen = sent if ours["resourceType"] == "Task" else None
        known = replace(held.copy, body=ours, location=location, etag=etag, seen=seen, sent_at=None)
        self._save(known)

    def _save(self, copy: Copy) -> None:
        with self._database.write() as connection:
            save_copy(self._database, connection, copy)

    def _copy(self, name: str) -> Copy:
        with self._database.read() as connection:
            found = copies_named(connection, self._server.source, [name])
        return found.get(name) or Copy(self._server.source, name, self._patient)

    def _location(self, copy: Copy) -> str | None:
        return copy.location or (None if self._server.by_post else copy.resource)


def _joined(theirs: Json, body: Json, ours: Json, copy: Copy) -> Json:
    """The server's copy, with the fields that we have changed since we last wrote it."""
    before, kind = copy.body or {}, ours["resourceType"]
    sure = bool(before) and copy.sent_at is None
    if not sure and kind not in _ALERT_TYPES:
        return body
    # A reference that the server lacks is in `ours` and not in `body`.
    dropped = (before.keys() | ours.keys()) - body.keys()
    owned = {name: value for name, value in body.items() if name not in ("meta", "identifier")}
    same = {name for name in ours if sure and ours[name] == before.get(name)} - {"status"}
    kept = {name: value for name, value in theirs.items() if name not in dropped}
    merged = body | kept | {name: value for name, value in owned.items() if name not in same}
    return joined_task(theirs, merged, owned, before) if kind == "Task" else merged


def _is_over(ours: Json, written: bool) -> bool:
    """Whether it is not worth creating: a retraction, or an ended alert that they have deleted."""
    ended = ours["resourceType"] in _ALERT_TYPES and ours["status"] in (*ENDED, "inactive")
    return resources.retracted(ours) == ours or (ended and written)


def _created(kind: str, answer: Answer) -> str | None:
    named = literal(answer.location) or ""
    if named.startswith(f"{kind}/"):
        return named
    made = answer.decoded(Json) or {}
    return resource_name(made) if made.get("resourceType") == kind and "id" in made else None


def _identifiers(resource: Json) -> list[tuple[str, str]]:
    with suppress(AttributeError, TypeError):
        return [(each.get("system"), each.get("value")) for each in resource.get("identifier", [])]
    return []
