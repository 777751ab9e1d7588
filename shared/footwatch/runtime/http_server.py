"""The HTTP server. It limits its connections, counting those whose TLS handshake has not ended."""

import asyncio
import socket
import time
from dataclasses import dataclass, field
from typing import Any

import structlog
import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from footwatch.runtime.connections import giving_way, hang_up
from footwatch.runtime.logs import fault

_RETRY_ACCEPT_SECONDS = 1

log = structlog.get_logger()


@dataclass(eq=False)
class _Peer:
    connection: socket.socket
    address: str
    heard_at: float = field(default_factory=time.monotonic)


class _Protocol(HttpToolsProtocol):
    """Notes when its peer last sent anything."""

    def __init__(self, peer: _Peer, **options: Any) -> None:
        super().__init__(**options)
        self._peer = peer

    def data_received(self, data: bytes) -> None:
        self._peer.heard_at = time.monotonic()
        super().data_received(data)


class BoundedServer(uvicorn.Server):
    """With `most` connections open, it closes an idle one to let the next one in.

    It accepts them itself, because the event loop tells of none until its handshake has ended.
    """

    def __init__(self, config: uvicorn.Config, listener: socket.socket, most: int) -> None:
        super().__init__(config)
        self._listener, self._most = listener, most
        self._peers: set[_Peer] = set()
        # The loop keeps only weak references to its tasks.
        self._handshakes: set[asyncio.Task[None]] = set()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets=[])
        self._listener.setblocking(False)
        self._accepting = asyncio.create_task(self._accept())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._accepting.cancel()
        await super().shutdown(sockets=[self._listener])

    async def _accept(self) -> None:
        while True:
            try:
                connection, address = await asyncio.get_running_loop().sock_accept(self._listener)
            except ConnectionAbortedError:
                continue
            except OSError as error:
                # The process is out of files or memory, for now.
                log.warning("could not accept a connection", **fault(error))
                await asyncio.sleep(_RETRY_ACCEPT_SECONDS)
                continue
            self._make_room()
            self._peers.add(peer := _Peer(connection, address[0]))
            self._handshakes.add(handshake := asyncio.create_task(self._connect(peer)))
            handshake.add_done_callback(self._handshakes.discard)

    def _make_room(self) -> None:
        if len(self._peers) >= self._most:
            self._peers = {peer for peer in self._peers if peer.connection.fileno() != -1}
        if len(self._peers) >= self._most:
            stalest = giving_way(self._peers, lambda p: p.address, lambda p: p.heard_at)
            self._peers.remove(stalest)
            hang_up(stalest.connection)

    async def _connect(self, peer: _Peer) -> None:
        def protocol() -> _Protocol:
            state = {"server_state": self.server_state, "app_state": self.lifespan.state}
            return _Protocol(peer, config=self.config, **state)

        loop = asyncio.get_running_loop()
        try:
            await loop.connect_accepted_socket(protocol, peer.connection, ssl=self.config.ssl)
        except OSError:
            self._peers.discard(peer)  # The handshake failed, and the loop has closed the socket.
