"""Each alert under promtool, just past its threshold and just short of it."""

import json
import re

import pytest
import yaml

from sayso_core import metrics
from tests.deploy.chart import CHART, ROOT, one, output, render, run

RULES = CHART / "files/alerts.yaml"
ALERTS = {rule["alert"]: rule for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]}
DOCS = (ROOT / "docs/metrics.md").read_text()

ENDED = {'runs_total{outcome="executed"}': "0+90x60", 'runs_total{outcome="failed"}': "0+10x60"}
COMMITS = {
    'stage_seconds_bucket{stage="execute", le="10.0"}': "0+100x60",
    'stage_seconds_bucket{stage="execute", le="+Inf"}': "0+100x60",
}
FAST = 'stage_seconds_bucket{stage="execute", le="5.0"}'

# Series by the minute. Two servers report each, so a quiet case fires if a query adds them up.
# alert: (the minute, its labels, series that fire it, and series that must not)
CASES = {
    "SaysoDown": (20, {}, {"dependency_up{}": "1x5"}, {"dependency_up{}": "1x30"}),
    "SaysoDependencyDown": (
        5,
        {"dependency": "redis"},
        {'dependency_up{dependency="redis"}': "1 0x9"},
        {'dependency_up{dependency="redis"}': "1x3 0 0 1"},
    ),
    "SaysoNoWorkers": (
        5,
        {"queue": "execute"},
        {'workers{queue="execute"}': "1 0x9", 'workers{queue="resolve"}': "1x9"},
        {'workers{queue="execute"}': "1x3 0 0 1"},
    ),
    "SaysoBacklog": (
        11,
        {"queue": "propose"},
        {'queue_depth{queue="propose"}': "501x20"},
        {'queue_depth{queue="propose"}': "500x20", 'queue_depth{queue="execute"}': "0x5 900x9"},
    ),
    "SaysoRunsFailing": (
        30,
        {},
        ENDED | {f'run_errors_total{{code="{c}"}}': "0+3x60" for c in ("deadline", "internal")},
        ENDED
        | {'run_errors_total{code="deadline"}': "0+4x60"}
        | {'run_errors_total{code="denied"}': "0+6x60"},
    ),
    "SaysoProviderFailing": (
        20,
        {},
        {'provider_errors_total{code="provider_failed"}': "0+1.1x60"},
        {'provider_errors_total{code="provider_failed"}': "0+0.9x60"},
    ),
    "SaysoSlowCommits": (30, {}, COMMITS | {FAST: "0+94x60"}, COMMITS | {FAST: "0+96x60"}),
    "SaysoUncertainEffects": (
        6,
        {},
        {"uncertain_effects{}": "1x9"},
        {"uncertain_effects{}": "1x3 0x9"},
    ),
    "SaysoReviewsExpiring": (
        60,
        {},
        {'run_errors_total{code="expired"}': "0x29 6x30"},
        # Redis was wiped, so the total starts again.
        {'run_errors_total{code="expired"}': "900x19 0x19 4x20"},
    ),
    "SaysoClaimsLapsing": (
        30,
        {},
        {'recovered_total{what="claim"}': "0+1x60"},
        {'recovered_total{what="claim"}': "0x24 16x30", 'recovered_total{what="review"}': "0+1x60"},
    ),
    "SaysoBadMessages": (
        10,
        {"what": "answer"},
        {'dropped_total{what="answer"}': "0x5 1x9"},
        {'dropped_total{what="answer"}': "3x20", 'dropped_total{what="event"}': "0+1x20"},
    ),
}


def case(alert, minute, series, expected):
    inputs = [
        {
            "series": "sayso_" + name.replace("{", f'{{job="sayso", instance="{instance}", '),
            "values": values,
        }
        for name, values in series.items()
        for instance in "ab"
    ]
    check = {"eval_time": f"{minute}m", "alertname": alert, "exp_alerts": expected}
    return {"interval": "1m", "input_series": inputs, "alert_rule_test": [check]}


@pytest.mark.parametrize("alert", ALERTS)
def test_an_alert_fires_once_for_the_fleet_and_only_when_it_should(alert, tmp_path):
    minute, labels, firing, quiet = CASES[alert]
    fired = {
        "exp_labels": {"job": "sayso", **ALERTS[alert]["labels"], **labels},
        "exp_annotations": {
            name: re.sub(r"\{\{ \$labels\.(\w+) \}\}", lambda used: labels[used[1]], text)
            for name, text in ALERTS[alert]["annotations"].items()
        },
    }
    tests = [case(alert, minute, firing, [fired]), case(alert, minute, quiet, [])]
    (tmp_path / "test.yaml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    assert "SUCCESS" in output(run("promtool", "test", "rules", tmp_path / "test.yaml"))


def test_the_rendered_rules_are_valid_and_read_only_their_own_release(tmp_path):
    spec = one(render("production"), "PrometheusRule")["spec"]
    (tmp_path / "rules.yaml").write_text(json.dumps(spec))
    checked = output(run("promtool", "check", "rules", tmp_path / "rules.yaml"))
    assert f"{len(ALERTS)} rules found" in checked
    for rule in spec["groups"][0]["rules"]:
        assert not re.search(r'sayso_\w+\b(?!\{namespace="retail", job="shop-sayso")', rule["expr"])


def test_the_dashboard_shows_every_metric_and_never_adds_up_instances():
    text = (CHART / "files/dashboard.json").read_text()
    assert [metric.name for metric in metrics.ALL if metric.name not in text] == []
    for panel in json.loads(text)["panels"]:
        for target in panel["targets"]:
            assert re.search(r"max (by \([^)]*\) )?\((rate\()?sayso_", target["expr"])


def documented(prefix):
    rows = [line.strip("| ").split(" | ") for line in DOCS.splitlines()]
    return {row[0].strip("`"): row[1:] for row in rows if re.fullmatch(rf"`{prefix}\w+`", row[0])}


def test_the_manual_lists_every_metric_with_its_kind_and_label():
    rows = documented("sayso_")
    assert set(rows) == {metric.name for metric in metrics.ALL}
    for metric in metrics.ALL:
        kind, label, _ = rows[metric.name]
        listed = () if metric is metrics.RUN_ERRORS or not metric.label else metric.values
        assert kind == metric.kind
        assert re.findall(r"`(\w+)`", label) == [*metric.label_names, *listed]


def test_the_manual_lists_every_alert_with_its_severity():
    severities = {name: row[0] for name, row in documented("Sayso").items()}
    assert severities == {name: rule["labels"]["severity"] for name, rule in ALERTS.items()}
