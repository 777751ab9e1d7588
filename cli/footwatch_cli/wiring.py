"""The one place that knows every service. Each is imported only when it is asked for."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from footwatch.assessor import Model
    from footwatch.runtime.service import Context, Service
    from footwatch.site import Site

MODEL_SERVICES = ("risk", "survival", "wound", "healing")
SERVICES = ("gateway", *MODEL_SERVICES, "care")


def builder(name: str) -> "Callable[[Context], Service]":
    build: Callable[[Context], Service] = import_module(f"footwatch_{name}.service").build
    return build


def models(site: "Site") -> "list[Model]":
    return [
        getattr(import_module(f"footwatch_{name}.model"), f"{name.title()}Model")(site)
        for name in MODEL_SERVICES
    ]
