"""The worklist's warnings that events from the EHR have stopped arriving."""

import time
from datetime import datetime

from footwatch.runtime.rpc import PeerUnavailable
from footwatch.v1.gateway_pb2 import ListSourcesRequest
from footwatch_care.app_state import AppState
from footwatch_care.web.wording import span

_CACHE_SECONDS = 5


class FeedMonitor:
    """Asks the gateway at most every few seconds, however many worklists are open."""

    def __init__(self, app: AppState) -> None:
        self._app = app
        self._asked_at = -float("inf")
        self._warnings: list[str] = []

    def warnings(self) -> list[str]:
        if time.monotonic() - self._asked_at > _CACHE_SECONDS:
            self._asked_at = time.monotonic()
            self._warnings = self._ask_gateway()
        return self._warnings

    def _ask_gateway(self) -> list[str]:
        try:
            sources = self._app.peers.gateway.ListSources(ListSourcesRequest(), timeout=1).sources
        except PeerUnavailable:
            return ["The gateway is not answering, so new results may not be arriving."]
        silences = {
            source.name: self._app.now() - datetime.fromisoformat(source.last_event).timestamp()
            for source in sources
            if source.last_event
        }
        if not silences:
            return ["No live event has arrived from the EHR yet."]
        return [
            f"Nothing has come from '{name}' for {span(silence)}, so this list may be out of date."
            for name, silence in silences.items()
            if silence > self._app.care.quiet_feed_hours * 3_600
        ]
