"""What the calls for reasons and what-ifs share."""

from collections.abc import Iterator
from contextlib import contextmanager

from footwatch.chart.chart import Chart
from footwatch.learning.reasons import BadChange
from footwatch.runtime.model_service import ModelService
from footwatch.runtime.rpc import InvalidRequest, NotFound
from footwatch.v1.common_pb2 import PatientKey


@contextmanager
def ask(service: ModelService, patient: PatientKey) -> Iterator[Chart]:
    chart = service.chart(patient)
    if chart.dead:
        raise NotFound("this patient has died, and has no forecast")
    try:
        yield chart
    except BadChange as error:
        raise InvalidRequest(str(error)) from error
