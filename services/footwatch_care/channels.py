"""The ways out: signed webhooks, and whatever Apprise can reach."""

import base64
import hmac
import logging
import time
from collections.abc import Callable

import httpx
import msgspec

from footwatch.runtime import tracing
from footwatch.runtime.settings import Settings
from footwatch.site import ConfigurationError, secret_in
from footwatch_care.settings import Team

TIMEOUT_SECONDS = 10

# Takes a delivery's id and its JSON payload, and raises Undelivered.
Channel = Callable[[str, bytes], None]


class Undelivered(Exception):
    """The message is shown to staff, so it names no URL and no patient."""


def signature(secret: str, delivery: str, timestamp: str, body: bytes) -> str:
    """As the Standard Webhooks specification defines it."""
    signed = hmac.digest(secret.encode(), f"{delivery}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(signed).decode()}"


def open_channel(name: str, team: Team, settings: Settings, client: httpx.Client) -> Channel:
    if team.apprise_env:
        return _apprise(name, secret_in(team.apprise_env))
    secret = secret_in(team.secret_env) if team.secret_env else settings.secret("webhook_secret")

    def post(delivery: str, body: bytes) -> None:
        now = str(int(time.time()))
        headers = {
            "content-type": "application/json",
            "webhook-id": delivery,
            "webhook-timestamp": now,
            "webhook-signature": signature(secret, delivery, now, body),
            **tracing.headers(),
        }
        try:
            response = client.post(str(team.webhook), content=body, headers=headers)
        except httpx.HTTPError as error:
            raise Undelivered(f"the webhook did not answer ({type(error).__name__})") from error
        if not response.is_success:
            raise Undelivered(f"the webhook answered {response.status_code}")

    return post


def _apprise(name: str, urls: str) -> Channel:
    import apprise

    # It logs the URLs, which hold passwords.
    logging.getLogger("apprise").setLevel(logging.CRITICAL)
    notifier = apprise.Apprise()
    if not notifier.add(urls):
        raise ConfigurationError(f"team '{name}': its apprise_env does not hold an Apprise URL")

    def notify(delivery: str, body: bytes) -> None:
        notice = msgspec.json.decode(body)
        if notice["event"] == "digest":
            title = f"Footwatch: {len(notice['alerts'])} routine foot alerts"
        else:
            again = "" if notice["event"] == "raised" else f" ({notice['event']})"
            title = f"Footwatch: {notice['urgency']} foot alert{again}"
        text = f"{notice['link']}\nReference {delivery}"
        if not notifier.notify(title=title, body=text, body_format=apprise.NotifyFormat.TEXT):
            raise Undelivered("the message was not accepted")

    return notify
