"""The model that a service should be using now."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import structlog

from footwatch.assessor import Model
from footwatch.chart.chart import Chart
from footwatch.learning.registry import SHIPPED, Registry, State
from footwatch.runtime.logs import fault
from footwatch.v1.assessment_pb2 import Assessment

ModelT = TypeVar("ModelT", bound=Model)

log = structlog.get_logger()


class CurrentModel(Generic[ModelT]):
    """Gives the same object until the registry changes."""

    def __init__(self, registry: Registry, build: Callable[[bytes | None, str], ModelT]) -> None:
        """`build` takes a site's trained file and its version, or (None, "") for the shipped."""
        self._registry, self._build = registry, build
        self._state = registry.state()
        self._model = self._load(self._state)
        self._failing = False

    def __call__(self) -> Model:
        try:
            if (state := self._registry.state()) != self._state:
                self._model, self._state = self._load(state), state
            self._failing = False
        except Exception as error:
            # Patients go on being assessed, by the model that each assessment names.
            if not self._failing:
                service = self._registry.service
                log.error("the model could not be changed", service=service, **fault(error))
            self._failing = True
        return self._model

    def _load(self, state: State) -> Model:
        # Without its shadow, for the calls that explain a figure.
        self.in_use = model = self._named(state.in_use)
        try:
            return _Shadowed(model, self._named(state.shadow)) if state.shadow else model
        except Exception as error:
            log.error("the shadow model could not be loaded", service=model.name, **fault(error))
            return model

    def _named(self, name: str) -> ModelT:
        return self._build(self._registry.trained(name), "" if name == SHIPPED else name)


class _Shadowed:
    """The shadow's answer rides in `Assessment.shadow`, which nobody acts on."""

    def __init__(self, model: Model, shadow: Model) -> None:
        self.model, self._shadow = model, shadow
        self.name, self.version = model.name, model.version
        self.measures = {*model.measures, *shadow.measures}

    def assess(self, charts: Sequence[Chart]) -> list[Assessment]:
        made = self.model.assess(charts)
        try:
            shadows = self._shadow.assess(charts)
        except Exception as error:
            log.error("the shadow model failed", service=self.name, **fault(error))
            return made
        for chart, assessment, shadow in zip(charts, made, shadows, strict=True):
            if not chart.dead:
                shadow.model = self._shadow.version
                assessment.shadow.CopyFrom(shadow)
        return made
