"""The risk service."""

from footwatch.learning.asking import ask
from footwatch.runtime.model_service import ModelService
from footwatch.runtime.rpc import Servicer
from footwatch.runtime.service import Context
from footwatch.v1 import risk_pb2 as pb
from footwatch.v1.risk_pb2_grpc import add_RiskServiceServicer_to_server as add_servicer
from footwatch_risk.explaining import explain, what_if
from footwatch_risk.model import RiskModel


class RiskService(ModelService):
    def __init__(self, context: Context) -> None:
        self._model = RiskModel(context.site)
        super().__init__(context, lambda: self._model)
        self.servicers.append(Servicer("footwatch.v1.RiskService", add_servicer, self))

    def ExplainRisk(self, request: pb.ExplainRiskRequest, _: object) -> pb.ExplainRiskResponse:
        with ask(self, request.patient) as chart:
            return explain(self._model, chart)

    def WhatIfRisk(self, request: pb.WhatIfRiskRequest, _: object) -> pb.WhatIfRiskResponse:
        with ask(self, request.patient) as chart:
            return what_if(self._model, chart, dict(request.changes))


def build(context: Context) -> ModelService:
    return RiskService(context)
