"""The survival service."""

from footwatch.learning.asking import ask
from footwatch.runtime.model_service import ModelService
from footwatch.runtime.rpc import Servicer
from footwatch.runtime.service import Context
from footwatch.v1 import survival_pb2 as pb
from footwatch.v1.survival_pb2_grpc import add_SurvivalServiceServicer_to_server as add_servicer
from footwatch_survival.explaining import explain, what_if
from footwatch_survival.model import SurvivalModel


class SurvivalService(ModelService):
    def __init__(self, context: Context) -> None:
        self._model = SurvivalModel(context.site)
        super().__init__(context, lambda: self._model)
        self.servicers.append(Servicer("footwatch.v1.SurvivalService", add_servicer, self))

    def ExplainSurvival(
        self, request: pb.ExplainSurvivalRequest, _: object
    ) -> pb.ExplainSurvivalResponse:
        with ask(self, request.patient) as chart:
            return explain(self._model, chart)

    def WhatIfSurvival(
        self, request: pb.WhatIfSurvivalRequest, _: object
    ) -> pb.WhatIfSurvivalResponse:
        with ask(self, request.patient) as chart:
            return what_if(self._model, chart, dict(request.changes))


def build(context: Context) -> ModelService:
    return SurvivalService(context)
