import base64
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.fhir import diabetic, media
from tests.parts.servers import eventually
from tests.stack import SECRETS, live

pytestmark = pytest.mark.datasets
MIMIC_SITE = Path(__file__).parents[2] / "docs/examples/mimic-site.yaml"


def data(path):
    return Path(os.environ["FOOTWATCH_DATASETS"]) / path


def footwatch(*arguments, **environment):
    command = [sys.executable, "-m", "footwatch_cli", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def assess(*arguments):
    return [json.loads(line) for line in footwatch("assess", "--json", *arguments).splitlines()]


def test_mimic_has_35_patients_with_diabetes_and_3_with_a_foot_ulcer():
    # MIMIC shifts its dates into 2110-2210.
    reports = assess(data("fhir/mimic-iv-demo"), "--site", MIMIC_SITE, "--as-of", "2215-01-01")
    # Thirty more were given insulin in hospital, which is no sign of diabetes.
    assert (len(reports), sum(bool(report["wounds"]) for report in reports)) == (35, 3)


def test_synthea_gives_37_patients_and_a_server_gives_each_the_same_report(tmp_path):
    folder = data("fhir/synthea-bundles")
    reports = assess(folder)
    assert len(reports) == 37
    assert all(len(report["models"]) == 4 for report in reports)
    assert sum("death_5y" in report["survival"] for report in reports) > 20
    with live(tmp_path) as client:
        token = {"FOOTWATCH_INGEST_TOKEN": SECRETS["ingest_token"]}
        footwatch("import", folder, "--url", client.url, **token)
        for report in reports:
            id, wanted = report["patient"].partition("/")[2], report | {"alerts": None}
            eventually(lambda id=id, wanted=wanted: client.patient(id) | {"alerts": None} == wanted)


def test_a_fuseg_photo_pushed_as_media_comes_back_outlined(tmp_path):
    photo = min(data("photos/fuseg/validation/images").iterdir())
    truth = (
        np.asarray(
            Image.open(data("photos/fuseg/validation/labels") / f"{photo.stem}.png").convert("L")
        )
        > 0
    )
    content = {"contentType": "image/png", "data": base64.b64encode(photo.read_bytes()).decode()}
    with live(tmp_path) as client:
        client.send(*diabetic(), media(content))
        wounds = eventually(lambda: client.patient()["photos"][0]["wounds"])
    x, y, width, height = wounds[0]["box"]
    assert truth[y : y + height, x : x + width].sum() > 0.7 * truth.sum()
    assert sum(wound["area_px"] for wound in wounds) == pytest.approx(truth.sum(), rel=0.3)
    assert "area_cm2" not in wounds[0]
