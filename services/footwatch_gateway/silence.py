"""Reports when each source was last heard from, so that a feed that stops can be noticed."""

import math
import time
from collections.abc import Collection

from footwatch.runtime import metrics
from footwatch_gateway.archive import Archive

_EVERY_SECONDS = 5


class SourceWatch:
    """It reads the archive, so every replica reports the same, and a restart hides nothing."""

    def __init__(self, archive: Archive, sources: Collection[str]) -> None:
        self._archive, self._sources = archive, sources
        self._looked_at = -math.inf

    def step(self) -> bool:
        if time.monotonic() - self._looked_at > _EVERY_SECONDS:
            for source in self._sources:
                if heard := self._archive.last_heard(source):
                    metrics.LAST_EVENT.labels(source).set(heard.timestamp())
            self._looked_at = time.monotonic()
        return False
