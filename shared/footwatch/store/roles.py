"""What PostgreSQL needs when each service has a role that owns only its own schema."""

import sqlalchemy as sa

from footwatch.errors import ConfigurationError

_MAY_USE = sa.text(
    "SELECT has_schema_privilege(oid, 'USAGE') FROM pg_namespace WHERE nspname = :schema"
)
_MAY_CREATE = sa.text("SELECT has_database_privilege(current_database(), 'CREATE')")
# Only where this role has the rights of the schema's owner, so that it loses nothing by them.
_HANDOVERS = sa.text(
    """
    SELECT format('ALTER TABLE %I.%I OWNER TO %I', nspname, tablename, pg_get_userbyid(nspowner))
    FROM pg_tables JOIN pg_namespace ON nspname = schemaname
    WHERE nspname = :schema AND tableowner = current_user
        AND pg_get_userbyid(nspowner) <> current_user AND pg_has_role(nspowner, 'USAGE')
    """
)


def require_usage(connection: sa.Connection, schema: str) -> bool:
    """Says whether the schema exists, and refuses if this role may not use it.

    PostgreSQL leaves such a schema out of the search path, so it would otherwise seem empty.
    """
    allowed = connection.scalar(_MAY_USE, {"schema": schema})
    if allowed is False:
        raise ConfigurationError(
            f"the role in FOOTWATCH_DATABASE_URL may not use the schema {schema}: a service needs "
            "its own schema and the journal, and a command that works on every service needs the "
            "URL of the database's owner"
        )
    return allowed is not None


def ensure_schema(connection: sa.Connection, schema: str) -> None:
    """CREATE SCHEMA IF NOT EXISTS needs the right to create one, even when it does exist."""
    if require_usage(connection, schema):
        return
    if not connection.scalar(_MAY_CREATE):
        raise ConfigurationError(
            f"there is no schema {schema}, and the role in FOOTWATCH_DATABASE_URL may not create "
            "it: have the database's owner create it for that role"
        )
    connection.execute(sa.schema.CreateSchema(schema, if_not_exists=True))


def hand_over_tables(connection: sa.Connection, schema: str) -> None:
    """Gives the schema's owner the tables that the database's owner has made in it."""
    for statement in connection.scalars(_HANDOVERS, {"schema": schema}).all():
        connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
