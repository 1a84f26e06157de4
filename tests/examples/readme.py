"""Following an example's README in a shell, in a copy of the examples."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.servers import free_port
from tests.support.shop import eventually

EXAMPLES = Path(__file__).parents[2] / "examples"
_DONE = "-- done --"


def steps(example):
    text = (EXAMPLES / example / "README.md").read_text()
    return re.findall(r"```sh\n(.*?)```", text, re.DOTALL)


class Shell:
    """One terminal. It differs from the reader's only in that its server takes a free port."""

    def __init__(self, scratch, example, **settings):
        left_by_a_reader = shutil.ignore_patterns("*.db*", "__pycache__")
        shutil.copytree(EXAMPLES, scratch / "examples", ignore=left_by_a_reader)
        self.folder, self._port = scratch / "examples" / example, free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self._bash = subprocess.Popen(
            ["bash", "-e"],
            cwd=self.folder,
            env={"PATH": path, "SAYSO_URL": self.url, **settings},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def run(self, commands):
        commands = commands.replace("8000", str(self._port))
        commands = commands.replace("sayso up", f"sayso up --port {self._port}")
        print(f"{{\n{commands}\n}} </dev/null; echo '{_DONE}'", file=self._bash.stdin, flush=True)
        output = ""
        for line in self._bash.stdout:
            output += line
            if _DONE in line:
                return output.replace(_DONE, "").strip()
        raise AssertionError(f"A command failed:\n{commands}\n{output}")

    def wait_for(self, path):
        def is_up():
            with suppress(httpx.TransportError):
                return httpx.get(self.url + path, trust_env=False).is_success

        eventually(is_up)

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self._bash.pid, signal.SIGKILL)
        self._bash.communicate()
