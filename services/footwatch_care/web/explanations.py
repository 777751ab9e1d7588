"""Asks the risk and survival services for the reasons behind their figures, and for what-ifs."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from footwatch.runtime.rpc import InvalidRequest, NotFound, Peers, PeerUnavailable
from footwatch.v1 import risk_pb2, survival_pb2
from footwatch.v1.common_pb2 import PatientKey

_TIMEOUT_SECONDS = 1.5

Reasons = risk_pb2.ExplainRiskResponse | survival_pb2.ExplainSurvivalResponse
WhatIf = risk_pb2.WhatIfRiskResponse | survival_pb2.WhatIfSurvivalResponse


@dataclass
class Explanations:
    # Both are by service.
    reasons: dict[str, Reasons] = field(default_factory=dict)
    what_if: dict[str, WhatIf] = field(default_factory=dict)
    # The services that did not answer. The page is shown without their part.
    down: list[str] = field(default_factory=list)
    # Why a what-if was refused, if one was.
    refused: str = ""


class _RiskClient:
    def __init__(self, peers: Peers) -> None:
        self._stub = peers.risk

    def reasons(self, patient: PatientKey) -> Reasons:
        request = risk_pb2.ExplainRiskRequest(patient=patient)
        return self._stub.ExplainRisk(request, timeout=_TIMEOUT_SECONDS)

    def what_if(self, patient: PatientKey, changes: Mapping[str, float]) -> WhatIf:
        request = risk_pb2.WhatIfRiskRequest(patient=patient, changes=changes)
        return self._stub.WhatIfRisk(request, timeout=_TIMEOUT_SECONDS)


class _SurvivalClient:
    def __init__(self, peers: Peers) -> None:
        self._stub = peers.survival

    def reasons(self, patient: PatientKey) -> Reasons:
        request = survival_pb2.ExplainSurvivalRequest(patient=patient)
        return self._stub.ExplainSurvival(request, timeout=_TIMEOUT_SECONDS)

    def what_if(self, patient: PatientKey, changes: Mapping[str, float]) -> WhatIf:
        request = survival_pb2.WhatIfSurvivalRequest(patient=patient, changes=changes)
        return self._stub.WhatIfSurvival(request, timeout=_TIMEOUT_SECONDS)


_CLIENTS: dict[str, type[_RiskClient | _SurvivalClient]] = {
    "risk": _RiskClient,
    "survival": _SurvivalClient,
}


def explain(
    peers: Peers, patient: PatientKey, changed_value: Callable[[str], float | None]
) -> Explanations:
    """`changed_value` gives the what-if value of a model's input, or None to leave it as it is."""
    found = Explanations()
    for service, connect in _CLIENTS.items():
        try:
            with suppress(NotFound):
                client = connect(peers)
                found.reasons[service] = reasons = client.reasons(patient)
                changes = {
                    adjustable.input: value
                    for adjustable in reasons.adjustable
                    if (value := changed_value(adjustable.input)) is not None
                }
                if changes:
                    found.what_if[service] = client.what_if(patient, changes)
        except PeerUnavailable:
            found.down.append(service)
        except InvalidRequest as error:
            found.refused = str(error)
    return found
