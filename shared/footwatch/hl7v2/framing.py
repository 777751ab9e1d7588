"""MLLP's frames."""

import socket
from collections.abc import Callable, Iterator

START, END = b"\x0b", b"\x1c\r"
READ_SIZE = 1 << 16
# Of a frame that is too large: enough for its header.
KEPT_SIZE = 2_000


def framed(content: bytes) -> bytes:
    return START + content + END


def frames(
    connection: socket.socket, largest: int, on_read: Callable[[int], None]
) -> Iterator[tuple[bytes, bool]]:
    """Each frame's content, and whether that is all of it. One too large keeps only its start.

    After each read, `on_read` is given the size of the unfinished frame.
    """
    buffer, whole = bytearray(), True
    while part := connection.recv(READ_SIZE):
        searched = max(0, len(buffer) - 1)
        buffer += part
        while (end := buffer.find(END, searched)) >= 0:
            yield bytes(buffer[buffer.find(START, 0, end) + 1 : end]), whole
            del buffer[: end + len(END)]
            searched, whole = 0, True
        if len(buffer) > largest:
            del buffer[KEPT_SIZE:-1]
            whole = False
        on_read(len(buffer))
