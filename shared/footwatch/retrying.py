"""What is worth trying again, how long to wait first, and which item made a batch fail."""

import errno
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
# Waiting mends none of these.
_ABOUT_ONE_FILE = (errno.ENAMETOOLONG, errno.EISDIR, errno.EFBIG, errno.EMSGSIZE)

Item = TypeVar("Item")


def backoff(failures: int, longest: float, first: float = 1) -> float:
    """The seconds to wait after this many earlier failures. Each one doubles it."""
    return min(first * 2.0 ** min(failures, 30), longest)


def isolate(
    batch: Sequence[Item],
    attempt: Callable[[Sequence[Item]], object],
    transient: tuple[type[Exception], ...] = (),
    on_failure: Callable[[Item, Exception], object] | None = None,
) -> list[tuple[Item, Exception]]:
    """Tries the batch, then each half of a part that fails. Returns the items that fail alone.

    Parts are tried in order, so `attempt` must be safe to repeat. A `transient` error is raised
    at once. Running out of memory, or a fault of one file, never counts as transient.

    `on_failure` is called for each such item before any later one is tried, and may raise to stop.
    """
    try:
        if batch:
            attempt(batch)
        return []
    except Exception as error:
        if _is_transient(error, transient):
            raise
        if len(batch) == 1:
            if on_failure:
                on_failure(batch[0], error)
            return [(batch[0], error)]
    half = len(batch) // 2
    first = isolate(batch[:half], attempt, transient, on_failure)
    return first + isolate(batch[half:], attempt, transient, on_failure)


def _is_transient(error: Exception, kinds: tuple[type[Exception], ...]) -> bool:
    about_one_file = isinstance(error, OSError) and error.errno in _ABOUT_ONE_FILE
    return isinstance(error, kinds) and not isinstance(error, MemoryError) and not about_one_file
