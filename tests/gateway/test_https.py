"""The HTTP port's limit on connections, over TLS and after connections have ended."""

import shutil
import socket
import ssl
from contextlib import ExitStack

import httpx2

from tests.gateway.certificates import self_signed
from tests.gateway.running import gateway
from tests.gateway.test_blockers import has_ended
from tests.parts.servers import eventually


def test_stalled_handshakes_give_way_and_plain_http_harms_nobody(tmp_path, monkeypatch):
    monkeypatch.setattr("footwatch.runtime.host.MOST_CONNECTIONS", 5)
    certificate, key = self_signed(tmp_path)
    for name, file in [("tls.crt", certificate), ("ca.crt", certificate), ("tls.key", key)]:
        shutil.copy(file, tmp_path / name)
    trust = ssl.create_default_context(cafile=certificate)
    with gateway(tmp_path, tls=tmp_path, https=True) as served, ExitStack() as held:
        address = ("127.0.0.1", served.context.settings.port)
        with socket.create_connection(address, 10) as plain:
            plain.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
            assert eventually(lambda: has_ended(plain))
        stalled = [held.enter_context(socket.create_connection(address, 10)) for _ in range(12)]
        assert httpx2.get(f"{served.url}/fhir/metadata", verify=trust).status_code == 200
        assert eventually(lambda: sum(map(has_ended, stalled)) == 8, 5)


def test_connections_that_have_ended_do_not_count(tmp_path, monkeypatch):
    monkeypatch.setattr("footwatch.runtime.host.MOST_CONNECTIONS", 5)
    with gateway(tmp_path) as served:
        address = ("127.0.0.1", served.context.settings.port)
        with socket.create_connection(address, 10) as quiet:
            for _ in range(20):
                with socket.create_connection(address, 10) as brief:
                    brief.sendall(b"GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n")
                    while brief.recv(4_096):
                        pass
            assert not has_ended(quiet)
