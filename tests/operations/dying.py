"""Runs a command, and sends itself SIGKILL just before the first SQL that matches a pattern."""

import os
import re
import signal
import sys

import sqlalchemy as sa

from footwatch_cli.main import app

if __name__ == "__main__":
    pattern = re.compile(sys.argv.pop(1), re.DOTALL)

    @sa.event.listens_for(sa.Engine, "before_cursor_execute")
    def die(_connection, _cursor, statement, *_):
        if pattern.match(statement.strip()):
            os.kill(os.getpid(), signal.SIGKILL)

    app()
