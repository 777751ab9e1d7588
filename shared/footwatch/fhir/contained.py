"""Resources inside another, which are parsed only when something refers to them."""

from collections.abc import Iterator
from typing import TypeVar

import msgspec

T = TypeVar("T")


class _Head(msgspec.Struct, rename="camel"):
    resource_type: str = ""
    id: str | int | None = None


_head = msgspec.json.Decoder(_Head).decode


def inner(
    contained: list[msgspec.Raw], shape: type[T], reference: str | None = None
) -> Iterator[T]:
    """The contained resources of the type `shape`, or only the one that a `#id` names."""
    for raw in contained:
        head = _head(raw)
        if head.resource_type == shape.__name__ and reference in (None, f"#{head.id}"):
            yield msgspec.json.decode(raw, type=shape, strict=False)
