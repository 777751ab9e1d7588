"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

import typer

SiteOption = Annotated[
    Path | None,
    typer.Option("--site", envvar="FOOTWATCH_SITE", help="The site file.", show_default=False),
]
DataOption = Annotated[
    Path | None,
    typer.Option("--data", help="The data folder.", show_default="footwatch-data", file_okay=False),
]
PortOption = Annotated[int | None, typer.Option(help="The HTTP port.", show_default="8080")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
PathsArgument = Annotated[
    list[Path], typer.Argument(help="Files, or folders of them.", metavar="PATH...")
]


def day_option(help: str) -> Any:
    return typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help=help)
