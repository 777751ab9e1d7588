"""Long work in Python that shares its process with work that cannot wait."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_USUAL_SECONDS, _SHORT_SECONDS = sys.getswitchinterval(), 0.0003
_changing = threading.Lock()
_busy: set[int] = set()


@contextmanager
def yielding() -> Iterator[None]:
    """Hands the interpreter to other threads sooner.

    They wait for it after each query, by default for 5 ms, and an alert takes hundreds of queries.
    """
    with _changing:
        _busy.add(threading.get_ident())
        sys.setswitchinterval(_SHORT_SECONDS)
    try:
        yield
    finally:
        with _changing:
            _busy.remove(threading.get_ident())
            if not _busy:
                sys.setswitchinterval(_USUAL_SECONDS)
