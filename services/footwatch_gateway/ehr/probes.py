"""Tries what the gateway needs of a source's FHIR server, and says what to request if it fails."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TypeVar
from urllib.parse import quote

from footwatch.errors import ConfigurationError
from footwatch.runtime.maintenance.checks import Caution, Check
from footwatch.site import OPTIONAL_TYPES, Site
from footwatch_gateway.ehr import roster, searches, subscriptions
from footwatch_gateway.ehr.client import REFUSALS, CannotSignIn, Ehr, EhrRefused, Reply
from footwatch_gateway.ehr.searches import Search, Steps, searches_of
from footwatch_gateway.parsing.unpacking import unpack

# One patient's record may be closed to us, so a search fails only if it does for so many.
_SAMPLES = 3
_EXPORT_PATIENCE_SECONDS = 60
_LINK = re.compile(rb'["/]((?:Binary|Medication)/[\w.-]+)')
_READ_SCOPE = re.compile(r"system/([A-Za-z]+|\*)\.(?:read|\*|c?ru?d?s?)")
_ASK = "ask the EHR's team"

T = TypeVar("T")


class Probes:
    """It only reads, and archives nothing. The searches are tried on the `patients`, if any."""

    def __init__(self, site: Site, source: str, ehr: Ehr, patients: Sequence[str] = ()) -> None:
        self._site, self._source, self.ehr, self._server = site, source, ehr, ehr.server
        self._patients = [name for name in patients if name.startswith("Patient/")][:_SAMPLES]
        self._links: dict[str, str] = {}
        self.answered = self.lacks_patient = False

    def server(self) -> str:
        try:
            self.ehr.patiently("GET", "metadata")
        except CannotSignIn as error:
            raise ConfigurationError(
                f"{error}; {_ASK} to register the backend client {self._server.client_id} with the "
                f"key from `footwatch subscribe --public-key`, and with the scopes "
                f"{' '.join(self._server.scopes)}{self._or_name_vendor}"
            ) from error
        self.answered = True
        return "answers"

    def patient(self, name: str) -> str:
        try:
            self.ehr.patiently("GET", quote(name))
        except REFUSALS as error:
            if not (isinstance(error, EhrRefused) and error.status in (404, 410)):
                raise Caution(f"{error}; {self._remedy('Patient', error)}") from error
            self.lacks_patient = True
            raise ConfigurationError(
                f"the server has no {name}; give --patient the id of a Patient resource, which is "
                "seldom the record number"
            ) from error
        return f"the server has {name}"

    def scopes(self) -> str:
        if (granted := self.ehr.granted_scopes()) is None:
            return "the server does not list them"
        readable = {match[1] for scope in granted if (match := _READ_SCOPE.fullmatch(scope))}
        needed = [] if "*" in readable else self._server.types
        if missing := [kind for kind in needed if kind not in readable]:
            wanted = " ".join(f"system/{kind}.read" for kind in missing)
            raise _verdict(missing, f"{_ASK} to grant {wanted}, which `scope` must also name")
        return " ".join(granted)

    def roster(self) -> str:
        if not (name := self._server.roster):
            if not self._server.per_patient:
                return "none is set"
            raise Caution(
                "with none, polling finds no new patients, and only those whom a feed or an "
                f"import names are followed; {_ASK} for a Group or List of the patients with "
                "diabetes, and set it as `roster`"
            )
        try:
            found = _completed(roster.members(self.ehr, self._site, self._source))
        except REFUSALS as error:
            need = f"let this client {self._server.roster_by} {name}"
            raise ConfigurationError(f"{error}; check its id, or {_ASK} to {need}") from error
        if not found:
            raise ConfigurationError(
                f"{name} names no patient; {_ASK} to fill it, or if its members show only in an "
                "export, set `roster_by: export`"
            )
        self._patients = self._patients or [p for p in sorted(found) if "?" not in p][:_SAMPLES]
        return f"{name} names {len(found):,} patients"

    def reads(self) -> Iterator[Check]:
        """Each search and catch-up, and then one of each kind of link that the searches showed."""
        for kind in self._server.types:
            for search in searches_of(self._server, kind) if self._server.history else ():
                yield self._check(f"search {search.name}", kind, partial(self._search, search))
            if not self._server.per_patient:
                yield self._check(f"changes to {kind}", kind, partial(self._changes, kind))
        for kind, name in self._links.items():
            yield self._check(f"read {kind}", kind, partial(self._read, name))

    def all_reads(self) -> str:
        """The same as `reads`, in one line."""
        failed, noted = [], []
        for check in self.reads():
            try:
                check.run()
            except ConfigurationError:
                failed.append(check.name)
            except Caution:
                noted.append(check.name)
        more = f"`footwatch doctor --source {self._source}` says what to do"
        if failed:
            raise ConfigurationError(f"the server refuses: {', '.join(failed)}; {more}")
        if noted:
            raise Caution(f"{len(noted)} need a look; {more}")
        return "the server accepts each"

    def subscriptions(self, endpoint: str | None) -> str:
        minutes = self._server.catch_up_minutes
        every = "minute" if minutes == 1 else f"{minutes:g} minutes"
        polling = f"changes are polled for every {every}" if minutes else "nothing polls"
        if not (self._server.subscriptions and self._server.types):
            return f"not used; {polling}"
        try:
            held = subscriptions.ours(self.ehr, endpoint)
        except REFUSALS as error:
            raise Caution(
                f"they cannot be listed ({error}); {_ASK} for system/Subscription.read, or set "
                f"`subscriptions: false`; {polling}"
            ) from error
        if not held:
            raise Caution(f"there are none, and {polling}; run `footwatch subscribe`")
        active = {each.criteria for each in held if each.status == "active"}
        stopped = [each for each in held if each.criteria not in active]
        if dead := [each for each in stopped if each.status != "requested"]:
            said = next((f" ({each.error})" for each in dead if each.error), "")
            names = ", ".join(each.criteria.removesuffix("?") for each in dead)
            raise ConfigurationError(
                f"off or in error: {names}{said}; check that "
                f"the EHR can reach {dead[0].channel.endpoint}, and run `footwatch subscribe` again"
            )
        if stopped:
            raise Caution(
                f"{len(stopped)} are not active yet; if that lasts, {_ASK} to approve them"
            )
        by_type = {criteria.removesuffix("?") for criteria in active if criteria.endswith("?")}
        if by_type and (missing := [kind for kind in self._server.types if kind not in by_type]):
            raise Caution(f"there is none for {', '.join(missing)}; run `footwatch subscribe`")
        return f"{len(active)} are active"

    @property
    def _or_name_vendor(self) -> str:
        return "" if self._server.vendor else ", or set `vendor`"

    @cached_property
    def _samples(self) -> list[str]:
        if not self._patients and not self._server.per_patient:
            with suppress(*REFUSALS):
                found = unpack(self._get(f"Patient?_count={_SAMPLES}").body).entries
                return [entry.resource for entry in found if entry.resource.startswith("Patient/")]
        return self._patients

    def _check(self, name: str, kind: str, attempt: Callable[[], str]) -> Check:
        def run() -> str:
            try:
                return attempt()
            except REFUSALS as error:
                raise _verdict([kind], f"{error}; {self._remedy(kind, error)}") from error

        return Check(name, run)

    def _remedy(self, kind: str, error: Exception) -> str:
        status = error.status if isinstance(error, EhrRefused) else None
        if status == 403 or isinstance(error, PermissionError):
            return (
                f"{_ASK} to let this client read and search {kind} (system/{kind}.read), and "
                "whether the patient's record is restricted"
            )
        if status == 400:
            return f"{_ASK} which parameters it needs, and set `searches`{self._or_name_vendor}"
        if status:
            return f"{_ASK} to turn on {kind}, or leave it out of `types`"
        return f"{_ASK} to look in the server's log"

    def _search(self, search: Search) -> str:
        if not self._samples:
            raise Caution("not tried, for want of a patient; give one with --patient")
        *others, last = self._samples
        for patient in others:
            with suppress(*REFUSALS):
                return self._search_of(search, patient)
        return self._search_of(search, last)

    def _search_of(self, search: Search, patient: str) -> str:
        def run(form: Search) -> Steps[float]:
            yield None
            body = self._get(form.url(patient, count=1)).body
            for name in map(bytes.decode, _LINK.findall(body)):
                self._links.setdefault(name.partition("/")[0], name)
            if self._server.per_patient and form.changed != "none":
                self._get(form.url(patient, time.time(), count=1))
            return 0

        _completed(searches.in_accepted_form(self._server, search, run))
        return "accepted"

    def _changes(self, kind: str) -> str:
        with suppress(EhrRefused):
            self._get(searches.history_url(kind, time.time(), count=1))
            return "by its history"
        try:
            self._get(searches.changes_url(kind, time.time(), count=1))
        except EhrRefused as error:
            if not (searches.is_bad_request(error) and self._server.history):
                raise
            raise Caution(
                "the server wants a patient named, so only known patients are polled; set "
                f"`per_patient`{self._or_name_vendor}, and a `roster`"
            ) from error
        return "by _lastUpdated, which shows no deletes"

    def _read(self, name: str) -> str:
        try:
            self.ehr.patiently("GET", quote(name))
        except EhrRefused as error:
            if error.status not in (404, 410):
                raise
            raise Caution(f"the server links to {name}, and does not have it") from error
        return "accepted"

    def _get(self, url: str) -> Reply:
        reply = self.ehr.patiently("GET", url)
        self.ehr.next_page(reply)  # It must be a Bundle.
        return reply


def _verdict(types: Sequence[str], text: str) -> Exception:
    if set(types) <= set(OPTIONAL_TYPES):
        return Caution(f"{text}; Footwatch can do without it")
    return ConfigurationError(text)


def _completed(steps: Steps[T]) -> T:
    waited = 0.0
    try:
        while (waited := waited + (wait := next(steps) or 0)) <= _EXPORT_PATIENCE_SECONDS:
            time.sleep(wait)
    except StopIteration as end:
        result: T = end.value
        return result
    steps.close()
    raise Caution("its export began, and takes too long to wait for here")
