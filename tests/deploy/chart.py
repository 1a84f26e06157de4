"""Rendering the chart."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm"
SAMPLES = sorted(path.name.removesuffix("-values.yaml") for path in CHART.glob("ci/*.yaml"))
NAMESPACE, NAME = "retail", "shop-sayso"


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


def run(name, *arguments, **options):
    return subprocess.run([program(name), *arguments], capture_output=True, text=True, **options)


def output(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def helm(*command, sample, **values):
    given = ["-n", NAMESPACE, "-f", CHART / f"ci/{sample}-values.yaml", "-f", "-"]
    return run("helm", *command, CHART, *given, input=json.dumps(values))


def render(sample, release="shop", **values):
    text = output(helm("template", release, sample=sample, **values))
    return [resource for resource in yaml.safe_load_all(text) if resource]


def of_kind(resources, *kinds):
    return [resource for resource in resources if resource["kind"] in kinds]


def one(resources, kind, suffix=""):
    (found,) = (r for r in of_kind(resources, kind) if r["metadata"]["name"] == NAME + suffix)
    return found


def pod_spec(workload):
    return workload["spec"]["template"]["spec"]


def selects(selector, labels):
    return selector.items() <= labels.items()
