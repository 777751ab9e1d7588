"""A document's bytes become its text. Each library is loaded only when its format is met."""

from email.message import Message
from typing import Any

LARGEST_DOCUMENT = 25_000_000
LONGEST_TEXT = 1_000_000
MOST_PAGES = 500
PDF = "application/pdf"
_RTF = ("application/rtf", "text/rtf", "application/x-rtf", "text/richtext")
_HTML = ("text/html", "application/xhtml+xml")
_CDA = ("application/xml", "text/xml", "application/hl7-v3+xml", "application/hl7-cda+xml")
UNTYPED = ("", "application/octet-stream")
_PLAIN = ("text/plain", "text/markdown", *UNTYPED)
# Among all charsets, a short note is often taken for one of another alphabet.
_CHARSETS = ["utf_8", "utf_16", "cp1252"]
# These may start or end in the middle of a word.
_INLINE = ("a", "b", "em", "font", "i", "span", "strong", "u")
_STRUCK_OUT = ("del", "s", "strike")
_LONGEST_CELL = 120
_CDA_NAMES = {"c": "urn:hl7-org:v3"}
_CDA_LINES = ("title", "paragraph", "item", "caption", "tr", "br", "text")


class Unreadable(Exception):
    """The message says why, and quotes nothing of the document."""


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def document_type(content: bytes, content_type: str) -> str:
    """A PDF or RTF is known by its first bytes. Other marks are too short: "BMI" opens a bitmap."""
    import filetype
    from filetype.types.archive import Pdf, Rtf

    found = filetype.match(content, [Pdf(), Rtf()])
    return str(found.mime) if found else media_type(content_type)


def document_text(content: bytes, content_type: str) -> str:
    """Raises Unreadable."""
    if len(content) > LARGEST_DOCUMENT:
        raise Unreadable(f"it is over {LARGEST_DOCUMENT // 10**6} MB")
    try:
        text = _text(content, content_type)
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable("it is broken, or is not of the type that it is said to be") from error
    if len(text) > LONGEST_TEXT:
        raise Unreadable(f"it has over {LONGEST_TEXT:,} characters")
    # A stray NUL is padding. UTF-16 that is taken for UTF-8 has one beside each letter.
    if 4 * text.rstrip("\x00").count("\x00") > len(text):
        raise Unreadable("it is not text in the charset that it is said to have")
    if not (text := text.replace("\x00", "")).strip():
        raise Unreadable("it has no text, as with a scan")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _text(content: bytes, content_type: str) -> str:
    kind = document_type(content, content_type)
    if kind == PDF:
        return _pdf(content)
    if kind in _CDA:
        return _cda(content)
    if kind in _RTF:
        from striprtf.striprtf import rtf_to_text

        markup = content.decode("latin-1")
        return str(rtf_to_text(markup, errors="replace"))  # type: ignore[no-untyped-call]
    if kind not in (*_PLAIN, *_HTML):
        raise Unreadable("it is not plain text, HTML, RTF, C-CDA or PDF")
    text = _decoded(content, content_type).removeprefix("\ufeff")
    return _html(text) if kind in _HTML else text


def _decoded(content: bytes, content_type: str) -> str:
    import charset_normalizer

    header = Message()
    header["content-type"] = content_type
    if charset := header.get_content_charset():
        return content.decode(charset, "replace")
    # At the default threshold, a note that is full of figures and signs is not taken for text.
    found = charset_normalizer.from_bytes(content, cp_isolation=_CHARSETS, threshold=100).best()
    if found is None:
        raise Unreadable("it names no charset, and is not text in UTF-8, UTF-16 or Windows-1252")
    return str(found)


def _html(markup: str) -> str:
    import html_text
    from lxml import etree, html

    parser = html.HTMLParser(encoding="utf-8", huge_tree=True)
    tree = html.document_fromstring(markup.encode(), parser)
    # The parser drops whatever follows a fatal error, and says nothing.
    if parser.error_log.filter_from_fatals():
        raise Unreadable("it is nested too deeply")
    for block in tree.iter("pre"):
        lines = block.text_content().split("\n")
        block.clear(keep_tail=True)
        for line in lines:
            etree.SubElement(block, "div").text = line
    etree.strip_elements(tree, *_STRUCK_OUT, with_tail=False)
    etree.strip_tags(tree, *_INLINE)
    _join_cells(tree)
    return html_text.extract_text(tree)


def _cda(content: bytes) -> str:
    """Each section's title and narrative. Its coded entries repeat them."""
    import html_text
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    root = etree.fromstring(content, parser)
    if etree.QName(root).localname != "ClinicalDocument":
        raise Unreadable("it is XML, and not C-CDA")
    narrative = etree.Element("text")
    narrative.extend(root.xpath("//c:section/c:title | //c:section/c:text", namespaces=_CDA_NAMES))
    etree.strip_elements(narrative, etree.Entity, with_tail=False)
    for element in narrative.iter():
        element.tag = etree.QName(element).localname
    _join_cells(narrative)
    return html_text.etree_to_text(narrative, newline_tags=_CDA_LINES)


def _join_cells(tree: Any) -> None:
    """Each row of a table becomes one line. Long cells only lay out a page, and are left."""
    for row in [row for row in tree.iter("tr") if row.find(".//tr") is None]:
        cells = [" ".join(" ".join(cell.itertext()).split()) for cell in row]
        if all(len(cell) <= _LONGEST_CELL for cell in cells):
            row.clear(keep_tail=True)
            row.text = " | ".join(cells)


def _pdf(content: bytes) -> str:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise Unreadable("it is encrypted") from error
        raise
    if len(document) > MOST_PAGES:
        raise Unreadable(f"it has over {MOST_PAGES} pages")
    return "\n".join(page.get_textpage().get_text_bounded() for page in document)
