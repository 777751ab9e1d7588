"""Opens a site's own model that is kept as JSON."""

from typing import Protocol, TypeVar

import msgspec

from footwatch.learning import stored


class _Fitted(Protocol):
    @property
    def basis(self) -> str: ...


FittedT = TypeVar("FittedT", bound=_Fitted)


def load_own(trained: bytes, shape: type[FittedT]) -> FittedT:
    """Refuses a model trained on simulated patients, since its figures would rank real ones."""
    try:
        model = stored.from_json(trained, shape)
    except msgspec.DecodeError as error:
        raise ValueError("it is from another release; train it again") from error
    if model.basis == "simulated":
        raise ValueError("it was trained on simulated patients")
    return model
