"""The MLLP listener. A message is acknowledged only once it is in the archive."""

import socket
import socketserver
import ssl
import threading
import time
from dataclasses import dataclass, field
from functools import partial
from ipaddress import ip_address
from typing import Any

import structlog

from footwatch.errors import ConfigurationError
from footwatch.hl7v2.framing import READ_SIZE, framed, frames
from footwatch.runtime.connections import giving_way, hang_up
from footwatch.runtime.logs import fault
from footwatch.site import Hl7Feed, Tls
from footwatch_gateway.hl7v2.receiving import Handler, receive, reject

LARGEST_MESSAGE = 32 << 20
MOST_CONNECTIONS = 64
MOST_BYTES_IN_FLIGHT = 256 << 20
_HANDSHAKE_SECONDS = 10
_ACKNOWLEDGE_SECONDS = 30
# A feed keeps its connection open through quiet hours. A sender that is cut off connects again.
_IDLE_SECONDS = 3_600

log = structlog.get_logger()


@dataclass(eq=False)
class _Peer:
    handle: socket.socket
    address: str
    # When it connected, or last ended a frame. Part of a frame counts for nothing.
    heard_at: float = field(default_factory=time.monotonic)
    has_sent: bool = False
    archiving: bool = False
    buffered: int = 0


class Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    timeout = 0.25
    request_queue_size = 1_024

    def __init__(self, host: str, port: int, feed: Hl7Feed, on_message: Handler) -> None:
        self._feed, self._on_message = feed, on_message
        self._tls = _tls_context(feed.tls) if feed.tls else None
        self._open: set[_Peer] = set()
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
            if not self._admit(peer := _Peer(handle, client_address[0])):
                return
            try:
                self._converse(request, peer)
            except Exception as error:
                # With no acknowledgement the sender keeps the message, and sends it again.
                log.warning("MLLP connection ended", port=self.port, **fault(error))
            finally:
                with self._lock:
                    self._open.discard(peer)

    def server_close(self) -> None:
        super().server_close()
        with self._lock:
            for peer in self._open:
                hang_up(peer.handle)

    def _admit(self, peer: _Peer) -> bool:
        with self._lock:
            if len(self._open) >= MOST_CONNECTIONS:
                log.warning("too many MLLP connections", port=self.port)
                if not (idle := [other for other in self._open if not other.archiving]):
                    return False
                # Those that never sent a message do not crowd out a feed on the same machine.
                self._drop(
                    giving_way(idle, lambda p: (p.address, p.has_sent), lambda p: p.heard_at)
                )
            self._open.add(peer)
        return True

    def _set_buffered(self, peer: _Peer, size: int) -> None:
        with self._lock:
            peer.buffered = size
            if size > READ_SIZE and sum(p.buffered for p in self._open) > MOST_BYTES_IN_FLIGHT:
                waiting = (p for p in self._open if p.buffered > READ_SIZE and not p.archiving)
                self._drop(min(waiting, key=lambda p: p.heard_at, default=peer))

    def _drop(self, peer: _Peer) -> None:
        self._open.discard(peer)
        hang_up(peer.handle)

    def _converse(self, connection: socket.socket, peer: _Peer) -> None:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if self._tls:
            connection.settimeout(_HANDSHAKE_SECONDS)
            connection = self._tls.wrap_socket(connection, server_side=True)
        with connection:
            connection.settimeout(_IDLE_SECONDS)
            on_read = partial(self._set_buffered, peer)
            for frame, whole in frames(connection, LARGEST_MESSAGE, on_read):
                peer.archiving = peer.has_sent = True
                answers = self._answers(frame, whole)
                peer.heard_at, peer.archiving = time.monotonic(), False
                connection.settimeout(_ACKNOWLEDGE_SECONDS)
                connection.sendall(b"".join(map(framed, answers)))
                connection.settimeout(_IDLE_SECONDS)

    def _answers(self, frame: bytes, whole: bool) -> list[bytes]:
        if whole:
            return receive(frame, self._feed, self._on_message)
        return reject(frame, self._feed, f"a frame may hold {LARGEST_MESSAGE >> 20} MB")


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
