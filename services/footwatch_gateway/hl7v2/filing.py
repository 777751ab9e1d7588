"""What a resource was filed under, kept so that it can be moved to another patient."""

from collections.abc import Iterable
from typing import Self

import msgspec
from msgspec import Struct

from footwatch_gateway.hl7v2.datatypes import Json

_PREFIX = "urn:footwatch:hl7v2-"


class Filing(Struct, frozen=True):
    account: str = ""
    # PV1-19, or else PV1-44.
    visit: str = ""
    # Digests of the patient's record numbers, if PID-3 has several.
    records: tuple[str, ...] = ()
    # For each other digest in it that was made from the record number: the rest of its fields.
    id_fields: tuple[tuple[str | None, ...], ...] = ()

    @classmethod
    def of(cls, resource: Json) -> Self:
        def values(name: str) -> list[str]:
            given = resource.get("extension", ())
            return [e["valueString"] for e in given if e["url"] == _PREFIX + name]

        id_fields = (tuple(msgspec.json.decode(text)) for text in values("id"))
        account, visit = ("".join(values(name)) for name in ("account", "visit"))
        return cls(account, visit, tuple(values("record")), tuple(id_fields))

    def extensions(self) -> list[Json]:
        values = [
            ("account", self.account),
            ("visit", self.visit),
            *(("record", record) for record in self.records),
            *(("id", msgspec.json.encode(fields).decode()) for fields in self.id_fields),
        ]
        return [{"url": _PREFIX + name, "valueString": value} for name, value in values if value]


def without_filing(extensions: Iterable[Json]) -> list[Json]:
    return [extension for extension in extensions if not extension["url"].startswith(_PREFIX)]
