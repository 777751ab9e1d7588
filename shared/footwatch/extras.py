"""The optional parts of the install, and what a user is told when one is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from footwatch.errors import ConfigurationError

# The extra in pyproject.toml that brings each module.
EXTRA_OF_MODULE = {
    "flyr": "flir",
    "s3fs": "s3",
    **dict.fromkeys(("lifelines", "matplotlib", "pandas", "sklearn", "xgboost"), "training"),
    **dict.fromkeys(("onnx", "onnxscript", "timm", "torch"), "torch"),
}


class MissingExtra(ConfigurationError):
    """The message names the extra and says how to install it."""

    def __init__(self, purpose: str, extra: str) -> None:
        super().__init__(
            f"{purpose} needs the '{extra}' extra. To install it, run this in a clone of"
            f' Footwatch: pip install -c requirements.lock ".[{extra}]"'
        )


@contextmanager
def explain_missing_extra(purpose: str, extra: str | None = None) -> Iterator[None]:
    """Turns a failed import of an extra's module into `MissingExtra`. Other failures pass.

    Give `extra` for work that needs more than the extra of the first module to be missed.
    """
    try:
        yield
    except ImportError as error:
        # fsspec raises its own error from the one that names the module.
        missed = error.__cause__ if isinstance(error.__cause__, ImportError) else error
        if not (own_extra := EXTRA_OF_MODULE.get((missed.name or "").partition(".")[0])):
            raise
        raise MissingExtra(purpose, extra or own_extra) from error
