"""The MLLP listener. A message is acknowledged only once it is in the archive."""

import socket
import socketserver
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from ipaddress import ip_address
from itertools import islice
from typing import Any

import structlog

from footwatch.runtime.logs import fault
from footwatch.site import ConfigurationError, Hl7Feed, Tls
from footwatch_gateway.documents import Document, Refused
from footwatch_gateway.hl7v2.message import END, LARGEST_MESSAGE, START, Message, split
from footwatch_gateway.hl7v2.translation import translate

MOST_CONNECTIONS = 16
_HANDSHAKE_SECONDS = 10
# A feed keeps its connection open through quiet hours. A sender that is cut off connects again.
_IDLE_SECONDS = 3_600
_UNKNOWN_SENDER = ["MSH|^~\\&|"]

# Archives a document, and says what was wrong with the entries that it could not take.
Take = Callable[[Document], list[str]]
log = structlog.get_logger()


class Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    timeout = 0.25

    def __init__(self, host: str, port: int, feed: Hl7Feed, take: Take) -> None:
        self._feed, self._take = feed, take
        self._tls = _tls_context(feed.tls) if feed.tls else None
        self._open: set[socket.socket] = set()
        self._lock = threading.Lock()
        try:
            super().__init__((host, port), socketserver.BaseRequestHandler)
        except OSError as error:
            raise ConfigurationError(
                f"MLLP cannot listen on {host}:{port} ({error.strerror})"
            ) from error
        self.port = self.server_address[1]

    def step(self) -> bool:
        self.handle_request()
        return True

    def verify_request(self, request: Any, client_address: Any) -> bool:
        if not any(ip_address(client_address[0]) in network for network in self._feed.senders):
            log.warning("MLLP sender is not among hl7v2.senders", address=client_address[0])
            return False
        return True

    def finish_request(self, request: Any, client_address: Any) -> None:
        # TLS takes over the socket that it is given, and a copy can still end the connection.
        with request.dup() as handle:
            with self._lock:
                if len(self._open) >= MOST_CONNECTIONS:
                    log.warning("too many MLLP connections", port=self.port)
                    return
                self._open.add(handle)
            try:
                self._converse(request)
            except Exception as error:
                # With no acknowledgement the sender keeps the message, and sends it again.
                log.warning("MLLP connection ended", port=self.port, **fault(error))
            finally:
                with self._lock:
                    self._open.remove(handle)

    def server_close(self) -> None:
        super().server_close()
        with self._lock:
            for connection in self._open:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def _converse(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if self._tls:
            connection.settimeout(_HANDSHAKE_SECONDS)
            connection = self._tls.wrap_socket(connection, server_side=True)
        with connection:
            connection.settimeout(_IDLE_SECONDS)
            for frame, whole in _frames(connection):
                answer = self._answer(frame, whole).encode(self._feed.encoding, "replace")
                connection.sendall(START + answer + END)

    def _answer(self, frame: bytes, whole: bool) -> str:
        # The header alone, so that the sender can tell which message was refused.
        try:
            first = frame[:2_000].lstrip().splitlines()[:1]
            header = Message(next(split(b"".join(first), "latin-1")))
        except Refused:
            header = Message(_UNKNOWN_SENDER)
        try:
            if not whole:
                raise Refused(f"a message may hold {LARGEST_MESSAGE >> 20} MB")
            lines, *more = islice(split(frame, self._feed.encoding), 2)
            if more:
                raise Refused("send one message in each frame")
            message = Message(lines)
            errors = self._take(Document("several", translate(message, self._feed)))
        except Refused as error:
            log.warning("HL7 v2 message rejected", port=self.port)
            return header.acknowledgement("R", [str(error)])
        return message.acknowledgement("E" if errors else "A", errors)


def _frames(connection: socket.socket) -> Iterator[tuple[bytes, bool]]:
    """Each frame's content, and whether that is all of it. One too large keeps only its start."""
    buffer, whole = bytearray(), True
    while part := connection.recv(1 << 16):
        searched = max(0, len(buffer) - 1)
        buffer += part
        while (end := buffer.find(END, searched)) >= 0:
            yield bytes(buffer[buffer.find(START, 0, end) + 1 : end]), whole
            del buffer[: end + len(END)]
            searched, whole = 0, True
        if len(buffer) > LARGEST_MESSAGE:
            del buffer[2_000:-1]
            whole = False


def _tls_context(tls: Tls) -> ssl.SSLContext:
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tls.certificate, tls.private_key)
        if tls.client_ca:
            context.load_verify_locations(tls.client_ca)
            context.verify_mode = ssl.CERT_REQUIRED
    except OSError as error:
        raise ConfigurationError(f"hl7v2.tls: its files cannot be used ({error})") from error
    return context
