"""The client for a source's FHIR server. Its token goes to that server and no other."""

import io
import ssl
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import IO, Any, Literal, TypeVar

import httpx2
import msgspec

from footwatch.errors import ConfigurationError
from footwatch.site import FhirServer, secret_in
from footwatch_gateway.ehr.smart import SmartClient
from footwatch_gateway.parsing.characters import mended_json
from footwatch_gateway.parsing.documents import Refused

FHIR_JSON = "application/fhir+json"
LARGEST_REPLY = 64 << 20
_TIMEOUT_SECONDS = 30
_USUAL_WAIT_SECONDS = 5
_LONGEST_WAIT_SECONDS = 3_600
_MOST_PAUSES = 50

T = TypeVar("T")


class EhrRefused(Exception):
    """The server will not do this. The message may quote it, so it is never logged."""

    def __init__(self, text: str, status: int = 0, location: str | None = None) -> None:
        super().__init__(text)
        self.status, self.location = status, location


class EhrFailed(ConnectionError):
    """The server answered with a fault of its own."""


# The ways in which a server turns down a resource type that it lacks, or that is out of scope.
REFUSALS = (EhrRefused, EhrFailed, PermissionError)


class CannotSignIn(PermissionError):
    """The token endpoint gave no token, so no request can be made."""


class EhrBusy(ConnectionError):
    """The server asked for a pause. `Ehr.pause` says how much of it is left."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx2.Headers
    body: bytes

    def decode(self, shape: type[Any]) -> Any:
        try:
            return msgspec.json.decode(mended_json(self.body), type=shape, strict=False)
        except (ValueError, RecursionError, Refused) as error:
            raise EhrRefused(f"the server's reply cannot be read: {error}") from error

    @property
    def server_time(self) -> float:
        return _moment(self.headers.get("date", "")) or time.time()

    @property
    def retry_after(self) -> float:
        said = self.headers.get("retry-after", "")
        if said.isdecimal():
            return min(int(said[:9]), _LONGEST_WAIT_SECONDS)
        if until := _moment(said):
            return min(max(0, until - self.server_time), _LONGEST_WAIT_SECONDS)
        return _USUAL_WAIT_SECONDS


class _Link(msgspec.Struct):
    relation: str = ""
    url: str = ""


class _Page(msgspec.Struct, rename="camel"):
    resource_type: Literal["Bundle"]
    link: list[_Link] = []


class _Status(msgspec.Struct):
    status: str = ""


class _Answered(msgspec.Struct):
    response: _Status | None = None


class _Answers(msgspec.Struct):
    entry: list[_Answered] = []


class _Discovery(msgspec.Struct):
    token_endpoint: str


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 300
    scope: str | None = None


class Ehr:
    """Raises EhrRefused for a refusal, and OSError for a fault that may pass."""

    def __init__(self, server: FhirServer) -> None:
        self.server = server
        self.base = httpx2.URL(server.url.rstrip("/") + "/")
        self.smart = None
        if server.client_id and server.private_key:
            self.smart = SmartClient(
                server.client_id, server.private_key, server.key_id, " ".join(server.scopes)
            )
        self._token = secret_in(server.token_env) if server.token_env else None
        self._renew_at = self._quiet_until = 0.0
        self._granted: str | None = None
        self._signing_in = threading.Lock()
        try:
            trust = ssl.create_default_context(cafile=server.ca_file)
        except OSError as error:
            raise ConfigurationError(f"{server.ca_file}: {error}") from error
        self._http = httpx2.Client(verify=trust, timeout=_TIMEOUT_SECONDS)

    @property
    def pause(self) -> float:
        return max(0, self._quiet_until - time.monotonic())

    def granted_scopes(self) -> list[str] | None:
        """Signs in. None if the token is a fixed one, or the server does not say."""
        self._authorization()
        return None if self._granted is None else self._granted.split()

    def holds(self, url: str) -> bool:
        address = self._address(url)
        return (address.scheme, address.netloc) == (self.base.scheme, self.base.netloc)

    def call(
        self,
        method: str,
        url: str,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        any_status: bool = False,
    ) -> Reply:
        """`url` is relative to the server's base, or one that the server gave.

        With `any_status`, a refusal or a fault of the server's is a reply like any other.
        """
        if not self.holds(url):
            host = self._address(url).netloc.decode()
            raise EhrRefused(f"the server pointed to another host, {host}")
        # HAPI would answer a search that is repeated within a minute with its earlier result.
        sent = {"Accept": FHIR_JSON, "Cache-Control": "no-cache"}
        sent |= {"Content-Type": FHIR_JSON} if body else {}
        return self._signed(
            method, url, sent | dict(headers or {}), content=body, any_status=any_status
        )

    def transact(self, bundle: bytes) -> None:
        reply = self.call("POST", "", bundle)
        # A server with no transactions runs it as a batch, and answers 200 whatever failed.
        answers = reply.decode(_Answers).entry if reply.body else []
        codes = [answer.response.status[:3] for answer in answers if answer.response]
        if failed := [int(code) for code in codes if code.isdecimal() and code >= "400"]:
            said = f"the server answered {failed[0]} to an entry"
            raise EhrFailed(said) if any(map(_may_pass, failed)) else EhrRefused(said, failed[0])

    def patiently(
        self,
        method: str,
        url: str,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        return with_patience(self, lambda: self.call(method, url, body, headers))

    def download(self, url: str, into: IO[bytes], with_token: bool) -> None:
        """A bulk export's file, of any size. The caller vouches for its host."""
        send = self._signed if with_token else self._send
        send("GET", url, {"Accept": "application/fhir+ndjson"}, into=into)

    def next_page(self, reply: Reply) -> str | None:
        page: _Page = reply.decode(_Page)
        return next((link.url for link in page.link if link.relation == "next"), None)

    def close(self) -> None:
        self._http.close()

    def _address(self, url: str) -> httpx2.URL:
        try:
            return self.base.join(url) if url else httpx2.URL(self.server.url.rstrip("/"))
        except httpx2.InvalidURL as error:
            raise EhrRefused("the server gave an address that is not a URL") from error

    def _signed(self, method: str, url: str, headers: dict[str, str], **options: Any) -> Reply:
        with suppress(_SignedOut):
            return self._send(method, url, headers | self._authorization(), **options)
        # A token can be revoked before its time.
        self._renew_at = 0
        return self._send(method, url, headers | self._authorization(), **options)

    def _authorization(self) -> dict[str, str]:
        with self._signing_in:
            if self.smart and time.monotonic() >= self._renew_at:
                try:
                    grant = self._sign_in(self.smart)
                except (EhrRefused, EhrFailed, _SignedOut) as error:
                    # The request itself was not refused, so it must wait until sign-in works.
                    raise CannotSignIn(f"could not sign in: {error}") from error
                self._token, self._granted = grant.access_token, grant.scope
                self._renew_at = time.monotonic() + 0.8 * grant.expires_in
            return {"Authorization": f"Bearer {self._token}"} if self._token else {}

    def _sign_in(self, smart: SmartClient) -> _Grant:
        accept = {"Accept": "application/json"}
        url = self.server.token_url
        if url is None:
            found = self._send("GET", ".well-known/smart-configuration", accept)
            url = found.decode(_Discovery).token_endpoint
            if not url.startswith("https://") and not self.holds(url):
                raise EhrRefused("its token endpoint is not https")
        grant: _Grant = self._send("POST", url, accept, data=smart.token_request(url)).decode(
            _Grant
        )
        return grant

    def _send(
        self,
        method: str,
        url: str,
        headers: dict[str, str],
        into: IO[bytes] | None = None,
        any_status: bool = False,
        **options: Any,
    ) -> Reply:
        if self.pause:
            raise EhrBusy("the server asked for a pause")
        body = io.BytesIO()
        try:
            with self._http.stream(method, self._address(url), headers=headers, **options) as got:
                for part in got.iter_bytes():
                    (into if into is not None and got.is_success else body).write(part)
                    if body.tell() > LARGEST_REPLY:
                        raise EhrRefused(f"the server's reply is over {LARGEST_REPLY >> 20} MB")
        except httpx2.ReadTimeout as error:
            raise EhrFailed(f"the server gave no answer in {_TIMEOUT_SECONDS} seconds") from error
        except httpx2.RequestError as error:
            raise ConnectionError(f"the server cannot be reached: {error}") from error
        reply = Reply(got.status_code, got.headers, body.getvalue())
        if got.is_success:
            return reply
        said = f"the server answered {reply.status}"
        if reply.status == 429 or (reply.status == 503 and "retry-after" in reply.headers):
            self._quiet_until = time.monotonic() + max(reply.retry_after, 0.1)
            raise EhrBusy(said)
        if reply.status == 401:
            raise _SignedOut(f"{said}; check the source's credentials")
        if any_status:
            return reply
        if _may_pass(reply.status):
            raise EhrFailed(said)
        moved = str(got.next_request.url) if got.next_request else None
        words = reply.body[:300].decode(errors="replace").strip()
        raise EhrRefused(f"{said}: {words}" if words else said, reply.status, moved)


def with_patience(ehr: Ehr, attempt: Callable[[], T]) -> T:
    """For a command, which can sleep through each pause that the server asks for."""
    for _ in range(_MOST_PAUSES):
        with suppress(EhrBusy):
            return attempt()
        time.sleep(ehr.pause)
    return attempt()


class _SignedOut(PermissionError):
    pass


def _may_pass(status: int) -> bool:
    return status in (408, 409, 429) or (status >= 500 and status != 501)


def _moment(http_date: str) -> float | None:
    try:
        return parsedate_to_datetime(http_date).timestamp()
    except ValueError:
        return None
