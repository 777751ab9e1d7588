import functools
import os
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from footwatch_wound.photo.analysis import Analyzer
from footwatch_wound.photo.scenes import render


@pytest.fixture(scope="session")
def analyzer():
    return Analyzer()


@pytest.fixture(scope="session")
def scene():
    """A drawn sole with a wound of 4 cm², beside the marker."""
    return render(4, seed=1, tilt_degrees=10)


@pytest.fixture(scope="session")
def datasets():
    return Path(os.environ["FOOTWATCH_DATASETS"])


@pytest.fixture(scope="session")
def run():
    """Run a command function as it would be run from a shell."""

    @functools.cache
    def app_for(command):
        app = typer.Typer()
        app.command()(command)
        return app

    def invoke(command, *arguments):
        return CliRunner().invoke(app_for(command), map(str, arguments), catch_exceptions=False)

    return invoke
