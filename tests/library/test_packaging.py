import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_generated_code_is_current(tmp_path):
    generate = [sys.executable, ROOT / "scripts/generate_protos.py", tmp_path]
    subprocess.run(generate, check=True, capture_output=True)

    def files(folder):
        return {path.name: path.read_text() for path in (folder / "footwatch/v1").glob("*_pb2*")}

    assert files(tmp_path) and files(tmp_path) == files(ROOT / "shared"), "run `make protos`"


def test_help_loads_no_model_library():
    command = [sys.executable, "-X", "importtime", "-m", "footwatch_cli", "--help"]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded and "assess" in done.stdout
    assert not loaded & {"numpy", "pandas", "onnxruntime", "xgboost", "cv2", "torch", "sqlalchemy"}


def test_the_lock_file_pins_every_package_and_holds_no_url():
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    assert lines and all("==" in line and "://" not in line for line in lines)
