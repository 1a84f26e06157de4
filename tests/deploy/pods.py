"""Rendered pods as local processes, with only what their manifests give them.

Three things differ from a cluster: mounts are folders, ports are free ones on loopback, and the
image is this Python environment.
"""

import os
import subprocess
import sys
from pathlib import Path

import httpx

from tests.deploy.chart import of_kind, pod_spec
from tests.support.servers import free_port
from tests.support.shop import eventually


class Pod:
    def __init__(self, workload, config_maps, secrets, folder, image_files):
        self.spec = pod_spec(workload)
        (self.container,) = self.spec["containers"]
        self._config_maps, self._secrets, self._folder = config_maps, secrets, folder
        self.workdir, self._log = folder / "app", folder / "log"
        self.workdir.mkdir(parents=True)
        for name, text in image_files.items():
            (self.workdir / name).write_text(text)
        self._ports = {p["name"]: free_port() for p in self.container.get("ports", ())}
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                self._command(), env=self._environment(), cwd=self.workdir, stdout=log, stderr=log
            )

    def _command(self):
        local = {"0.0.0.0": "127.0.0.1"}
        for port in self.container.get("ports", ()):
            assert "0.0.0.0" in self.container["args"], "nothing outside the pod could reach it"
            local[str(port["containerPort"])] = str(self._ports[port["name"]])
        return self.container["command"] + [local.get(a, a) for a in self.container["args"]]

    def _mount(self):
        volumes = {volume["name"]: volume for volume in self.spec["volumes"]}
        for mount in self.container["volumeMounts"]:
            place = self._folder / mount["mountPath"].lstrip("/")
            place.mkdir(parents=True)
            if source := volumes[mount["name"]].get("configMap"):
                for name, text in self._config_maps[source["name"]].items():
                    (place / name).write_text(text)
            yield mount["mountPath"] + "/"

    def _environment(self):
        mounts = tuple(self._mount())
        found = {"PATH": str(Path(sys.executable).parent), "PYTHONDONTWRITEBYTECODE": "1"}
        found["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
        for source in self.container.get("envFrom", ()):
            found |= self._secrets[source["secretRef"]["name"]]
        for variable in self.container["env"]:
            if (value := variable.get("value")) is None:
                secret = variable["valueFrom"]["secretKeyRef"]
                value = self._secrets[secret["name"]][secret["key"]]
            mounted = value.startswith(mounts)
            found[variable["name"]] = f"{self._folder}{value}" if mounted else value
        return found

    @property
    def log(self):
        return self._log.read_text()

    def address(self, port="http"):
        return f"127.0.0.1:{self._ports[port]}"

    def probe(self, kind):
        assert self.process.poll() is None, self.log
        request = self.container[f"{kind}Probe"]["httpGet"]
        try:
            url = f"http://{self.address(request['port'])}{request['path']}"
            return httpx.get(url, timeout=30, trust_env=False).status_code
        except httpx.TransportError:
            return None

    def wait_until_started(self):
        eventually(lambda: self.probe("startup") == 200, 100)


class Release:
    """Installs in Helm's order: hooks by weight, with nothing else there yet, and then the rest."""

    def __init__(self, resources, secrets, folder, image_files):
        self.resources, self.pods = resources, {}
        self._secrets, self._folder, self._image_files = secrets, folder, image_files

    def install(self):
        hooks = [r for r in self.resources if "pre-install" in _noted(r, "hook")]
        hooks.sort(key=lambda hook: int(_noted(hook, "hook-weight")))
        for place, hook in enumerate(hooks):
            if hook["kind"] == "Job":
                pod = self._start(hook, hooks[:place])
                assert pod.process.wait(100) == 0, pod.log
        self.pods.clear()
        rest = [resource for resource in self.resources if resource not in hooks]
        for deployment in of_kind(rest, "Deployment"):
            self._start(deployment, rest)
        for pod in self.pods.values():
            pod.wait_until_started()

    def _start(self, workload, existing):
        component = workload["metadata"]["labels"]["app.kubernetes.io/component"]
        maps = {r["metadata"]["name"]: r["data"] for r in of_kind(existing, "ConfigMap")}
        pod = Pod(workload, maps, self._secrets, self._folder / component, self._image_files)
        self.pods[component] = pod
        return pod

    def uninstall(self):
        """Each pod's exit code, or None if it outlasted its grace period."""
        for pod in self.pods.values():
            pod.process.terminate()
        codes = {}
        for component, pod in self.pods.items():
            try:
                codes[component] = pod.process.wait(pod.spec["terminationGracePeriodSeconds"])
            except subprocess.TimeoutExpired:
                pod.process.kill()
                codes[component] = None
        return codes


def _noted(resource, name):
    return resource["metadata"].get("annotations", {}).get(f"helm.sh/{name}", "")
