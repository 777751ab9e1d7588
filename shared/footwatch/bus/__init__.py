"""The message bus: one interface, over Kafka or over a log in SQLite.

Delivery is at least once. Messages with one key on one topic keep their order.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

LARGEST_VALUE = 900_000  # Kafka's default limit is a megabyte, with the key and header.


class Message(NamedTuple):
    topic: str
    key: str
    value: bytes = b""
    header: bytes = b""


def group_name(service: str, topic: str) -> str:
    return f"footwatch-{service}.{topic}"


class BusUnavailable(ConnectionError):
    """A passing fault. What was being published may or may not have been."""


class MessageRefused(ValueError):
    """The bus can never take some message of the batch. The others may have been published."""


class Subscription(Protocol):
    """One group's place in one topic. Use it from one thread at a time."""

    def poll(self, limit: int, timeout: float) -> list[Message]:
        """The next messages, waiting up to `timeout` seconds for the first."""

    def commit(self) -> None:
        """Everything polled so far is handled, and the group need not see it again."""

    def rewind(self) -> None:
        """The next poll starts again from the last commit."""

    def lag(self) -> int:
        """How many messages it has yet to poll, as far as it knows."""

    def close(self) -> None:
        """Leaves the group. What was polled since the last commit will be read again."""


class Bus(Protocol):
    def publish(self, batch: Sequence[Message]) -> None:
        """Blocks until every message is durable."""

    def subscribe(self, topic: str, group: str) -> Subscription:
        """A new group starts from the oldest message that is kept."""

    def editions(self, groups: Collection[str]) -> dict[str, set[str]]:
        """For each group, the editions of the reader that its members run (see `fhir.edition`).

        It is empty for a bus whose services all start and stop together.
        """

    def close(self) -> None: ...
