"""`footwatch import`: history goes in through the gateway, and pages no one by itself."""

import time
import uuid
from typing import TYPE_CHECKING, Annotated

import typer

from footwatch_cli.errors import fail, plain_errors
from footwatch_cli.options import DataOption, PathsArgument, PortOption

if TYPE_CHECKING:
    import httpx

_ATTEMPTS = 30


def import_files(
    paths: PathsArgument,
    url: Annotated[str | None, typer.Option(help="The gateway, if not on this machine.")] = None,
    data: DataOption = None,
    port: PortOption = None,
) -> None:
    """Send history to a running Footwatch. Exits with 1 if anything was refused."""
    import httpx
    from rich.console import Console
    from rich.progress import track

    from footwatch.runtime.settings import load_settings
    from footwatch_gateway.files import fhir_files, pieces
    from footwatch_gateway.routes import IMPORT_HEADER
    from footwatch_gateway.unpacking import Refused

    with plain_errors():
        settings = load_settings(data=data, port=port, public_url=url)
        token = settings.secret("ingest_token")
    headers = {"Authorization": f"Bearer {token}", IMPORT_HEADER: uuid.uuid4().hex}
    try:
        files = fhir_files(paths)
    except Refused as error:
        fail(str(error))
    complaints = []
    with httpx.Client(base_url=settings.url, headers=headers, timeout=300) as gateway:
        for file in track(files, "Importing", console=Console(stderr=True)):
            try:
                for line, piece in pieces(file):
                    where = f"{file}, counting from line {line}" if line > 1 else file
                    complaints += [f"{where}: {t}" for t in _errors(_send(gateway, "/fhir", piece))]
            except Refused as error:
                complaints.append(f"{file}: {error}")
        done = _send(gateway, "/fhir/$import-complete", b"")
    for complaint in complaints:
        typer.echo(complaint, err=True)
    typer.echo(done.json()["issue"][0]["diagnostics"])
    if complaints:
        raise typer.Exit(1)


def _send(gateway: "httpx.Client", path: str, body: bytes) -> "httpx.Response":
    import httpx

    for _ in range(_ATTEMPTS):
        try:
            response = gateway.post(path, content=body)
        except httpx.TransportError as error:
            fail(f"cannot reach {gateway.base_url} ({error}); start it, and import again")
        if response.status_code in (200, 400, 413):
            return response
        if response.status_code not in (429, 503):
            break
        time.sleep(float(response.headers.get("Retry-After", 2)))
    return fail(f"the gateway answered {response.status_code}: {response.text[:300]}")


def _errors(response: "httpx.Response") -> list[str]:
    reply = response.json()
    outcomes = [entry["response"].get("outcome", {}) for entry in reply.get("entry", [])]
    issues = [issue for outcome in [reply, *outcomes] for issue in outcome.get("issue", [])]
    return [issue["diagnostics"] for issue in issues if issue["severity"] == "error"]
