"""An EHR's photo server."""

import base64
from functools import cache
from http.server import BaseHTTPRequestHandler

from footwatch_wound.photo.scenes import draw_scene
from tests.stack import Listening


@cache
def jpeg():
    return draw_scene(4, 1)


def inline():
    return {"data": base64.b64encode(jpeg()).decode()}


def allowing(*servers):
    """A site file that lets photos come from these."""
    hosts = [server.url.removeprefix("http://") for server in servers]
    return {"sources": {"ehr": {"attachment_hosts": hosts}}}


class PhotoHost(Listening):
    """Answers 500 for the paths in `failing`."""

    def __init__(self, *failing):
        self.failing, self.asked = set(failing), []
        host = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                host.asked.append(self.path)
                self.send_response(500 if self.path in host.failing else 200)
                self.end_headers()
                self.wfile.write(jpeg())

            def log_message(self, *_):
                pass

        super().__init__(Handler)
