"""The character sets that MSH-18 can name, as Python's codecs."""

import re

_JAPANESE = "iso2022_jp_ext"
# HL7's table 0211, without the sets that are wider than a byte, and CNS 11643, which Python lacks.
CODECS = {
    "ASCII": "ascii",
    "ISO IR6": "ascii",
    **{f"8859/{part}": f"iso8859-{part}" for part in (*range(1, 10), 15)},
    "ISO IR14": "shift_jis",
    **dict.fromkeys(["ISO IR87", "ISO IR159", "JAS2020", "JIS X 0202"], _JAPANESE),
    "GB 18030-2000": "gb18030",
    "KS X 1001": "euc_kr",
    "BIG-5": "big5",
    "UNICODE UTF-8": "utf-8",
}
_PUNCTUATION = re.compile(r"^ISO|[^0-9A-Z]")


def _key(name: str) -> str:
    return _PUNCTUATION.sub("", name.upper())


_READ_AS = {_key(name): codec for name, codec in CODECS.items() if codec != "ascii"} | {
    _key(name): codec
    for codec, names in {
        # Windows puts its quotation marks where Latin-1 has no text, and calls that Latin-1.
        "cp1252": "8859/1,Latin-1,Windows-1252,CP1252",
        # If MSH-18 could be read a byte at a time, the text is not UTF-16 or UTF-32 any more.
        "utf-8": "UTF-8,UNICODE,UNICODE UTF-16,UNICODE UTF-32",
        "gb18030": "GB18030",
    }.items()
    for name in names.split(",")
}
# UTF-32 comes first, since its little-endian mark starts as UTF-16's does.
_WIDE = {
    start.encode(codec): codec
    for codec in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
    for start in ("\ufeff", "M", "F", "B", "\x0b")
}
_WIDE_STARTS = tuple(_WIDE)


def wide_codec(content: bytes) -> str | None:
    """UTF-16 or UTF-32, which must be known before MSH-18 can be read."""
    if not content.startswith(_WIDE_STARTS):
        return None
    return next(codec for start, codec in _WIDE.items() if content.startswith(start))


def declared_codec(header: bytes) -> str | None:
    """What an MSH segment says to read its message with. None for ASCII or an unknown name."""
    text = header.decode("latin-1")
    if len(text) < 8:
        return None
    # In an East Asian name, half of a character may look like a separator and push MSH-18 along.
    last = 18 if text.isascii() and "\x1b" not in text else None
    for field in text.split(text[3], 40)[17:last]:
        named = [_READ_AS.get(_key(name)) for name in field.split(text[5], 5)]
        # The first is the default, but ISO 2022 reads that and its alternates alike.
        if codec := _JAPANESE if _JAPANESE in named else next(filter(None, named), None):
            return codec
    return None
