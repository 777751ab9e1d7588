"""The programs from scripts/install-deploy-tools, and the chart as Helm renders it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
CHART = ROOT / "charts/footwatch"
EXAMPLE = CHART / "examples/values.yaml"


def program(name):
    path = f"{ROOT / 'build/deploy-tools/bin'}{os.pathsep}{os.environ['PATH']}"
    found = shutil.which(name, path=path)
    assert found, f"{name} is missing: run scripts/install-deploy-tools"
    return found


def helm(*arguments, values=None, kubeconfig=os.devnull):
    """With the example's values, and these over them."""
    command = [program("helm"), *arguments, "-f", EXAMPLE, "-f", "-"]
    home = {"PATH": os.environ["PATH"], "KUBECONFIG": str(kubeconfig)}
    home["HOME"] = str(Path(kubeconfig).parent)
    given = json.dumps(values or {})
    return subprocess.run(command, input=given, capture_output=True, text=True, env=home)


def rendered(values=None):
    """Each object, by kind and name."""
    done = helm("template", "fw", CHART, "--namespace", "feet", values=values)
    assert done.returncode == 0, done.stderr
    found = filter(None, yaml.safe_load_all(done.stdout))
    return {(each["kind"], each["metadata"]["name"]): each for each in found}
