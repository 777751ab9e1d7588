"""One notice to one Apprise URL, sent so that a pager service opens an incident for it."""

import logging
from typing import Any, NamedTuple

import apprise
from apprise.plugins import url_to_dict
from apprise.utils.parse import parse_urls

from footwatch.findings import URGENCIES

# It logs the URLs, which hold passwords.
logging.getLogger("apprise").setLevel(logging.CRITICAL)


class Page(NamedTuple):
    # The delivery's id. A retry joins its incident, and any other notice opens a new one: an
    # incident that somebody has acknowledged would take in a worse sign and page nobody.
    key: str
    urgency: str
    title: str
    text: str


class _Plugin(NamedTuple):
    """A plugin's options, under the names that its constructor gives them."""

    # The `action` that opens an incident.
    opens: str = ""
    # The option by which the service tells incidents apart.
    key: str = ""
    # The option for severity, and its value for each of URGENCIES.
    severity: str = ""
    levels: tuple[str, ...] = ()


_P_LEVELS = ("P1", "P2", "P3")
_PLUGINS = {
    "Amonit": _Plugin("trigger", "alias", "priority", _P_LEVELS),
    "FireHydrant": _Plugin("trigger", "dedup", "level", ("fatal", "error", "warn")),
    "GoAlert": _Plugin("trigger", "dedup"),
    "ILert": _Plugin("trigger", "dedup", "priority", ("high", "high", "low")),
    "IncidentIO": _Plugin("trigger", "dedup"),
    "Jira": _Plugin("new", "alias", "priority", _P_LEVELS),
    "Opsgenie": _Plugin("new", "alias", "priority", _P_LEVELS),
    "OpsiMate": _Plugin("trigger", "dedup", "severity", ("critical", "warning", "info")),
    "PagerDuty": _Plugin("trigger", "dedup", "severity", ("critical", "error", "warning")),
    "PagerTree": _Plugin("create", "thirdparty", "urgency", ("critical", "high", "low")),
    "SIGNL4": _Plugin("trigger", "external_id"),
    # Whether a warning opens an incident there depends on the account's settings.
    "Splunk": _Plugin("critical", "entity_id"),
    "Squadcast": _Plugin("trigger", "dedup", "priority", _P_LEVELS),
    "TeamPager": _Plugin("trigger", "dedup"),
    "Gotify": _Plugin(severity="priority", levels=("emergency", "high", "normal")),
    "Ntfy": _Plugin(severity="priority", levels=("max", "high", "default")),
    "Prowl": _Plugin(severity="priority", levels=("emergency", "high", "normal")),
    "Pushover": _Plugin(severity="priority", levels=("emergency", "high", "normal")),
}
# These take no key, or pass the notice on to a service that we cannot see.
_KNOWN_BY_TITLE = ("AppriseAPI", "BetterStack", "Flowtriq", "Spike", "XMatters")


def destinations(text: str) -> dict[str, str]:
    """Each URL in the text, with its plugin's name. Empty unless Apprise can use every one."""
    urls = parse_urls(text)  # type: ignore[no-untyped-call]
    plugins = {url: apprise.Apprise.instantiate(url) for url in urls}
    if any(plugin is None for plugin in plugins.values()):
        return {}
    return {url: type(plugin).__name__.removeprefix("Notify") for url, plugin in plugins.items()}


def send(url: str, name: str, page: Page) -> bool:
    """Whether a request was made and accepted. Calls share no state, so any may run at once."""
    # With no timeout of its own, Apprise sends from the calling thread.
    asset = apprise.AppriseAsset(async_mode=False, service_timeout=0)
    plugin: Any = apprise.Apprise.instantiate(_options(url, name, page), asset)
    if plugin is None:
        return False
    requests, throttle = 0, plugin.throttle

    def counted(*arguments: Any, **named: Any) -> None:
        nonlocal requests
        requests += 1
        throttle(*arguments, **named)

    # Every plugin calls this before a request. Some report success without making one.
    plugin.throttle = counted
    try:
        accepted = apprise.Apprise(plugin, asset).notify(
            page.text,
            f"{page.title} {page.key}" if name in _KNOWN_BY_TITLE else page.title,
            # To a pager service, INFO is a note on an old incident and SUCCESS is its end.
            "failure" if page.urgency == "emergency" else "warning",
            apprise.NotifyFormat.TEXT,
        )
    finally:
        del plugin.throttle
    return bool(accepted and requests)


def _options(url: str, name: str, page: Page) -> dict[str, Any]:
    options: dict[str, Any] = url_to_dict(url)  # type: ignore[no-untyped-call]
    # An optional URL would report its failure as success, and the courier does the retrying.
    options |= {"optional": False, "retry": 0}
    known = _PLUGINS.get(name, _Plugin())
    if known.opens:
        options["action"] = known.opens
        # SIGNL4's and PagerTree's other ways to end an incident, or to name it.
        options.pop("status", None)
        for field in ("event_type", "id"):
            options.get("payload_extras", {}).pop(field, None)
    if known.key:
        given = (options.get(known.key) or "").strip("/")
        options[known.key] = f"{given}-{page.key}" if given else page.key
    if known.severity and not options.get(known.severity):
        options[known.severity] = known.levels[URGENCIES.index(page.urgency)]
    return options
