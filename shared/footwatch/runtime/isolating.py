"""Finding the few items that make a whole batch fail."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def isolate(
    batch: Sequence[Item],
    attempt: Callable[[Sequence[Item]], object],
    passing: tuple[type[Exception], ...] = (),
) -> list[tuple[Item, Exception]]:
    """Tries the batch, then each half of a part that fails. Gives the items that fail alone.

    A `passing` fault is no item's own, and is raised. Running out of memory never counts as one.
    """
    try:
        if batch:
            attempt(batch)
        return []
    except Exception as error:
        if isinstance(error, passing) and not isinstance(error, MemoryError):
            raise
        if len(batch) == 1:
            return [(batch[0], error)]
    half = len(batch) // 2
    return isolate(batch[:half], attempt, passing) + isolate(batch[half:], attempt, passing)
