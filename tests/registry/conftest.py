import pytest
from typer.testing import CliRunner

from footwatch_cli.main import app


@pytest.fixture
def footwatch(tmp_path):
    def run(*arguments, exit_code=0):
        result = CliRunner().invoke(app, [*map(str, arguments), "--data", str(tmp_path / "data")])
        assert result.exit_code == exit_code, (result.output, result.exception)
        return result

    return run
