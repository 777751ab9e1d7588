"""FHIR XML becomes FHIR JSON. The R4B models say only which elements are lists and numbers."""

import re
import typing
from collections import Counter
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError

import msgspec
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from footwatch_gateway.parsing.documents import Refused

MOST_TAGS = 500_000
_FHIR = "{http://hl7.org/fhir}"
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")


class _Shape(NamedTuple):
    repeats: bool
    holds: Any


def to_json(content: bytes) -> bytes:
    if content.count(b"<") + content.count(b"=") > 2 * MOST_TAGS:
        raise Refused(f"the XML has over {MOST_TAGS:,} elements; send it in parts")
    try:
        root = fromstring(content, forbid_dtd=True)
        if not root.tag.startswith(_FHIR):
            raise Refused("the XML is not in FHIR's namespace, http://hl7.org/fhir")
        return msgspec.json.encode(_resource(root))
    except DefusedXmlException as error:
        raise Refused("FHIR XML may not have a DTD") from error
    except (ParseError, LookupError, ValueError) as error:
        raise Refused(f"this is not well-formed XML: {error}") from error
    except RecursionError as error:
        raise Refused("the XML is nested too deeply") from error


def _resource(element: Element) -> dict[str, Any]:
    from fhir.resources.R4B import get_fhir_model_class

    name = element.tag.removeprefix(_FHIR)
    try:
        model = get_fhir_model_class(name)
    except ValueError:
        model = None
    return {"resourceType": name} | _object(element, model)


def _object(element: Element, model: Any) -> dict[str, Any]:
    found: dict[str, Any] = {k: v for k, v in element.attrib.items() if k in ("id", "url")}
    # The narrative, in XHTML's namespace, is left out.
    children = [(c.tag.removeprefix(_FHIR), c) for c in element if c.tag.startswith(_FHIR)]
    times, shapes = Counter(name for name, _ in children), _shapes(model)
    for name, child in children:
        repeats, holds = shapes.get(name, (False, None))
        if "value" in child.attrib:
            value = _primitive(child.attrib["value"].strip(), holds)
        elif holds in (str, int, bool, Decimal):
            continue
        elif (
            name in ("contained", "resource", "outcome")
            and len(child) == 1
            and _is_resource(child[0])
        ):
            value = _resource(child[0])
        else:
            value = _object(child, holds.get_model_klass() if holds else None)
        if repeats or times[name] > 1:
            found[name] = found[name] if isinstance(found.get(name), list) else []
            found[name].append(value)
        else:
            found[name] = value
    return found


def _is_resource(element: Element) -> bool:
    return element.tag.removeprefix(_FHIR)[:1].isupper()


def _primitive(text: str, holds: Any) -> Any:
    if holds is bool and text in ("true", "false"):
        return text == "true"
    return msgspec.Raw(text) if holds in (int, Decimal) and _NUMBER.fullmatch(text) else text


@cache
def _shapes(model: Any) -> dict[str, _Shape]:
    fields = model.model_fields.values() if model else ()
    return {field.alias: _shape(field.annotation) for field in fields}


def _shape(annotation: Any) -> _Shape:
    repeats = False
    while inside := typing.get_args(annotation):
        repeats |= typing.get_origin(annotation) is list
        annotation = inside[0]
    known = annotation in (int, bool, Decimal) or hasattr(annotation, "get_model_klass")
    return _Shape(repeats, annotation if known else str)
