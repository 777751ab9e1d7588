"""The ids of resources made from HL7 v2. They are stored, so how they are made must not change.

Messages carry no resource ids, so an id is made of digests of the fields that stay the same when
the thing is sent again. A withdrawal knows only some of those fields. Their digest comes first, so
that it can find the resources by how their ids start.
"""

import msgspec

from footwatch_gateway.hl7v2.datatypes import Json
from footwatch_gateway.parsing.documents import digest

PART_LENGTH = 16
# An id's first digest ends here.
FAMILY_LENGTH = len("hl7v2-") + PART_LENGTH


def id_part(*fields: object) -> str:
    return digest(msgspec.json.encode(fields), PART_LENGTH)


def link_id(one: Json, other: Json) -> str:
    """For the link between two record numbers, whichever is named first."""
    return id_part(*sorted([id_part(one), id_part(other)])) + "-link"
