"""What is not text becomes U+FFFD, so that one bad character costs no resource."""

import re

from footwatch_gateway.parsing.documents import Refused

REPLACEMENT = "\ufffd"
# More than this is not text with a few faults in it.
MOST_FAULTS = 1_000_000

_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
# 0xFF is never UTF-8, so decoding replaces it.
_SPOILT = bytes.maketrans(_CONTROLS, b"\xff" * len(_CONTROLS))
_MAYBE_BAD = re.compile(rb"\\u(?:[dD][89a-fA-F]|0000)")
_HIGH, _LOW = rb"\\u[dD][89abAB][0-9a-fA-F]{2}", rb"\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_BAD_ESCAPE = re.compile(rb"%b(?!%b)|(?<!%b)%b|\\u0000" % (_HIGH, _LOW, _HIGH, _LOW))
_XML_NUMBER = re.compile(rb"&#(?:x([0-9a-fA-F]{1,6})|([0-9]{1,7}));")
_BACKSLASH, _HIDDEN = b"\\\\", b"\x01"


def mended_text(content: bytes) -> bytes:
    """Valid UTF-8 with no control character but tabs and line ends. Raises Refused."""
    spoilt = content.translate(_SPOILT)
    if spoilt.isascii():
        return content
    text = spoilt.decode(errors="replace")
    if (faults := text.count(REPLACEMENT)) > MOST_FAULTS:
        raise Refused("the text is not UTF-8")
    return text.encode() if faults else content


def mended_json(content: bytes) -> bytes:
    """Also without an escaped NUL, which PostgreSQL cannot store, or half a surrogate pair."""
    content = mended_text(content)
    if b"\\" not in content or not _MAYBE_BAD.search(content):
        return content
    # An escaped backslash starts no escape.
    plain = content.replace(_BACKSLASH, _HIDDEN)
    return _BAD_ESCAPE.sub(REPLACEMENT.encode(), plain, MOST_FAULTS).replace(_HIDDEN, _BACKSLASH)


def mended_xml(content: bytes) -> bytes:
    """Also without a reference to a character that XML does not allow."""

    def allowed(match: re.Match[bytes]) -> bytes:
        code = int(match[1], 16) if match[1] else int(match[2])
        is_text = 0x20 <= code < 0xD800 or 0xE000 <= code <= 0xFFFD or 0xFFFF < code < 0x110000
        return match[0] if is_text or code in (0x9, 0xA, 0xD) else REPLACEMENT.encode()

    return _XML_NUMBER.sub(allowed, mended_text(content), MOST_FAULTS)
