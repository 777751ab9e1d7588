"""`footwatch sign-in`: a one-time link into the web app."""

from typing import Annotated

import typer

from footwatch_cli.errors import fail, plain_errors
from footwatch_cli.options import DataOption, PortOption


def sign_in(
    name: Annotated[str, typer.Argument(help="Who it is for, as the audit log will show.")],
    role: Annotated[str, typer.Option(help="viewer, clinician or auditor.")] = "clinician",
    data: DataOption = None,
    port: PortOption = None,
) -> None:
    """Print a link that signs someone in once, within an hour."""
    from footwatch.runtime.settings import load_settings
    from footwatch_care.settings import ROLES
    from footwatch_care.web.sessions import sign_in_link

    if role not in ROLES or not name.strip():
        fail(f"give a name, and a role among {', '.join(ROLES)}")
    with plain_errors():
        typer.echo(sign_in_link(load_settings(data=data, port=port).installed(), name, [role]))
