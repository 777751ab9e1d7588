"""Each service runs under a PostgreSQL role of its own, made by the SQL that the manual gives."""

import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

from footwatch.errors import ConfigurationError
from footwatch.runtime.service import Context
from footwatch.site import Site
from footwatch_cli.wiring import SERVICES
from tests.operations.people import MARKS, marked, story, traces_of
from tests.operations.test_after_erasure import threatened
from tests.parts.servers import empty_database
from tests.stack import Receiver, Stepped, settings_for, stepped

pytestmark = pytest.mark.postgres
ROLES_SQL = Path(__file__).parents[2] / "charts/footwatch/examples/database-roles.sql"


class Installation:
    """A database whose owner is not a superuser, as a hospital's is not."""

    def __init__(self, admin_url, prefix, folder):
        self.admin_url, self.prefix, self.folder = admin_url, prefix, folder
        self.password = uuid.uuid4().hex
        self.administer(f"CREATE ROLE {prefix}owner LOGIN PASSWORD '{self.password}'")
        self.administer(f"ALTER DATABASE {sa.make_url(admin_url).database} OWNER TO {prefix}owner")

    def administer(self, statement):
        with psycopg.connect(self.admin_url, autocommit=True) as admin:
            admin.execute(statement)

    def create_roles(self):
        script = ROLES_SQL.read_text()
        self.administer(script.replace(":= 'footwatch_';", f":= '{self.prefix}';"))
        for name in SERVICES:
            self.administer(f"ALTER ROLE {self.prefix}{name} PASSWORD '{self.password}'")

    def url(self, role):
        url = sa.make_url(self.admin_url).set(username=self.prefix + role, password=self.password)
        return url.render_as_string(hide_password=False)

    def settings(self, role):
        return {"database_url": self.url(role), "blobs": str(self.folder / "photos")}

    @contextmanager
    def running(self, **more):
        with ExitStack() as stack:
            running = Stepped(None, [])
            for name in SERVICES:
                settings = settings_for(self.folder, **self.settings(name), **more)
                context = stack.enter_context(Context(settings, Site()))
                running.services |= Stepped(context, [name]).services
            yield running


@pytest.fixture
def installation(postgres_cluster, tmp_path):
    prefix = f"test_{uuid.uuid4().hex[:12]}_"
    with empty_database(postgres_cluster) as url:
        yield Installation(url, prefix, tmp_path / "data")
    with psycopg.connect(postgres_cluster, autocommit=True) as admin:
        for name in (*SERVICES, "owner"):
            admin.execute(f"DROP ROLE IF EXISTS {prefix}{name}")


@pytest.fixture
def command(installation, footwatch):
    def run(role, *arguments, exits=0):
        settings = installation.settings(role)
        return footwatch(*arguments, exits=exits, data=installation.folder, **settings)

    return run


def paged(pager):
    return {notice["id"] for notice in pager.notices("raised") if notice["kind"] == "limb_threat"}


def rights(installation, role):
    """The schemas in which the role can read a table, and those in which it can change anything."""
    tables = """
        SELECT DISTINCT nspname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
        WHERE nspname LIKE 'footwatch%%' AND relkind = 'r' AND has_table_privilege(pg_class.oid, %s)
    """
    schemas = """
        SELECT nspname FROM pg_namespace
        WHERE nspname LIKE 'footwatch%' AND has_schema_privilege(oid, 'CREATE')
    """
    with psycopg.connect(installation.url(role)) as connection:
        reads = connection.execute(tables, ["SELECT"]).fetchall()
        writes = connection.execute(tables, ["INSERT, UPDATE, DELETE, TRUNCATE"]).fetchall()
        writes += connection.execute(schemas).fetchall()
    return [{name.removeprefix("footwatch_") for (name,) in rows} for rows in (reads, writes)]


def test_an_emergency_arrives_though_each_service_reaches_only_its_own_schema(
    installation, command, tmp_path
):
    installation.create_roles()
    command("owner", "migrate")
    with Receiver() as pager, installation.running(webhook_url=pager.url) as running:
        running.send(*marked())
        assert len(paged(pager)) == 1
        for name in ("gateway", "risk", "care"):
            command(name, "doctor", name)
        command("gateway", "replay")
        command("gateway", "coverage")

        erase = ["erase", MARKS["id"], "--yes"]
        for refused in (erase, ["backup", tmp_path / "backup"], ["migrate"], ["dead-letters"]):
            assert "the database's owner" in command("gateway", *refused, exits=2)
        command("owner", *erase)
        assert not traces_of(settings_for(installation.folder, **installation.settings("owner")))
        # The journal now has a table, which the services go on reading.
        running.send(*story("newcomer"))
        assert len(paged(pager)) == 2
    for name in SERVICES:
        assert rights(installation, name) == [{name, "journal"}, {name}]


def test_a_site_that_has_run_as_the_owner_can_be_given_roles(installation, command, tmp_path):
    with stepped(installation.folder, **installation.settings("owner")) as running:
        running.send(*story("earlier"))
        command("owner", "backup", tmp_path / "backup")
        for _ in range(2):
            installation.create_roles()
            command("owner", "migrate")
        # The old pods keep working until they are replaced.
        running.send(*story("meanwhile"))
    with Receiver() as pager, installation.running(webhook_url=pager.url) as running:
        running.send(*story("later"))
        assert "later" in threatened(running) and len(paged(pager)) == 1
    assert rights(installation, "care") == [{"care", "journal"}, {"care"}]


def test_the_services_own_the_tables_that_a_restore_makes(
    installation, command, site, footwatch, tmp_path
):
    footwatch("backup", tmp_path / "backup", data=site)
    installation.create_roles()
    with installation.running():
        assert "stop them" in command("owner", "restore", tmp_path / "backup", exits=2)
    command("owner", "restore", tmp_path / "backup")
    with Receiver() as pager, installation.running(webhook_url=pager.url) as running:
        running.send(*story("later"))
        assert "later" in threatened(running) and len(paged(pager)) == 1


def test_a_service_that_cannot_see_the_journal_does_not_start(installation):
    """It could not tell that a restore was unfinished."""
    installation.create_roles()
    role = f"{installation.prefix}gateway"
    installation.administer(f"REVOKE USAGE ON SCHEMA footwatch_journal FROM {role}")
    with pytest.raises(ConfigurationError, match="footwatch_journal"), installation.running():
        pass


def test_a_role_with_no_schema_is_told_so(installation):
    installation.create_roles()
    installation.administer("DROP SCHEMA footwatch_gateway")
    with pytest.raises(ConfigurationError, match="may not create"), installation.running():
        pass
