"""The command itself."""

from pathlib import Path
from typing import Annotated

import typer

from footwatch_cli.errors import plain_errors


def demo(
    check: Annotated[bool, typer.Option("--check", help="Verify it, and exit.")] = False,
    photos: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, help="Use these photos instead of drawing some."
        ),
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="The HTTP port.", show_default="a free one")
    ] = None,
) -> None:
    """Run a simulated hospital, live. Nothing is kept."""
    from footwatch_cli.demo.running import run_demo

    with plain_errors():
        if not run_demo(check, photos, port or 0):
            raise typer.Exit(1)
