"""FHIR and HL7 v2 files, read in pieces so that a large export needs little memory."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from io import BufferedIOBase
from pathlib import Path
from typing import TypeVar

from footwatch.site import Hl7Feed
from footwatch_gateway.hl7v2.splitting import is_hl7
from footwatch_gateway.hl7v2.translation import unpack_hl7
from footwatch_gateway.parsing.documents import Document, Entry, Refused
from footwatch_gateway.parsing.unpacking import is_resource, unpack

LARGEST_DOCUMENT = 256 << 20
_PIECE = 1 << 20
_ENDINGS = (".json", ".ndjson", ".jsonl", ".xml", ".hl7")
_MESSAGE_STARTS = (b"\rMSH", b"\nMSH", b"\x0bMSH")

Piece = TypeVar("Piece", bytes, bytearray)


def fhir_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the FHIR and HL7 v2 files anywhere in the folders named."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
        elif inside := [p for p in sorted(path.rglob("*")) if _is_data(p)]:
            found += inside
        else:
            raise Refused(f"{path} holds no {', '.join(_ENDINGS)} file")
    return found


def documents(paths: Iterable[Path], feed: Hl7Feed) -> Iterator[tuple[Path, Document]]:
    """Each file's documents. What cannot be read comes as an entry that says why."""
    for file in fhir_files(paths):
        try:
            for first, piece in pieces(file):
                yield file, _document(piece, feed, first)
        except Refused as error:
            yield file, Document("several", [Entry("", error=str(error))])


def pieces(path: Path) -> Iterator[tuple[int, bytes]]:
    """Whole lines of NDJSON, whole HL7 v2 messages, or all of any other file.

    Each comes with the number of its first line or message.
    """
    try:
        with path.open("rb") as raw:
            file = gzip.open(raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw  # noqa: SIM115
            start = file.read(_PIECE)
            # An export leaves an empty NDJSON file for a type of which it has none.
            if not start and not _by_line(path, start):
                raise Refused("the file is empty")
            if is_hl7(start):
                yield from _split(file, start, _MESSAGE_STARTS)
            elif _by_line(path, start):
                yield from _split(file, start, (b"\n",))
            else:
                yield 1, _within_limit(start + file.read(LARGEST_DOCUMENT))
    except (OSError, EOFError, zlib.error) as error:
        raise Refused(getattr(error, "strerror", None) or str(error)) from error


def _document(piece: bytes, feed: Hl7Feed, first: int) -> Document:
    """A piece that is refused costs only itself, as it does in an import."""
    try:
        return unpack_hl7(piece, feed, first) if is_hl7(piece) else unpack(piece, first)
    except Refused as error:
        place = f"counting from {first}" if first > 1 else ""
        return Document("several", [Entry(place, error=str(error))])


def _by_line(path: Path, start: bytes) -> bool:
    named = _plain_name(path).endswith((".ndjson", ".jsonl"))
    return named or is_resource(start.partition(b"\n")[0])


def _split(
    file: BufferedIOBase, start: bytes, marks: tuple[bytes, ...]
) -> Iterator[tuple[int, bytes]]:
    """Each mark is a line's end, with whatever must follow it for a piece to end there."""
    number, held = 1, bytearray(start)
    searched = 0
    while more := file.read(_PIECE):
        if cut := max(held.rfind(mark, searched) for mark in marks) + 1:
            yield number, bytes(held[:cut])
            number += sum(held.count(mark, 0, cut + len(mark) - 1) for mark in marks)
            del held[:cut]
        searched = len(held)
        held += more
        _within_limit(held)
    yield number, bytes(held)


def _within_limit(content: Piece) -> Piece:
    if len(content) > LARGEST_DOCUMENT:
        raise Refused(f"it is over {LARGEST_DOCUMENT >> 20} MB in one piece; save it as .ndjson")
    return content


def _plain_name(path: Path) -> str:
    return path.name.lower().removesuffix(".gz")


def _is_data(path: Path) -> bool:
    name = _plain_name(path)
    # A bulk export's log sits beside its resources.
    skipped = name.startswith(".") or name == "log.ndjson"
    return name.endswith(_ENDINGS) and not skipped and path.is_file()
