"""Names the way that resources are read, so that a change to it is noticed with no version to bump.

It is a digest of all the code and tables that the reader can import, and of the site's settings.
"""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec

from footwatch.site import Site

_LIBRARY = Path(__file__).parents[1]
SOURCES = ("fhir", "text", "terminology", "chart", "events.py", "keys.py", "site.py")
_PACKAGES = ("charset-normalizer", "filetype", "html-text", "pypdfium2", "striprtf")
# Any other setting counts, and so will one that is added later.
_NOT_READ = {"sources", "wound_current_days", "risk", "survival", "healing", "wound", "care"}


def edition_of(site: Site) -> str:
    servers = {
        name: sorted(urls)
        for name, source in site.sources.items()
        if (urls := [*source.base_urls, *([source.fhir.url] if source.fhir else [])])
    }
    settings = [_of_code(), servers, site.model_dump(exclude=_NOT_READ)]
    return _digest(msgspec.json.encode(settings, enc_hook=_plain, order="deterministic"))[:16]


@cache
def _of_code() -> list[str]:
    found = (file for name in SOURCES for file in [_LIBRARY / name, *(_LIBRARY / name).rglob("*")])
    files = sorted(file for file in found if file.is_file() and "__pycache__" not in file.parts)
    return [*map(_plain, files), *map(version, _PACKAGES)]


def _plain(value: object) -> str:
    """A file counts by what it holds, wherever it is."""
    if not isinstance(value, Path):
        return str(value)
    files = sorted(value.rglob("*")) if value.is_dir() else [value]
    return " ".join(_digest(file.read_bytes()) for file in files if file.is_file())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
