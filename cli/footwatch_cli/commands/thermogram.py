"""`footwatch thermogram`: compare the temperatures of two soles, with no server."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from footwatch.extras import explain_missing_extra
from footwatch_cli.errors import plain_errors

if TYPE_CHECKING:
    from footwatch_wound.thermal.soles import Side, Sole

_FILE = "A CSV matrix in °C, a 16-bit TIFF or a radiometric FLIR JPEG."
_RESEARCH_ONLY = "Research use only: it tells older people with diabetes from young controls."


def thermogram(
    left: Annotated[Path, typer.Argument(help=f"The patient's left sole. {_FILE}")],
    right: Annotated[Path, typer.Argument(help="The right sole; the same file if it shows both.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    difference_map: Annotated[
        Path | None, typer.Option("--map", dir_okay=False, help="Write the differences as a JPEG.")
    ] = None,
    tiff_gain: Annotated[float, typer.Option(help="°C for each count of a TIFF.")] = 0.01,
    tiff_offset: Annotated[float, typer.Option(help="°C at a TIFF's count of 0.")] = -273.15,
    research: Annotated[
        bool, typer.Option("--research", help=f"Add the diabetic-pattern score. {_RESEARCH_ONLY}")
    ] = False,
) -> None:
    """Give each sole's thermal change index, and the sites that differ by over 2.2 °C."""
    from footwatch_wound.thermal.analysis import analyse_soles, in_words
    from footwatch_wound.thermal.asymmetry import compare

    scale = tiff_gain, tiff_offset
    soles = _read(left, "left", scale), _read(right, "right", scale)
    report = analyse_soles(*soles)
    fields, lines = asdict(report), in_words(report)
    if research:
        with plain_errors(), explain_missing_extra("--research"):
            from footwatch_wound.thermal.pattern import pattern_scores

        scores = {"left": pattern_scores(soles[0]), "right": pattern_scores(soles[1])}
        fields["diabetic_pattern"] = {**scores, "note": _RESEARCH_ONLY}
        lines += [f"Diabetic pattern, {side}: {s['foot']:.2f}" for side, s in scores.items()]
        lines.append(_RESEARCH_ONLY)
    if difference_map:
        difference_map.parent.mkdir(parents=True, exist_ok=True)
        difference_map.write_bytes(compare(*soles).picture())
    typer.echo(json.dumps(fields) if as_json else "\n".join(lines))


def _read(file: Path, side: Side, tiff_scale: tuple[float, float]) -> Sole:
    from footwatch_wound.thermal.reading import MAX_BYTES, UnreadableThermogram, read_temperatures
    from footwatch_wound.thermal.soles import find_sole

    try:
        with file.open("rb") as stream:
            return find_sole(read_temperatures(stream.read(MAX_BYTES + 1), tiff_scale), side)
    except (OSError, UnreadableThermogram) as error:
        typer.echo(f"Cannot use {file}: {getattr(error, 'strerror', None) or error}.", err=True)
        raise typer.Exit(1) from error
