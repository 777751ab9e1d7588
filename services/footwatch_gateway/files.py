"""FHIR files, read in pieces so that a large export needs little memory."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from footwatch_gateway.unpacking import Refused

LARGEST_DOCUMENT = 512 << 20
_PIECE = 2 << 20
_BY_LINE = (".ndjson", ".jsonl")
_ENDINGS = (".json", *_BY_LINE)


def fhir_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the FHIR files anywhere in the folders named."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
        elif inside := [p for p in sorted(path.rglob("*")) if _is_fhir(p)]:
            found += inside
        else:
            raise Refused(f"{path} holds no .json or .ndjson file")
    return found


def pieces(path: Path) -> Iterator[tuple[int, bytes]]:
    """Whole lines of an NDJSON file, or all of any other, each with its first line's number."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            size = _PIECE if _plain_name(path).endswith(_BY_LINE) else LARGEST_DOCUMENT
            line = 1
            while piece := file.read(size) + file.readline(LARGEST_DOCUMENT + 1 - size):
                if len(piece) > LARGEST_DOCUMENT:
                    raise Refused(f"it is over {LARGEST_DOCUMENT >> 20} MB; save it as .ndjson")
                yield line, piece
                line += piece.count(b"\n")
    except (OSError, EOFError, zlib.error) as error:
        raise Refused(getattr(error, "strerror", None) or str(error)) from error


def _plain_name(path: Path) -> str:
    return path.name.lower().removesuffix(".gz")


def _is_fhir(path: Path) -> bool:
    name = _plain_name(path)
    # A bulk export's log sits beside its resources.
    skipped = name.startswith(".") or name == "log.ndjson"
    return name.endswith(_ENDINGS) and not skipped and path.is_file()
