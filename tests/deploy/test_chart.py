import shutil

import pytest
import yaml

from footwatch.site import Site
from footwatch_cli.wiring import SERVICES
from tests.deploy.api_server import api_server, completing_jobs, define
from tests.deploy.tools import CHART, helm, rendered

pytestmark = pytest.mark.deploy


def test_install_and_upgrade_are_clean_under_the_restricted_level(tmp_path):
    with api_server(tmp_path) as client, completing_jobs(client, "feet") as jobs:
        levels = {f"pod-security.kubernetes.io/{m}": "restricted" for m in ("enforce", "warn")}
        namespace = {"metadata": {"name": "feet", "labels": levels}}
        client.post("/api/v1/namespaces", json=namespace).raise_for_status()
        define(client, "cert-manager.io", "v1", "Certificate")
        define(client, "keda.sh", "v1alpha1", "ScaledObject")
        define(client, "monitoring.coreos.com", "v1", "PodMonitor")
        define(client, "monitoring.coreos.com", "v1", "PrometheusRule")

        def run(action, chart, values=None):
            where = ("--namespace", "feet", "--timeout", "90s")
            config = tmp_path / "kubeconfig"
            done = helm(action, "fw", chart, *where, values=values, kubeconfig=config)
            assert done.returncode == 0, done.stderr
            return done.stderr

        assert run("install", CHART) == ""
        changed = {
            "image": {"tag": "next"},
            "blobs": {"url": "", "claimName": "photos"},
            "siteSecretName": "keys",
            "autoscaling": {"kedaPrometheusUrl": "http://prometheus:9090"},
        }
        assert run("upgrade", CHART, changed) == ""
        assert len(jobs) == 2
        deployments = client.get("/apis/apps/v1/namespaces/feet/deployments").json()["items"]
        images = [
            each["spec"]["template"]["spec"]["containers"][0]["image"] for each in deployments
        ]
        assert [image.rpartition(":")[2] for image in images] == ["next"] * 6

        # The same server does object, through Helm, to a chart that breaks the level.
        careless = tmp_path / "careless"
        shutil.copytree(CHART, careless)
        pod = careless / "templates/_pod.tpl"
        pod.write_text(pod.read_text().replace("Escalation: false", "Escalation: true"))
        assert "would violate PodSecurity" in run("upgrade", careless, changed)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"kafka": {"partitons": 3}}, "'partitons' not allowed"),
        ({"kafka": {"sasl": {"password": "x"}}}, "'password' not allowed"),
        ({"kafka": {"tls": False}}, "'/kafka/tls': value must be true"),
        ({"kafka": {"tls": False}, "allowUnencrypted": True}, "needs kafka.tls"),
        ({"database": {"sslMode": "disable"}}, "'/database/sslMode': value must be one of"),
        ({"database": {"caSecretName": ""}}, "database.caSecretName is needed"),
        ({"blobs": {"url": ""}}, "give one of blobs.url"),
        ({"host": "https://footwatch.example"}, "not valid hostname"),
        ({"services": {"care": {"replicas": 0}}}, "'/services/care/replicas': minimum"),
        ({"services": {"care": {"replicas": 9}}}, "more than maxReplicas"),
        ({"site": {"codes": [{"code": 42, "means": "abi"}]}}, "got number, want string"),
        ({"site": {"sources": {"lab": {"hl7v2": {"ports": [2576]}}}}}, "has no hl7v2.senders"),
        ({"networkPolicy": {"to": {"notifications": []}}}, "to.notifications is empty"),
        ({"networkPolicy": {"to": {"kafka": [{}]}}}, "missing property 'to'"),
    ],
)
def test_a_wrong_or_unsafe_value_is_named(values, message):
    done = helm("template", "fw", CHART, values=values)
    assert done.returncode != 0
    assert message in done.stderr


def test_the_policies_allow_only_the_flows_of_the_design():
    ehr = {"to": [{"ipBlock": {"cidr": "192.0.2.1/32"}}], "ports": [{"port": 443}]}
    objects = rendered({"networkPolicy": {"to": {"ehr": [ehr]}}})

    def peers(name, direction, side):
        rules = objects["NetworkPolicy", f"fw-{name}"]["spec"][direction]
        found = set()
        for rule in rules:
            for peer in rule.get(side) or [{"ipBlock": {"cidr": "anyone"}}]:
                (detail,) = peer.values()
                labels = detail.get("matchLabels", detail)
                who = labels.get("app.kubernetes.io/component") or next(iter(labels.values()))
                found |= {(who, port["port"]) for port in rule["ports"]}
        return found

    models = ("risk", "survival", "wound", "healing")
    scraped, called, web = ("monitoring", 8080), ("care", 9090), ("ingress-nginx", 8080)
    assert {name: peers(name, "ingress", "from") for name in SERVICES} == {
        "gateway": {scraped, called, web, ("192.0.2.16/28", 2575)},
        "care": {scraped, web},
        **{name: {scraped, called} for name in models},
    }
    stores = {("anyone", 53), ("events", 9093), ("records", 5432), ("192.0.2.40/32", 443)}
    fhir, pager = ("192.0.2.1/32", 443), ("192.0.2.50/32", 443)
    assert {name: peers(name, "egress", "to") - stores for name in SERVICES} == {
        "gateway": {fhir},
        "wound": {fhir},
        "care": {fhir, pager, *((name, 9090) for name in ("gateway", *models))},
        **{name: set() for name in ("risk", "survival", "healing")},
    }


def test_the_site_file_reaches_the_pods_unchanged_and_restarts_them():
    codes = [{"code": code, "means": "abi"} for code in ("0042", "44054006", "NO")]
    before, after = rendered(), rendered({"site": {"codes": codes}})
    site = yaml.load(after["ConfigMap", "fw-site"]["data"]["site.yaml"], yaml.BaseLoader)
    assert [entry.code for entry in Site.model_validate(site).codes] == ["0042", "44054006", "NO"]
    assert before["Deployment", "fw-risk"] != after["Deployment", "fw-risk"]
