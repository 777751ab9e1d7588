"""Runs the commands of docs/integration.md, with only its addresses changed."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.fhir import diabetic
from tests.gateway.ehr_server import EhrServer
from tests.parts.servers import free_port

GUIDE = Path(__file__).parents[2] / "docs" / "integration.md"


def test_the_guide_leads_from_nothing_to_an_alert_and_a_live_feed(tmp_path):
    class Registering(EhrServer):
        def answer(self, *request):
            self.keys = json.loads((tmp_path / "jwks.json").read_text())
            return super().answer(*request)

    script = "\n".join(re.findall(r"```bash\n(.*?)```", GUIDE.read_text(), re.DOTALL))
    port = str(free_port())
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "FOOTWATCH_PORT": port}
    with Registering() as ehr, (tmp_path / "output").open("w") as output:
        for resource in diabetic("exported"):
            ehr.save(resource, days_ago=9)
        ours = {"8080": port, "2575": str(free_port()), "https://ehr.example.org/fhir": ehr.url}
        script = re.sub("|".join(map(re.escape, ours)), lambda match: ours[match[0]], script)
        script += "until api patients/exported; do sleep 1; done"
        options = {"cwd": tmp_path, "env": environment, "stdout": output, "stderr": output}
        shell = subprocess.Popen(["bash", "-ec", script], start_new_session=True, **options)
        try:
            with suppress(subprocess.TimeoutExpired):
                shell.wait(300)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)

    said = (tmp_path / "output").read_text()
    assert shell.wait() == 0, said
    for expected in ["MSA|AA|1", "limb_threat", "L  A1C", "created Observation?", "for 1 patients"]:
        assert expected in said
