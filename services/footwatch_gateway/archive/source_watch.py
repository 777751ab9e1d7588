"""Reports when each source was last heard from, so that a feed that stops can be noticed."""

import time
from collections.abc import Collection

from footwatch.runtime import metrics
from footwatch_gateway.archive.store import Archive


class SourceWatch:
    """It reads the archive, so every replica reports the same, and a restart hides nothing."""

    def __init__(self, archive: Archive, sources: Collection[str]) -> None:
        self._archive, self._sources = archive, sources
        self._heard: dict[str, float] = {}

    def look(self) -> None:
        for source in self._sources:
            if heard := self._archive.last_heard(source):
                self._heard[source] = heard.timestamp()
            if source in self._heard:
                # A time left in the future by a wrong clock would hide a silence until then.
                self._heard[source] = min(self._heard[source], time.time())
                metrics.LAST_EVENT.labels(source).set(self._heard[source])
