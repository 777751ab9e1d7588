"""JSON request bodies, read only once the caller is known."""

from typing import TypeVar

import msgspec
from fastapi import HTTPException, Request

Shape = TypeVar("Shape")


async def limited_body(request: Request, limit: int) -> bytes:
    content = bytearray()
    async for part in request.stream():
        content += part
        if len(content) > limit:
            raise HTTPException(413, f"a request may hold {limit:,} bytes")
    return bytes(content)


def decoded(content: bytes, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(content, type=shape, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise HTTPException(400, str(error)) from error
