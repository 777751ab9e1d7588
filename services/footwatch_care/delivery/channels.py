"""The ways out: signed webhooks, and whatever Apprise can reach."""

import base64
import hmac
import string
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from urllib.parse import quote

import httpx2
import msgspec

from footwatch.errors import ConfigurationError
from footwatch.runtime import tracing
from footwatch.runtime.deadline import TimedCall
from footwatch.runtime.settings import WEBHOOK_PREFIX, Settings
from footwatch.site import secret_in
from footwatch_care.settings import Team

# For the whole of one delivery.
TIMEOUT_SECONDS = 10
# Apprise keeps an answer in memory. This ends an endless one after some tens of megabytes.
_MOST_READS = 5_000

# Takes a delivery's id and its JSON payload, and raises Undelivered.
Channel = Callable[[str, bytes], None]


class Undelivered(Exception):
    """Its first line is shown to staff, so it names no URL and no patient.

    A second line may quote the receiver, and is shown only to operators.
    """


def signature(secret: str, delivery: str, timestamp: str, body: bytes) -> str:
    """As the Standard Webhooks specification defines it."""
    signed = hmac.digest(_key(secret), f"{delivery}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(signed).decode()}"


def _key(secret: str) -> bytes:
    """A secret with no prefix is itself the key. Raises ValueError for a malformed one."""
    if not secret.startswith(WEBHOOK_PREFIX):
        return secret.encode()
    encoded = secret.removeprefix(WEBHOOK_PREFIX).rstrip("=")
    if not encoded:
        raise ValueError("the key is empty")
    return base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)


def open_channel(name: str, team: Team, settings: Settings, client: httpx2.Client) -> Channel:
    if team.apprise_env:
        return _apprise(name, secret_in(team.apprise_env))
    secret = secret_in(team.secret_env) if team.secret_env else settings.secret("webhook_secret")
    try:
        _key(secret)
    except ValueError:
        raise ConfigurationError(
            f"team '{name}': {team.secret_env or 'FOOTWATCH_WEBHOOK_SECRET'} must be "
            f"{WEBHOOK_PREFIX} and then base64, such as `openssl rand -base64 32` gives"
        ) from None

    def exchange(headers: dict[str, str], body: bytes) -> httpx2.Response:
        with client.stream("POST", str(team.webhook), content=body, headers=headers) as response:
            # The status is the whole answer. Reading an empty body keeps the connection for reuse.
            if response.status_code == 204 or response.headers.get("content-length") == "0":
                response.read()
            return response

    def post(delivery: str, body: bytes) -> None:
        # The id holds the team's name, and a header is ASCII.
        delivery, now = quote(delivery, string.punctuation + " "), str(int(time.time()))
        headers = {
            "content-type": "application/json",
            "webhook-id": delivery,
            "webhook-timestamp": now,
            "webhook-signature": signature(secret, delivery, now, body),
            **tracing.headers(),
        }
        try:
            response = TimedCall(partial(exchange, headers, body), TIMEOUT_SECONDS).result()
        except (httpx2.HTTPError, OSError) as error:
            raise Undelivered(f"the webhook did not answer ({type(error).__name__})") from error
        if not response.is_success:
            raise Undelivered(f"the webhook answered {response.status_code}")

    return post


def _apprise(name: str, urls: str) -> Channel:
    from footwatch_care.delivery import pagers

    if not (plugins := pagers.destinations(urls)):
        raise ConfigurationError(f"team '{name}': its apprise_env does not hold an Apprise URL")
    # For each page that only some URLs accepted, those URLs, so that a retry leaves them out.
    taken: dict[pagers.Page, set[str]] = {}

    def notify(delivery: str, body: bytes) -> None:
        notice = msgspec.json.decode(body)
        if notice["event"] == "digest":
            title = f"Footwatch: {len(notice['alerts'])} routine foot alerts"
        else:
            again = "" if notice["event"] == "raised" else f" ({notice['event']})"
            title = f"Footwatch: {notice['urgency']} foot alert{again}"
        text = f"{notice['link']}\nReference {delivery}"
        page = pagers.Page(delivery, notice.get("urgency", "routine"), title, text)
        done = taken.pop(page, set())
        calls = {
            url: TimedCall(partial(pagers.send, url, plugin, page), TIMEOUT_SECONDS, _MOST_READS)
            for url, plugin in plugins.items()
            if url not in done
        }
        for url, call in calls.items():
            with suppress(Exception):
                if call.result():
                    done.add(url)
        if failed := sorted({plugins[url] for url in calls.keys() - done}):
            if done:
                taken[page] = done
            raise Undelivered(f"the message was not accepted ({', '.join(failed)})")

    return notify
