"""How a command ends when it cannot go on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer


def fail(message: str) -> NoReturn:
    typer.echo(f"footwatch: {message}", err=True)
    raise typer.Exit(2)


@contextmanager
def plain_errors() -> Iterator[None]:
    """A wrong setting gets its message and no traceback."""
    from footwatch.errors import ConfigurationError

    try:
        yield
    except ConfigurationError as error:
        fail(str(error))
