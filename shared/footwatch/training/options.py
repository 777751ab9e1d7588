"""What the commands that train and evaluate the shipped models share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from footwatch.extras import MissingExtra, explain_missing_extra

CARDS = Path("docs/models")

Datasets = Annotated[
    Path,
    typer.Option(
        envvar="FOOTWATCH_DATASETS", exists=True, file_okay=False, help="The public data sets."
    ),
]
Weights = Annotated[Path, typer.Option(dir_okay=False, help="The file to write the model to.")]
CardFolder = Annotated[Path, typer.Option(file_okay=False, help="The folder of model cards.")]
Repeats = Annotated[int, typer.Option(min=1, help="Repeats of five-fold cross-validation.")]


@contextmanager
def explained(extra: str | None = None) -> Iterator[None]:
    """A missing extra or a wrong file gets its message and no traceback.

    `extra` is the one to ask for, whichever module is missed first.
    """
    try:
        with explain_missing_extra("this command", extra):
            yield
    except MissingExtra as error:
        # Typer would draw a box, and break the command that the user must copy over two lines.
        typer.echo(f"footwatch: {error}", err=True)
        raise typer.Exit(2) from error
    except (OSError, ValueError) as error:
        raise typer.BadParameter(str(error)) from error
