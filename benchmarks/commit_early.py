"""`footwatch`, with a consumer that commits its offsets before it handles a batch.

The chaos run starts this in its place, to show that its check notices lost events.
"""

import time
from collections.abc import Sequence

from footwatch.bus import Message
from footwatch.runtime.consumer import Consumer
from footwatch_cli.main import app

_handle = Consumer._handle_or_set_aside


def _commit_first(consumer: Consumer, batch: Sequence[Message]) -> None:
    consumer._subscription.commit()
    time.sleep(2)  # so that Kafka has the commit, and a kill is likely to fall in the gap
    _handle(consumer, batch)


Consumer._handle_or_set_aside = _commit_first
app()
