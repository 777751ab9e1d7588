import shutil

import pytest
from typer.testing import CliRunner

from footwatch.store import erased
from footwatch_cli.main import app
from footwatch_cli.operations import erasure
from tests.operations.people import marked, story
from tests.stack import stepped


@pytest.fixture(scope="session")
def two_patients(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two-patients")
    with stepped(folder) as running:
        running.send(*marked(), *story("other"))
    return folder


@pytest.fixture
def site(two_patients, tmp_path):
    """A stopped embedded site's data folder."""
    return shutil.copytree(two_patients, tmp_path / "site")


@pytest.fixture
def footwatch(monkeypatch):
    """Runs a command, checks how it exits, and gives what it printed."""
    for module in (erased, erasure):
        monkeypatch.setattr(module, "REFRESH_SECONDS", 0)

    def run(*arguments, exits=0, typed=None, **settings):
        environment = {f"FOOTWATCH_{name.upper()}": str(value) for name, value in settings.items()}
        result = CliRunner().invoke(
            app, list(map(str, arguments)), typed, environment, catch_exceptions=False
        )
        assert exits in (None, result.exit_code), result.output
        return result.output

    return run
