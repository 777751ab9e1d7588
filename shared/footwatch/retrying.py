"""What is worth trying again, how long to wait first, and which item made a batch fail."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import sqlalchemy.exc

# The disk, the network or a server is at fault, and not the message or request in hand.
TRANSIENT_ERRORS = (
    OSError,
    MemoryError,
    sqlalchemy.exc.OperationalError,
    sqlalchemy.exc.InterfaceError,
    sqlalchemy.exc.TimeoutError,
)

Item = TypeVar("Item")


def backoff(failures: int, longest: float, first: float = 1) -> float:
    """The seconds to wait after this many earlier failures. Each one doubles it."""
    return min(first * 2.0 ** min(failures, 30), longest)


def isolate(
    batch: Sequence[Item],
    attempt: Callable[[Sequence[Item]], object],
    transient: tuple[type[Exception], ...] = (),
) -> list[tuple[Item, Exception]]:
    """Tries the batch, then each half of a part that fails. Gives the items that fail alone.

    A `transient` error is no item's own, and is raised. Running out of memory never counts as one.
    """
    try:
        if batch:
            attempt(batch)
        return []
    except Exception as error:
        if isinstance(error, transient) and not isinstance(error, MemoryError):
            raise
        if len(batch) == 1:
            return [(batch[0], error)]
    half = len(batch) // 2
    return isolate(batch[:half], attempt, transient) + isolate(batch[half:], attempt, transient)
