"""The options of the commands that train and evaluate on the public cohorts."""

from pathlib import Path
from typing import Annotated

import typer

CARDS = Path("docs/models")


def _holding_cohorts(folder: Path) -> Path:
    if not (folder / "cohorts" / "nhanes").is_dir():
        raise typer.BadParameter(f"{folder} has no cohorts/nhanes folder")
    return folder


Cohorts = Annotated[
    Path,
    typer.Option(
        envvar="FOOTWATCH_DATASETS", callback=_holding_cohorts, help="The public data sets."
    ),
]
Weights = Annotated[Path, typer.Option(dir_okay=False, help="The file to write the model to.")]
CardFolder = Annotated[Path, typer.Option(file_okay=False, help="The folder of model cards.")]
Repeats = Annotated[int, typer.Option(min=1, help="Repeats of five-fold cross-validation.")]
