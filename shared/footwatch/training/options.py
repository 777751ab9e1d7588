"""What the commands that train and evaluate the shipped models share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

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
def explained() -> Iterator[None]:
    """A missing library or a wrong file gets its message and no traceback."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise typer.BadParameter(f"{error.name} is missing: install footwatch[torch]") from error
    except (OSError, ValueError) as error:
        raise typer.BadParameter(str(error)) from error
