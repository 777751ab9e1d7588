import pytest

from footwatch_cli.wiring import SERVICES
from tests.deploy.tools import rendered

pytestmark = pytest.mark.deploy


def secrets_by_pod(services):
    """For each pod, the Secret and the key behind each variable that comes from a Secret."""
    found = {}
    objects = rendered({"database": {"secretName": "owner"}, "services": services})
    for (kind, name), workload in objects.items():
        if kind in ("Deployment", "Job"):
            (container,) = workload["spec"]["template"]["spec"]["containers"]
            found[name.removeprefix("fw-")] = {
                variable["name"]: variable["valueFrom"]["secretKeyRef"]
                for variable in container["env"]
                if "valueFrom" in variable
            }
    return found


@pytest.mark.parametrize("with_own_role", [(), ("gateway", "care"), SERVICES])
def test_a_pod_gets_its_own_database_url_or_else_the_owners(with_own_role):
    own = {name: f"{name}-role" for name in with_own_role}
    pods = secrets_by_pod({name: {"databaseSecretName": secret} for name, secret in own.items()})
    assert {name: secrets["FOOTWATCH_DATABASE_URL"] for name, secrets in pods.items()} == {
        name: {"name": own.get(name, "owner"), "key": "uri"} for name in (*SERVICES, "migrate")
    }
    assert pods["risk"].keys() == {
        f"FOOTWATCH_{name}"
        for name in ("DATABASE_URL", "KAFKA_PASSWORD", "GRPC_TOKEN", "METRICS_TOKEN")
    }
