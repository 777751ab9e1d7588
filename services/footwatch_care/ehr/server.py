"""A source's FHIR server, reached through the gateway, which holds the credentials."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec
from msgspec import Struct

from footwatch.fhir.resources import Concept
from footwatch.report import Json
from footwatch.runtime.rpc import InvalidRequest, Peers, PeerUnavailable
from footwatch.site import FhirServer
from footwatch.v1.gateway_pb2 import CallEhrRequest
from footwatch_care.delivery.channels import TIMEOUT_SECONDS, Undelivered
from footwatch_care.store.text import storable

_ISSUE_CODE = re.compile(r"[a-z-]{1,20}")
_LONGEST_OUTCOME = 2_000
_MOST_PAGES = 20


class Refused(Undelivered):
    """The server answered, and did not do it."""


class _Issue(Struct):
    code: str = ""
    details: Concept | None = None
    diagnostics: str = ""
    expression: list[str] = []

    @property
    def text(self) -> str:
        said = (self.details.text if self.details else "", self.diagnostics, *self.expression)
        return " ".join(filter(None, said))


class _Outcome(Struct):
    issue: list[_Issue]


class _Match(Struct):
    resource: Json = {}


class _Link(Struct):
    relation: str = ""
    url: str = ""


class _Page(Struct):
    entry: list[_Match] = []
    link: list[_Link] = []


class Answer(NamedTuple):
    status: int
    body: bytes = b""
    location: str = ""
    etag: str = ""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def decoded(self, shape: Any) -> Any:
        """None if the body does not have that shape."""
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(self.body, type=shape)
        return None

    def failure(self, about: str) -> Undelivered:
        """The first line is for any member of staff. The server's own words follow it."""
        issues = outcome.issue if (outcome := self.decoded(_Outcome)) else []
        codes = ", ".join(sorted({i.code for i in issues if _ISSUE_CODE.fullmatch(i.code)}))
        said = "; ".join(issue.text for issue in issues) or self.body.decode(errors="replace")
        said = storable(re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", said), _LONGEST_OUTCOME)
        summary = f"the EHR answered {self.status}{f' ({codes})' if codes else ''} for {about}"
        # After a server's fault or a time-out, it may have been done all the same.
        unknown = self.status == 408 or (self.status >= 500 and self.status != 501)
        return (Undelivered if unknown else Refused)(f"{summary}\n{said}")


class Server:
    """Each call raises Undelivered if there is no answer."""

    def __init__(self, source: str, settings: FhirServer, peers: Peers) -> None:
        self.source, self._settings, self._peers = source, settings, peers
        self.url = settings.url.rstrip("/")
        self.by_post = settings.write_by == "post"

    def takes(self, kind: str) -> bool:
        return self._settings.write_types is None or kind in self._settings.write_types

    def call(self, method: str, url: str, body: Json | None = None, etag: str = "") -> Answer:
        sent = msgspec.json.encode(body) if body else b""
        request = CallEhrRequest(
            source=self.source, method=method, url=url, fhir_json=sent, if_match=etag
        )
        try:
            got = self._peers.gateway.CallEhr(request, timeout=TIMEOUT_SECONDS)
        except InvalidRequest as error:
            raise Undelivered(f"the gateway could not call the EHR\n{error}") from error
        except PeerUnavailable as error:
            raise Undelivered("the EHR or the gateway did not answer") from error
        return Answer(got.status, got.body, got.location, got.etag)

    def read(self, name: str) -> Answer:
        """Also raises for an answer that says nothing of the resource, and may pass."""
        answer = self.call("GET", quote(name))
        if not answer.ok:
            failure = answer.failure(name.partition("/")[0])
            if answer.status in (401, 429) or not isinstance(failure, Refused):
                raise failure
        return answer

    def search(self, url: str) -> Iterator[list[Json]]:
        """Page by page. It raises rather than end early."""
        about = f"a search of {url.partition('?')[0]}"
        for _ in range(_MOST_PAGES):
            if not (answer := self.call("GET", url)).ok:
                raise answer.failure(about)
            if (page := answer.decoded(_Page)) is None:
                raise Refused(f"the EHR's answer to {about} cannot be read")
            yield [match.resource for match in page.entry]
            if not (url := next((link.url for link in page.link if link.relation == "next"), "")):
                return
        raise Refused(f"the EHR's answer to {about} has over {_MOST_PAGES} pages")
