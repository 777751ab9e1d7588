"""The places on the body that words name."""

from collections.abc import Iterable
from pathlib import Path

import yaml

from footwatch.terminology.concepts import ConceptTable

_PLACES = ConceptTable(
    yaml.load((Path(__file__).parent / "data" / "places.yaml").read_bytes(), yaml.CBaseLoader)
)


def place_tags(texts: Iterable[str]) -> list[str]:
    """The names, among the terminology's `sites`, of the places in these short texts."""
    return _PLACES.worded(texts)
