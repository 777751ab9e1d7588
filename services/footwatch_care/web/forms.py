"""Reading a posted form within its limits, and the text and numbers that people type."""

from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass, field

from fastapi import Request
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from footwatch_care.web.errors import HttpError

LARGEST_FORM = 100_000
LARGEST_UPLOAD = 40 << 20
LONGEST_TEXT = 1_000
# How much of an oversized upload is read, in search of the fields that were sent with it.
_LONGEST_READ = 5 * LARGEST_UPLOAD
_MOST_FILES, _MOST_FIELDS = 2, 100
_TOO_LARGE = f"That is too large. A photo may be {LARGEST_UPLOAD >> 20} MB."


@dataclass
class Form:
    data: FormData = field(default_factory=FormData)
    # Why the files are unusable, if they are. Only `read_form_keeping_fields` sets it.
    upload_error: str = ""


async def read_form(request: Request, limit: int = LARGEST_FORM) -> Form:
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > limit:
        raise HttpError(413, _TOO_LARGE)
    return Form(await request.form(max_files=_MOST_FILES, max_fields=_MOST_FIELDS))


async def read_upload(request: Request) -> Form:
    return await read_form(request, LARGEST_UPLOAD)


async def read_form_keeping_fields(request: Request) -> Form:
    """Like `read_upload`, but it gives the fields even if the upload is too large or cut off."""
    if not request.headers.get("content-type", "").startswith("multipart/"):
        return await read_upload(request)
    form = Form()
    parser = MultiPartParser(
        request.headers, _body(request, form), max_files=_MOST_FILES, max_fields=_MOST_FIELDS
    )
    try:
        form.data = await parser.parse()
    except MultiPartException as error:
        raise HttpError(400, "The form did not arrive whole. Please send it again.") from error
    return form


async def _body(request: Request, form: Form) -> AsyncGenerator[bytes]:
    """As much of the body as arrives. If it is too large or cut off, the form is told so."""
    size = 0
    with suppress(ClientDisconnect):
        async for chunk in request.stream():
            yield chunk
            if (size := size + len(chunk)) > _LONGEST_READ:
                break
        form.upload_error = _TOO_LARGE if size > LARGEST_UPLOAD else ""
        return
    form.upload_error = "The photo did not arrive whole."


def clean_text(value: object) -> str:
    """Gives "" for a missing value or a file."""
    text = value.replace("\x00", "").strip() if isinstance(value, str) else ""
    if len(text) > LONGEST_TEXT:
        raise HttpError(
            400, f"That is longer than {LONGEST_TEXT} characters. Go back and shorten it."
        )
    return text


def parse_number(text: str) -> float | None:
    """Accepts a decimal comma, and gives None for an empty field."""
    try:
        return float(text.replace(",", ".")) if text else None
    except ValueError:
        raise HttpError(400, f"'{text}' is not a number.") from None
