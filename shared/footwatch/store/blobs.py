"""Photos and other large attachments, in a folder or any store that fsspec knows."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem

from footwatch.atomic_files import write_atomically
from footwatch.errors import ConfigurationError
from footwatch.extras import explain_missing_extra
from footwatch.store.geotags import without_location

_URL = re.compile(r"urn:footwatch:blob:([0-9a-f]{64})")
_URL_IN_TEXT = re.compile(_URL.pattern.encode())
_FILE = re.compile(r"[0-9a-f]{2}/[0-9a-f]{64}(\.[0-9a-f]{32}\.partial)?")


class MissingBlob(Exception):
    """The store is there, and does not hold this blob."""


def addressed(content: bytes) -> tuple[str, bytes]:
    """The URL that the content would be stored under, and the content without its GPS position."""
    content = without_location(content)
    return f"urn:footwatch:blob:{hashlib.sha256(content).hexdigest()}", content


def urls_in(texts: Iterable[bytes]) -> set[str]:
    return {match[0].decode() for text in texts for match in _URL_IN_TEXT.finditer(text)}


class BlobStore:
    """A blob is named by its SHA-256, so storing it twice is harmless."""

    def __init__(self, location: str) -> None:
        try:
            # Another process may have changed what a cached listing shows.
            with explain_missing_extra("FOOTWATCH_BLOBS"):
                self.files, self.root = fsspec.url_to_fs(location, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise ConfigurationError(f"FOOTWATCH_BLOBS: {error}") from error

    @staticmethod
    def holds(url: str) -> bool:
        return _URL.fullmatch(url) is not None

    def put(self, content: bytes) -> str:
        """Returns the blob's URL once it is durable. A photo's location is not kept."""
        url, content = addressed(content)
        self.write(url, content)
        return url

    def write(self, url: str, content: bytes) -> None:
        """Stores a URL and content that came from `addressed`."""
        path = self._path(url)
        if not (self._is_local and self.files.exists(path)):
            self.write_file(path, content)

    def write_file(self, path: str, content: bytes) -> None:
        """Writes any file below the root. A reader finds all of it or none of it."""
        if self._is_local:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(Path(path), content)
        else:
            # An object store shows an object only once it has all of it.
            self.files.pipe_file(path, content)

    @property
    def _is_local(self) -> bool:
        return isinstance(self.files, LocalFileSystem)

    def has(self, url: str) -> bool:
        return self.holds(url) and bool(self.files.exists(self._path(url)))

    def names(self) -> list[str]:
        """The file of every blob, and of any that was only partly written, below the root."""
        names = (path.removeprefix(f"{self.root}/") for path in self.files.find(self.root))
        return list(filter(_FILE.fullmatch, names))

    def get(self, url: str) -> bytes:
        try:
            return bytes(self.files.cat_file(self._path(url)))
        except FileNotFoundError:
            if not self.files.exists(self.root):
                raise  # The whole store is unreachable, so the caller should retry.
            raise MissingBlob(url) from None

    def delete(self, url: str) -> bool:
        """Says whether it was there."""
        if there := self.has(url):
            self.files.rm_file(self._path(url))
        return there

    def _path(self, url: str) -> str:
        if not (match := _URL.fullmatch(url)):
            raise MissingBlob(url)
        return f"{self.root}/{match[1][:2]}/{match[1]}"
