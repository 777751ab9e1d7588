"""FHIR Bulk Data: asks for an export, waits for it, and fetches its files."""

import time
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlencode

import httpx2
import msgspec

from footwatch_gateway.ehr.client import Ehr, EhrRefused, with_patience

_MOST_REDIRECTS = 5


class File(msgspec.Struct):
    url: str
    type: str = ""


class Manifest(msgspec.Struct, rename="camel"):
    output: list[File]
    transaction_time: str = ""
    requires_access_token: bool = True
    deleted: list[File] = []
    error: list[File] = []


def start_export(ehr: Ehr, types: Collection[str], group: str | None, since: str | None) -> str:
    """Gives the URL at which to ask how it is going. The group defaults to the roster."""
    group = group or ehr.server.roster_group
    query = {"_type": ",".join(types)} | ({"_since": since} if since else {})
    path = f"Group/{quote(group, safe='')}" if group else "Patient"
    prefer = {"Prefer": "respond-async"}
    reply = ehr.patiently("GET", f"{path}/$export?{urlencode(query)}", headers=prefer)
    if reply.status != 202 or "content-location" not in reply.headers:
        raise EhrRefused("the server did not start an export")
    return reply.headers["content-location"]


def check_export(ehr: Ehr, status_url: str) -> Manifest | float:
    """The manifest, or else the seconds to wait before asking again."""
    reply = ehr.patiently("GET", status_url, headers={"Accept": "application/json"})
    if reply.status == 202:
        return max(reply.retry_after, 0.2)
    manifest: Manifest = reply.decode(Manifest)
    return manifest


def await_export(ehr: Ehr, status_url: str) -> Manifest:
    while not isinstance(found := check_export(ehr, status_url), Manifest):
        time.sleep(found)
    return found


def end_export(ehr: Ehr, status_url: str) -> None:
    """Cancels it, or has its files deleted. A server that will not do so expires them itself."""
    with suppress(EhrRefused, OSError):
        ehr.call("DELETE", status_url)


def fetch(ehr: Ehr, manifest: Manifest, file: File, hosts: Collection[str], into: Path) -> None:
    """From the server itself, or from one of the other hosts that the site allows."""
    url, with_token = file.url, manifest.requires_access_token
    for _ in range(_MOST_REDIRECTS):
        if not ehr.holds(url) and (host := httpx2.URL(url).netloc.decode()) not in map(
            str.lower, hosts
        ):
            raise EhrRefused(f"the export is on {host}; add it to the source's attachment_hosts")
        try:
            with into.open("wb") as sink:
                return with_patience(ehr, partial(ehr.download, url, sink, with_token))
        except EhrRefused as error:
            if error.location is None:
                raise
            url, with_token = error.location, with_token and ehr.holds(error.location)
    raise EhrRefused("the export's file is behind too many redirects")
