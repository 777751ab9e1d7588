"""Photos that the EHR sends as a URL."""

from functools import partial

import httpx2

from footwatch.runtime.deadline import TimedCall
from footwatch.site import Source
from footwatch_wound.photo.limits import MAX_BYTES

_TRY_AGAIN = (408, 429)


class NotFetched(Exception):
    """Asking again would not help. The message is for the clinician who looks for the photo."""


class HostFailed(Exception):
    """Asking again may help. The message is for the clinician too."""


def address_of(url: str, source: Source) -> httpx2.URL:
    """Raises NotFetched unless it is on one of the source's own hosts."""
    try:
        address = httpx2.URL(url)
    except httpx2.InvalidURL:
        raise NotFetched("The photo's address is not a URL.") from None
    if not address.host:
        raise NotFetched("The photo's Binary has not been sent.")
    allowed = {host.lower() for host in source.attachment_hosts}
    if address.scheme not in ("http", "https") or address.netloc.decode() not in allowed:
        raise NotFetched("The photo's host is not among this source's attachment_hosts.")
    return address


def fetch(url: str, source: Source, seconds: float) -> bytes:
    """The whole download has `seconds`, and no redirect is followed."""
    try:
        return TimedCall(partial(_download, address_of(url, source), seconds), seconds).result()
    except (httpx2.HTTPError, OSError) as error:
        raise HostFailed("The photo's host cannot be reached, or is too slow.") from error


def _download(address: httpx2.URL, seconds: float) -> bytes:
    headers = {"Accept": "image/*"}
    with httpx2.stream("GET", address, timeout=min(seconds, 20), headers=headers) as response:
        if not response.is_success:
            passing = response.is_server_error or response.status_code in _TRY_AGAIN
            failure = HostFailed if passing else NotFetched
            raise failure(f"The photo's host answered {response.status_code}.")
        content = bytearray()
        for part in response.iter_bytes():
            content += part
            if len(content) > MAX_BYTES:
                raise NotFetched(f"The photo is over {MAX_BYTES // 10**6} MB.")
        return bytes(content)
