"""Photos that the EHR sends as a URL."""

import httpx

from footwatch.site import Source
from footwatch_wound.decoding import MAX_BYTES

_TRY_AGAIN = (408, 429)


class NotFetched(Exception):
    """Asking again would not help. The message is for the clinician who looks for the photo."""


def fetch(url: str, source: Source) -> bytes:
    """Only from the source's own hosts, and no redirect is followed. A passing fault is OSError."""
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        raise NotFetched("The photo's address is not a URL.") from None
    if not address.host:
        raise NotFetched("The photo's Binary has not been sent.")
    allowed = {host.lower() for host in source.attachment_hosts}
    if address.scheme not in ("http", "https") or address.netloc.decode() not in allowed:
        raise NotFetched("The photo's host is not among this source's attachment_hosts.")
    try:
        with httpx.stream("GET", address, timeout=20, headers={"Accept": "image/*"}) as response:
            if response.is_server_error or response.status_code in _TRY_AGAIN:
                raise ConnectionError(f"the photo's host answered {response.status_code}")
            if not response.is_success:
                raise NotFetched(f"The photo's host answered {response.status_code}.")
            content = bytearray()
            for part in response.iter_bytes():
                content += part
                if len(content) > MAX_BYTES:
                    raise NotFetched(f"The photo is over {MAX_BYTES // 10**6} MB.")
            return bytes(content)
    except httpx.TransportError as error:
        raise ConnectionError("the photo's host cannot be reached") from error
