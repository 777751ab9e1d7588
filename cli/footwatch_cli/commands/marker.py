"""`footwatch marker`: the printable cards that give a photo its scale."""

from pathlib import Path
from typing import Annotated

import typer


def marker(
    out: Annotated[Path, typer.Argument(dir_okay=False, help="The PDF to write.")] = Path(
        "footwatch-marker.pdf"
    ),
) -> None:
    """Write a sheet of marker cards. With one beside a wound, photos give centimetres."""
    from footwatch_wound.marker.sheet import sheet_pdf

    if out.suffix.lower() != ".pdf":
        raise typer.BadParameter("the sheet is a PDF, so its name must end in .pdf")
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(sheet_pdf())
    typer.echo(f'Wrote {out}. Print it at 100% ("actual size") and check the 100 mm bar.')
