import tomllib

import kubernetes_validate
import pytest
import yaml

from sayso import Limits
from tests.deploy.chart import (
    CHART,
    NAME,
    ROOT,
    SAMPLES,
    helm,
    of_kind,
    one,
    output,
    pod_spec,
    render,
    selects,
)

# Their schemas come with their operators, and not with Kubernetes.
CUSTOM = {"ScaledObject", "ServiceMonitor", "PrometheusRule"}


@pytest.fixture(scope="module")
def production():
    return render("production")


def labels_of(workload):
    return workload["spec"]["template"]["metadata"]["labels"]


def setting(workload, name):
    return {v["name"]: v for v in pod_spec(workload)["containers"][0]["env"]}[name]


@pytest.mark.parametrize("sample", SAMPLES)
def test_each_sample_passes_strict_lint(sample):
    assert "0 chart(s) failed" in output(helm("lint", "--strict", sample=sample))


@pytest.mark.parametrize(
    ("sample", "version"), [*((sample, "1.37") for sample in SAMPLES), ("production", "1.27")]
)
def test_each_sample_fits_the_strict_schemas_of_kubernetes(sample, version):
    for resource in render(sample):
        if resource["kind"] not in CUSTOM:
            assert kubernetes_validate.validate(resource, version, strict=True) == version


def test_the_schemas_catch_a_misspelt_field_deep_in_a_pod():
    server = one(render("minimal", securityContext={"readOnlyRoot": True}), "Deployment", "-server")
    with pytest.raises(kubernetes_validate.ValidationError, match="readOnlyRoot"):
        kubernetes_validate.validate(server, "1.37", strict=True)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"image": {"repository": ""}}, "Set image.repository"),
        ({"config": ""}, "Set either config"),
        ({"app": "shop:app"}, "and not both"),
        ({"config": "", "app": "shop.py"}, "app"),
        ({"workers": {"commit": {}}}, "commit"),
        ({"workers": {"execute": {"replicas": 0}}}, "replicas"),
        ({"database": {"url": "postgresql://"}}, "url"),
        ({"ingress": {"host": ""}}, "ingress.host"),
        ({"autoscaling": {"prometheusUrl": ""}}, "autoscaling.prometheusUrl"),
        ({"workers": {"execute": {"replicas": 5}}}, "more replicas than its maxReplicas"),
        ({"monitoring": {"rules": {"without": ["Backlog"]}}}, "no alert Backlog"),
    ],
)
def test_wrong_values_are_refused_with_the_cause(values, cause):
    done = helm("template", "shop", sample="production", **values)
    assert done.returncode != 0
    assert cause in done.stderr


def test_every_container_is_unprivileged_and_read_only(production):
    workloads = of_kind(production, "Deployment", "Job")
    assert len(workloads) == 5
    for spec in map(pod_spec, workloads):
        assert spec["securityContext"]["runAsNonRoot"]
        assert not spec["automountServiceAccountToken"]
        assert spec["containers"][0]["securityContext"] == {
            "readOnlyRootFilesystem": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
        }


def test_only_the_migration_gets_the_privileged_secret(production):
    for workload in of_kind(production, "Deployment", "Job"):
        secret = setting(workload, "SAYSO_DATABASE_URL")["valueFrom"]["secretKeyRef"]["name"]
        assert secret == ("sayso-owner" if workload["kind"] == "Job" else "sayso")


def test_the_grace_period_outlasts_the_drain(production):
    for deployment in of_kind(production, "Deployment"):
        assert pod_spec(deployment)["terminationGracePeriodSeconds"] >= Limits().drain + 10


def test_each_selector_picks_exactly_its_own_pods(production):
    def picked(selector):
        workloads = of_kind(production, "Deployment", "Job")
        return [w["metadata"]["name"] for w in workloads if selects(selector, labels_of(w))]

    owners = of_kind(production, "Deployment", "PodDisruptionBudget")
    assert len(owners) == 8
    for owner in owners:
        assert picked(owner["spec"]["selector"]["matchLabels"]) == [owner["metadata"]["name"]]
    service = one(production, "Service")
    opened = one(production, "NetworkPolicy", "-server")["spec"]["podSelector"]["matchLabels"]
    assert picked(service["spec"]["selector"]) == picked(opened) == [f"{NAME}-server"]
    closed = one(production, "NetworkPolicy")["spec"]["podSelector"]["matchLabels"]
    assert len(picked(closed)) == 5
    monitored = one(production, "ServiceMonitor")["spec"]["selector"]["matchLabels"]
    assert selects(monitored, service["metadata"]["labels"])


def test_a_scaler_owns_the_count_of_its_deployment(production):
    for queue, most in {"propose": 8, "resolve": 8, "execute": 4}.items():
        scaler = one(production, "ScaledObject", f"-{queue}")["spec"]
        assert scaler["scaleTargetRef"]["name"] == f"{NAME}-{queue}"
        assert (scaler["minReplicaCount"], scaler["maxReplicaCount"]) == (2, most)
        assert "replicas" not in one(production, "Deployment", f"-{queue}")["spec"]
    assert one(render("minimal"), "Deployment", "-execute")["spec"]["replicas"] == 2


def test_the_config_arrives_as_written_and_a_change_replaces_the_pods():
    text = '  # "naïve" {{ braces }} \\ <b>\r\n[tables."order lines"]\n\tmax_rows = 1000000\n\n'
    changed = render("minimal", config=text)
    for suffix in ("", "-migrate"):
        assert one(changed, "ConfigMap", suffix)["data"] == {"sayso.toml": text}
    before, after = (one(r, "Deployment", "-execute") for r in (render("minimal"), changed))
    assert before["spec"]["template"] != after["spec"]["template"]


def test_the_public_url_follows_the_ingress_unless_it_is_set(production):
    def public_url(resources):
        return setting(one(resources, "Deployment", "-server"), "SAYSO_PUBLIC_URL")["value"]

    assert public_url(production) == "https://sayso.example.com"
    assert public_url(render("production", publicUrl="https://b.example")) == "https://b.example"


def test_a_digest_wins_over_the_tag():
    digest = "sha256:" + "a" * 64
    job = one(render("python-app", image={"digest": digest}), "Job", "-migrate")
    assert pod_spec(job)["containers"][0]["image"] == f"registry.example.com/shop@{digest}"


def test_an_alert_can_be_left_out(production):
    def alerts(resources):
        (group,) = one(resources, "PrometheusRule")["spec"]["groups"]
        return {rule["alert"] for rule in group["rules"]}

    fewer = render("production", monitoring={"rules": {"without": ["SaysoBacklog"]}})
    assert alerts(production) - alerts(fewer) == {"SaysoBacklog"}


def test_the_longest_release_name_gives_short_and_distinct_names():
    names = [(r["kind"], r["metadata"]["name"]) for r in render("production", release="r" * 53)]
    assert len(set(names)) == len(names)
    assert max(len(name) for _, name in names) <= 63


def test_the_chart_deploys_this_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == project["version"]
