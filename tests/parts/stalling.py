"""A server that never finishes an answer."""

import threading
from http.server import BaseHTTPRequestHandler

from tests.stack import Listening

_OK = b"HTTP/1.1 200 OK\r\n"
# What it sends at once, what it sends again and again, and the pause between.
STALLS = {
    "silence": (b"", b"", 0.1),
    "status line": (b"HTTP/1.1 200 ", b"O", 0.1),
    "headers": (_OK + b"x-slow: ", b"a", 0.1),
    "trickled body": (_OK + b"content-length: 1000000\r\n\r\n", b"a", 0.1),
    "endless body": (_OK + b"\r\n", b"a" * 65_536, 0.002),
}


class Stalling(Listening):
    """`asked` has each request's body, and `hung_up` says whether a client has left."""

    def __init__(self, stall):
        self.asked, self.hung_up, self._closed = [], False, threading.Event()
        start, more, pause = STALLS[stall]
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                server.asked.append(self.rfile.read(int(self.headers.get("content-length", 0))))
                try:
                    self.wfile.write(start)
                    while not server._closed.wait(pause):
                        self.wfile.write(more)
                except OSError:
                    server.hung_up = True

            do_GET = do_POST

        super().__init__(Handler)

    def release(self):
        self._closed.set()

    def __exit__(self, *_):
        self.release()
        super().__exit__()
