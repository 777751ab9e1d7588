"""HAPI FHIR's JPA server, with Subscriptions, `Patient/$merge` and referential integrity."""

import fcntl
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from tests.parts.servers import LocalServer

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build" / "hapi-server"


class LocalHapi(LocalServer):
    """Runs a copy of the launcher that lies beside the data sets. The copy keeps its jars."""

    def __init__(self):
        super().__init__()
        self.address = f"http://127.0.0.1:{self.port}/fhir"
        self.command = ["sh", BUILD / "start.sh", str(self.port)]

    def start(self):
        datasets = Path(os.environ.get("FOOTWATCH_DATASETS", ROOT.parent / "shared" / "data"))
        BUILD.mkdir(parents=True, exist_ok=True)
        # Two test workers must not fetch and compile into one folder at once.
        with (BUILD / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            for file in (datasets.parent / "reference" / "hapi-server").iterdir():
                shutil.copyfile(file, BUILD / file.name)
            super().start(seconds=600)

    def ready(self):
        return "READY" in (self.folder / "output.log").read_text()


@contextmanager
def hapi_server():
    if address := os.environ.get("FOOTWATCH_TEST_HAPI"):
        yield address
    else:
        with LocalHapi() as server:
            yield server.address
