"""Which base URLs are a source's own. `Patient/1` on any other server is somebody else."""

import hashlib
import re
from functools import lru_cache, partial
from urllib.parse import unquote, urlsplit

import msgspec

from footwatch.fhir.references import ELSEWHERE, base_of, literal
from footwatch.site import Site

# JSON may escape its slashes.
_ABSOLUTE = re.compile(
    rb'("(reference|url)"\s*:\s*)("\s*(?:[hH][tT][tT][pP][sS]?:)?\\?/\\?/[^"\\]*(?:\\.[^"\\]*)*")'
)
_DEFAULT_PORTS = {"http": 80, "https": 443}
# A clinician or an organisation may well be in a directory on another server.
_OF_THE_RECORD = ("Patient", "Encounter", "Condition", "Observation", "Media", "Binary")


class Bases:
    """If a source has no URL in the site file, every base URL is taken to be its own."""

    def __init__(self, site: Site) -> None:
        self._own = {
            name: set(map(_plain, urls))
            for name, source in site.sources.items()
            if (urls := [*source.base_urls, *([source.fhir.url] if source.fhir else [])])
        }

    def is_foreign(self, source: str, base: str | None) -> bool:
        return base is not None and source in self._own and _plain(base) not in self._own[source]

    def told_apart(self, source: str, body: bytes) -> bytes:
        """The resource, with no reference to another server that could be taken for our own."""
        return _ABSOLUTE.sub(partial(self._renamed, source), body) if source in self._own else body

    def foreign_in(self, source: str, body: bytes) -> list[str]:
        """The other servers on which the resource names a part of a patient's record."""
        matches = _ABSOLUTE.finditer(body) if source in self._own else ()
        found = filter(None, (self._foreign(source, match) for match in matches))
        return sorted({base for base, kind, _ in found if kind in _OF_THE_RECORD})

    def _foreign(self, source: str, match: re.Match[bytes]) -> tuple[str, str, str] | None:
        """The base, the resource's type and the whole URL."""
        if match[2] == b"url" and b"Binary" not in match[3]:
            return None
        try:
            url = msgspec.json.decode(match[3], type=str)
        except ValueError:
            return None
        if (base := base_of(url)) is None or not self.is_foreign(source, base):
            return None
        kind = "Patient" if "Patient?" in url else (literal(url) or "").partition("/")[0]
        return base, kind, url

    def _renamed(self, source: str, match: re.Match[bytes]) -> bytes:
        if (found := self._foreign(source, match)) is None:
            return match[0]
        base, kind, url = found
        if match[2] == b"url":
            # With a fragment it names no Binary of ours, and can still be fetched.
            return match[1] + msgspec.json.encode(f"{url}#{ELSEWHERE}")
        name = hashlib.sha256(f"{_plain(base)} {literal(url)}".encode()).hexdigest()[:16]
        return match[1] + msgspec.json.encode(f"{kind}/{ELSEWHERE}{name}")


def not_own(base: str) -> str:
    """The warning that the sender and the operator see."""
    return f"{base} is not the source's server; if it is, add it to base_urls in the site file"


@lru_cache(maxsize=1_000)
def _plain(base: str) -> str:
    """Without the scheme, since a server behind a proxy often gives http for https."""
    try:
        parts = urlsplit(base.strip().lower())
        port = "" if parts.port in (None, _DEFAULT_PORTS.get(parts.scheme)) else parts.port
    except ValueError:
        return base
    path = "/".join(filter(None, unquote(parts.path).split("/")))
    return f"{(parts.hostname or '').rstrip('.')}:{port}/{path}"
