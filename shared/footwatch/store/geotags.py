"""Takes the place where a photo was taken out of its file.

It blanks the metadata where it lies, since saving the picture again would change a clinical image.
"""

import re
import struct
import zlib
from contextlib import suppress
from itertools import islice

_PNG = b"\x89PNG\r\n\x1a\n"
# JPEG, WebP, HEIC and DICOM.
_PICTURE = re.compile(rb"\xff\xd8\xff|RIFF....WEBP|....ftyp|.{128}DICM", re.DOTALL)
_EXIF = re.compile(rb"II\*\x00|MM\x00\*")
_XMP_PLACE = re.compile(rb"""GPS(?:Dest)?L(?:at|ong)itude(?:=["']|>)([^"'<]{1,64})""")
_GPS_DIRECTORY = (0x8825, 4, 1)  # its tag, type and count
_VALUE_BYTES = {3: 2, 4: 4, 5: 8, 9: 4, 10: 8}
_PNG_TEXT = (b"tEXt", b"zTXt", b"iTXt")
_MOST_BLOCKS = 16


def without_location(content: bytes) -> bytes:
    """Anything but a picture comes back as it is."""
    if content.startswith(_PNG):
        return _png(content)
    return _blanked(content) if _PICTURE.match(content) else content


def _blanked(content: bytes) -> bytes:
    edited = bytearray(content)
    for header in islice(_EXIF.finditer(content), _MOST_BLOCKS):
        with suppress(struct.error):  # The four bytes were chance, or the block is cut short.
            _blank_gps(edited, header.start())
    for place in _XMP_PLACE.finditer(content) if b"GPS" in content else ():
        edited[place.start(1) : place.end(1)] = b" " * len(place[1])
    return bytes(edited)


def _blank_gps(file: bytearray, start: int) -> None:
    order = "<" if file[start] == ord("I") else ">"

    def entries(offset: int) -> list[tuple[int, ...]]:
        (count,) = struct.unpack_from(f"{order}H", file, start + offset)
        places = range(start + offset + 2, start + offset + 2 + 12 * min(count, 500), 12)
        return [struct.unpack_from(f"{order}HHII", file, place) for place in places]

    def blank(offset: int, size: int) -> None:
        span = slice(start + offset, start + offset + min(size, 8_192))
        file[span] = bytes(len(file[span]))

    for *kind, directory in entries(struct.unpack_from(f"{order}I", file, start + 4)[0]):
        if tuple(kind) == _GPS_DIRECTORY:
            found = entries(directory)
            for _, value_type, count, offset in found:
                if (size := _VALUE_BYTES.get(value_type, 1) * count) > 4:
                    blank(offset, size)
            blank(directory, 2 + 12 * len(found))


def _png(content: bytes) -> bytes:
    """Its chunks have checksums, and its text, which may be compressed, is dropped whole."""
    kept, at = bytearray(_PNG), len(_PNG)
    while at + 12 <= len(content):
        size, kind = struct.unpack_from(">I4s", content, at)
        if not kind.isalpha():
            break
        chunk, at = content[at : at + size + 12], at + size + 12
        if kind == b"eXIf":
            body = _blanked(chunk[4:-4])
            chunk = chunk[:4] + body + struct.pack(">I", zlib.crc32(body))
        if kind not in _PNG_TEXT:
            kept += chunk
    return bytes(kept + content[at:])
