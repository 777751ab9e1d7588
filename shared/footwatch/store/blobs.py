"""Photos and other large attachments, in a folder or any store that fsspec knows."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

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


class _ObjectStore:
    """A remote file system that fails only with OSError, which callers take for an outage.

    S3's client raises errors of its own when it has no connection or no credentials.
    """

    def __init__(self, files: fsspec.AbstractFileSystem) -> None:
        self._files = files

    def __getattr__(self, method: str) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return getattr(self._files, method)(*args, **kwargs)
            except (OSError, MemoryError):
                raise
            except Exception as error:
                raise ConnectionError(f"the blob store: {error}") from error

        return call


class BlobStore:
    """A blob is named by its SHA-256, so storing it twice is harmless."""

    def __init__(self, location: str) -> None:
        try:
            # Another process may have changed what a cached listing shows.
            with explain_missing_extra("FOOTWATCH_BLOBS"):
                self.files, self.root = fsspec.url_to_fs(location, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise ConfigurationError(f"FOOTWATCH_BLOBS: {error}") from error
        if not self._is_local:
            self.files = _ObjectStore(self.files)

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

    def make_folder(self, path: str) -> None:
        """An object store has none, and asking it for one would try to create the bucket."""
        if self._is_local:
            self.files.makedirs(path, exist_ok=True)

    def is_there(self) -> bool:
        """An object store's folder exists only while it holds something, so its bucket counts."""
        places = [self.root] if self._is_local else [self.root, self.root.partition("/")[0]]
        return any(map(self.files.exists, places))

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
            if not self.is_there():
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
