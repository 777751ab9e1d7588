import shutil

import httpx2
import pytest
import trustme
import yaml

from footwatch.site import Site
from footwatch_cli.wiring import SERVICES
from tests.deploy.api_server import api_server, completing_jobs, define, process
from tests.deploy.tools import CHART, helm, program, rendered
from tests.parts.servers import eventually, free_port

pytestmark = pytest.mark.deploy
ROUTE = {"enabled": True, "parentRefs": [{"name": "hospital"}], "caConfigMapName": "pods-ca"}
PATHS = {"/fhir": "gateway", "/hl7v2": "gateway", "/": "care"}


def check_traefik_takes_the_example(client, folder):
    """No pod runs, so this asks Traefik what it has made of the objects."""
    kinds = "IngressRoute IngressRouteTCP IngressRouteUDP Middleware MiddlewareTCP TLSOption "
    for kind in (kinds + "TLSStore TraefikService ServersTransport ServersTransportTCP").split():
        define(client, "traefik.io", "v1alpha1", kind)
    transport = yaml.safe_load((CHART / "examples/traefik.yaml").read_text())
    authority = {"ca.crt": trustme.CA().cert_pem.bytes().decode()}
    for path, made in {
        "/apis/traefik.io/v1alpha1/namespaces/footwatch/serverstransports": transport,
        "/api/v1/namespaces/footwatch/secrets": {
            "metadata": {"name": "footwatch-tls"},
            "stringData": authority,
        },
        "/apis/networking.k8s.io/v1/ingressclasses": {
            "metadata": {"name": "traefik"},
            "spec": {"controller": "traefik.io/ingress-controller"},
        },
    }.items():
        client.post(path, json=made).raise_for_status()
    api = f"127.0.0.1:{free_port()}"
    command = [program("traefik"), "--api.insecure", f"--entrypoints.traefik.address={api}"]
    command += [f"--entrypoints.websecure.address=127.0.0.1:{free_port()}", "--accesslog"]
    command += ["--providers.kubernetescrd", "--providers.kubernetesingress.allowemptyservices"]
    command += ["--global.checknewversion=false", "--global.sendanonymoususage=false"]

    def ours(kind):
        listed = httpx2.get(f"http://{api}/api/http/{kind}").json()
        return [each for each in listed if each["provider"] == "kubernetes"]

    with process(command, folder / "traefik.log", env={"KUBECONFIG": str(folder / "kubeconfig")}):
        eventually(lambda: [each["status"] for each in ours("routers")] == ["enabled"] * 3)
        routers, services = ours("routers"), ours("services")
    routes = {each["rule"].split("PathPrefix")[1][2:-2]: each["service"] for each in routers}
    assert routes == {path: f"footwatch-fw-{name}-8080" for path, name in PATHS.items()}
    assert all("tls" in each and not each["observability"]["accessLogs"] for each in routers)
    named = "{namespace}-{name}@kubernetescrd".format(**transport["metadata"])
    assert {each["loadBalancer"]["serversTransport"] for each in services} == {named}


def test_install_and_upgrade_are_clean_under_the_restricted_level(tmp_path):
    with api_server(tmp_path) as client, completing_jobs(client, "footwatch") as jobs:
        levels = {f"pod-security.kubernetes.io/{m}": "restricted" for m in ("enforce", "warn")}
        namespace = {"metadata": {"name": "footwatch", "labels": levels}}
        client.post("/api/v1/namespaces", json=namespace).raise_for_status()
        define(client, "cert-manager.io", "v1", "Certificate")
        define(client, "keda.sh", "v1alpha1", "ScaledObject")
        define(client, "monitoring.coreos.com", "v1", "PodMonitor")
        define(client, "monitoring.coreos.com", "v1", "PrometheusRule")

        def run(action, chart, values=None):
            where = ("--namespace", "footwatch", "--timeout", "90s")
            config = tmp_path / "kubeconfig"
            done = helm(action, "fw", chart, *where, values=values, kubeconfig=config)
            assert done.returncode == 0, done.stderr
            return done.stderr

        assert run("install", CHART) == ""
        check_traefik_takes_the_example(client, tmp_path)
        changed = {
            "image": {"tag": "next"},
            "blobs": {"url": "", "claimName": "photos"},
            "siteSecretName": "keys",
            "autoscaling": {"kedaPrometheusUrl": "http://prometheus:9090"},
        }
        assert run("upgrade", CHART, changed) == ""
        assert len(jobs) == 2
        deployments = client.get("/apis/apps/v1/namespaces/footwatch/deployments").json()["items"]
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
        ({"httpRoute": {"enabled": True}}, "must name a Gateway"),
        ({"httpRoute": ROUTE | {"caConfigMapName": ""}}, "caConfigMapName is needed"),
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
    scraped, called, web = ("monitoring", 8080), ("care", 9090), ("traefik", 8080)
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


def test_a_gateway_gets_the_same_routes_and_verifies_the_pods():
    objects = rendered({"ingress": {"enabled": False}, "httpRoute": ROUTE})
    assert ("Ingress", "fw-web") not in objects
    rules = objects["HTTPRoute", "fw-web"]["spec"]["rules"]
    routes = {rule["matches"][0]["path"]["value"]: rule["backendRefs"] for rule in rules}
    assert routes == {path: [{"name": f"fw-{to}", "port": 8080}] for path, to in PATHS.items()}
    (certificate,) = (each for (kind, _), each in objects.items() if kind == "Certificate")
    for name in ("fw-gateway", "fw-care"):
        policy, service = (objects[kind, name]["spec"] for kind in ("BackendTLSPolicy", "Service"))
        assert policy["targetRefs"][0]["sectionName"] == service["ports"][0]["name"]
        assert policy["validation"]["hostname"] in certificate["spec"]["dnsNames"]


def test_values_for_another_controller_pass_through():
    https = {"nginx.ingress.kubernetes.io/backend-protocol": "HTTPS"}
    earlier = {"className": "nginx", "annotations": https, "serviceAnnotations": None}
    objects = rendered({"ingress": earlier, "httpRoute": None})
    assert objects["Ingress", "fw-web"]["spec"]["ingressClassName"] == "nginx"
    assert https.items() <= objects["Ingress", "fw-web"]["metadata"]["annotations"].items()
    assert "annotations" not in objects["Service", "fw-care"]["metadata"]


def test_the_site_file_reaches_the_pods_unchanged_and_restarts_them():
    codes = [{"code": code, "means": "abi"} for code in ("0042", "44054006", "NO")]
    before, after = rendered(), rendered({"site": {"codes": codes}})
    site = yaml.load(after["ConfigMap", "fw-site"]["data"]["site.yaml"], yaml.BaseLoader)
    assert [entry.code for entry in Site.model_validate(site).codes] == ["0042", "44054006", "NO"]
    assert before["Deployment", "fw-risk"] != after["Deployment", "fw-risk"]
