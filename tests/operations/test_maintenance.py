"""Every table says how it is erased, and looking after the tables needs no model."""

import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa

from footwatch.bus import embedded
from footwatch.runtime.maintenance.erasure import NoPatientData
from footwatch.store.database import Database
from footwatch.store.schema import Schema
from footwatch_cli.operations.stores import Stores
from footwatch_cli.wiring import SERVICES
from tests.operations.people import traces_of
from tests.stack import settings_for

FORGETFUL_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "letters_1", None

def upgrade():
    op.create_table("letters", sa.Column("addressee", sa.Text, primary_key=True))
"""


@pytest.fixture
def stores(tmp_path):
    with Stores(settings_for(tmp_path / "data")) as opened:
        yield opened


def test_every_table_that_the_migrations_build_is_erased_or_free_of_patient_data(stores):
    stores.migrate()
    unruled = {service.name: service.tables_without_a_rule() for service in stores.services}
    assert unruled == {name: [] for name in SERVICES}


def test_so_is_every_table_of_the_embedded_bus(stores, tmp_path):
    with closing(Database.sqlite(tmp_path / "bus.sqlite")) as bus:
        schema = Schema(bus, [embedded.HISTORY])
        schema.migrate()
        assert schema.tables().keys() == {table.name for table in stores.bus.erasure_rules}


@pytest.mark.parametrize("name", ["gateway", "risk", "care"])
def test_a_new_table_with_no_rule_is_caught(name, stores, tmp_path):
    (service,) = [service for service in stores.services if service.name == name]
    (history := tmp_path / "migrations").mkdir()
    (history / "letters_1.py").write_text(FORGETFUL_MIGRATION)
    service.database.migrate(history, service.history)
    assert service.tables_without_a_rule() == ["letters"]


def test_no_table_that_is_called_free_of_patient_data_holds_a_patient(site, stores):
    free = {
        f"{service.name}.{table.name}"
        for service in stores.services
        for table, rule in service.erasure_rules.items()
        if isinstance(rule, NoPatientData)
    }
    traces = traces_of(settings_for(site))
    assert free and "care.alerts" in traces and free.isdisjoint(traces)


def test_doctor_points_out_a_table_that_no_erasure_reaches(site, footwatch):
    with Stores(settings_for(site)) as stores, stores.care.database.write() as connection:
        connection.execute(sa.text("CREATE TABLE alerts_copy AS SELECT * FROM alerts"))
    said = footwatch("doctor", "care", data=site)
    assert "NOTE    care database" in said and "alerts_copy" in said


def test_maintenance_loads_no_model_code():
    program = "import sys, footwatch_cli.operations.stores; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    loaded = {module.partition(".")[0] for module in done.stdout.split()}
    assert "footwatch_care" in loaded, done.stderr
    heavy = {"cv2", "lifelines", "numpy", "onnxruntime", "pandas", "scipy", "sklearn", "xgboost"}
    models = {f"footwatch_{name}" for name in ("risk", "survival", "wound", "healing")}
    assert loaded & (heavy | models) == set()
