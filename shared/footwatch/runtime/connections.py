"""A port that is full closes its stalest connection, so that idle ones cannot lock others out."""

import socket
import time
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


def giving_way(
    held: Collection[T],
    group: Callable[[T], Hashable],
    active_at: Callable[[T], float],
    weight: Callable[[T], int] = lambda _: 1,
) -> T:
    """The stalest of the heaviest group, so that a sender who takes too much harms only itself."""
    weights: Counter[Hashable] = Counter()
    for one in held:
        weights[group(one)] += weight(one)
    return max(held, key=lambda one: (weights[group(one)], -active_at(one)))


def hang_up(connection: socket.socket) -> None:
    """Whoever is reading, writing or shaking hands on it sees its end, and closes it."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


class _Accepted(socket.socket):
    address: str
    heard_at: float
    among: set["_Accepted"]

    def recv(self, *arguments: Any) -> bytes:
        self.heard_at = time.monotonic()
        return super().recv(*arguments)

    def recv_into(self, *arguments: Any, **options: Any) -> int:
        self.heard_at = time.monotonic()
        return super().recv_into(*arguments, **options)

    def close(self) -> None:
        self.among.discard(self)
        super().close()


class BoundedListener(socket.socket):
    """For one asyncio loop, which tells a server of no connection until its TLS handshake ends."""

    def __init__(self, listening: socket.socket, most: int) -> None:
        super().__init__(fileno=listening.detach())
        self._most, self._closing = most, False
        self._open: set[_Accepted] = set()

    def accept(self) -> tuple[socket.socket, Any]:
        if self._closing:
            # The loop takes connections until this is raised, and must first close the last one.
            self._closing = False
            raise BlockingIOError
        plain, address = super().accept()
        if len(self._open) >= self._most:
            stalest = giving_way(self._open, lambda c: c.address, lambda c: c.heard_at)
            self._open.remove(stalest)
            hang_up(stalest)
            self._closing = True
        accepted = _Accepted(fileno=plain.detach())
        accepted.address, accepted.heard_at = address[0], time.monotonic()
        accepted.among = self._open
        self._open.add(accepted)
        return accepted, address
