"""Every PromQL query that is shipped, and a real Prometheus to try them on."""

import json
import re
import subprocess

import httpx

from tests.deploy.chart import NAME, NAMESPACE, of_kind, one, program
from tests.support.servers import free_port

_VARIABLES = {"$namespace": NAMESPACE, "$job": NAME, "$__rate_interval": "1m"}


def shipped_queries(resources):
    """Pairs of a query, and the text that shows its labels."""
    (group,) = one(resources, "PrometheusRule")["spec"]["groups"]
    for rule in group["rules"]:
        yield rule["expr"], " ".join(rule["annotations"].values())
    for scaler in of_kind(resources, "ScaledObject"):
        yield scaler["spec"]["triggers"][0]["metadata"]["query"], ""
    text = one(resources, "ConfigMap", "-dashboard")["data"]["sayso.json"]
    for variable, value in _VARIABLES.items():
        text = text.replace(variable, value)
    dashboard = json.loads(text)
    for panel in dashboard["panels"]:
        yield from ((target["expr"], target["legendFormat"]) for target in panel["targets"])
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            yield f"max by ({label}) ({series})", ""


def _selectors(query):
    """Each selector, and one more for each alternative of a pattern."""
    for selector in re.findall(r"\w+\{[^}]*\}|\bsayso_\w+", query):
        yield selector
        for pattern in re.findall(r'=~"([^"]*)"', selector):
            yield from (selector.replace(pattern, choice) for choice in pattern.split("|"))


class Prometheus:
    def __init__(self, folder, address, path):
        # The labels that the Prometheus Operator gives a ServiceMonitor's targets.
        labels = {"namespace": NAMESPACE, "service": NAME, "endpoint": "http", "container": "sayso"}
        # Two replicas, as the chart runs, so that a query which adds them up shows.
        targets = [{"targets": [address], "labels": labels | {"pod": pod}} for pod in "ab"]
        job = {"job_name": NAME, "metrics_path": path, "static_configs": targets}
        config = folder / "prometheus.yaml"
        config.write_text(
            json.dumps({"global": {"scrape_interval": "3s"}, "scrape_configs": [job]})
        )
        listen = f"127.0.0.1:{free_port()}"
        flags = [f"--config.file={config}", f"--storage.tsdb.path={folder / 'series'}"]
        self._process = subprocess.Popen(
            [program("prometheus"), *flags, f"--web.listen-address={listen}"],
            stderr=subprocess.PIPE,
            text=True,
        )
        assert any("ready to receive web requests" in line for line in self._process.stderr)
        self._http = httpx.Client(base_url=f"http://{listen}", timeout=30, trust_env=False)

    def query(self, query):
        answer = self._http.get("/api/v1/query", params={"query": query})
        assert answer.is_success, f"{query}: {answer.text}"
        return answer.json()["data"]["result"]

    def values(self, query):
        return [float(series["value"][1]) for series in self.query(query)]

    def mistakes(self, query, shown=""):
        """PromQL answers a misspelt name with nothing, so each name is looked for by itself."""
        self.query(query)
        found = {selector: self.query(selector) for selector in _selectors(query)}
        assert found, f"{query} reads no series"
        labels = {name for series in found.values() for one in series for name in one["metric"]}
        groups = [re.findall(r"\w+", names) for names in re.findall(r"by \(([^)]*)\)", query)]
        displayed = re.findall(r"\{\{ ?(?:\$labels\.)?(\w+) ?\}\}", shown)
        return [
            *(selector for selector, series in found.items() if not series),
            *(name for group in groups for name in group if name not in labels),
            *(name for name in displayed if not groups or name not in groups[0]),
        ]

    def close(self):
        self._http.close()
        self._process.kill()
        self._process.communicate()
