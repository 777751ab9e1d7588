"""A port that is full closes its stalest connection, so that idle ones cannot lock others out."""

import socket
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


def giving_way(
    held: Collection[T],
    group: Callable[[T], Hashable],
    active_at: Callable[[T], float],
    weight: Callable[[T], int] = lambda _: 1,
) -> T:
    """The longest idle member of the largest group, so that a greedy sender harms only itself."""
    weights: Counter[Hashable] = Counter()
    for one in held:
        weights[group(one)] += weight(one)
    return max(held, key=lambda one: (weights[group(one)], -active_at(one)))


def hang_up(connection: socket.socket) -> None:
    """Whoever is reading, writing or shaking hands on it sees its end, and closes it."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
