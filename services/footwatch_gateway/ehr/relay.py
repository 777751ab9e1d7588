"""Makes care's requests to a source's server, so that only the gateway holds the credentials."""

from footwatch.runtime.rpc import InvalidRequest
from footwatch.v1.gateway_pb2 import CallEhrRequest, CallEhrResponse
from footwatch_gateway.ehr.client import Ehr, EhrBusy, EhrRefused


def relay(ehr: Ehr, request: CallEhrRequest) -> CallEhrResponse:
    if request.method not in ("GET", "POST", "PUT"):
        raise InvalidRequest("the method must be GET, POST or PUT")
    if not (request.if_match.isascii() and request.if_match.isprintable()):
        raise InvalidRequest("if_match is not an ETag")
    headers = {"If-Match": request.if_match} if request.if_match else {}
    try:
        reply = ehr.call(
            request.method, request.url, request.fhir_json or None, headers, any_status=True
        )
    except EhrRefused as error:
        raise InvalidRequest(str(error)) from error
    except (EhrBusy, PermissionError) as error:
        status = 429 if isinstance(error, EhrBusy) else 401
        return CallEhrResponse(status=status, body=str(error).encode())
    said = {name: reply.headers.get(name, "") for name in ("location", "etag")}
    return CallEhrResponse(status=reply.status, body=reply.body, **said)
