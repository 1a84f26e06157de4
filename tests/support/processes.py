"""The real `sayso` program, run as a user would run it."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

PROGRAM = [sys.executable, "-m", "sayso"]
PATIENCE = 90  # seconds

_READY = r"Sayso is up at|The demo shop is open|is ready\."


class Process:
    """A program that keeps running. `stdout` and `stderr` hold what it has written so far."""

    def __init__(self, command, **options):
        self.popen = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **options,
        )
        self.stdout = self.stderr = ""
        self._open = {"stdout", "stderr"}
        self._wrote = threading.Condition()
        for name in tuple(self._open):
            threading.Thread(target=self._collect, args=(name,), daemon=True).start()

    def _collect(self, name):
        with getattr(self.popen, name) as pipe:
            for line in pipe:
                with self._wrote:
                    setattr(self, name, getattr(self, name) + line)
                    self._wrote.notify_all()
        with self._wrote:
            self._open.remove(name)
            self._wrote.notify_all()

    def expect(self, pattern, count=1):
        """Wait until either stream has matched `count` times, and return the last match."""

        def found():
            return re.findall(pattern, self.stdout + self.stderr)

        with self._wrote:
            self._wrote.wait_for(lambda: len(found()) >= count or not self._open, PATIENCE)
            assert len(found()) >= count, f"no {pattern!r} in:\n{self.stdout}{self.stderr}"
            return found()[count - 1]

    @property
    def url(self):
        return self.expect(r"http://127\.0\.0\.1:\d+")

    @property
    def logs(self):
        return [json.loads(line) for line in self.stderr.splitlines()]

    def wait(self):
        """The exit status, once the program and all that it started have ended."""
        with self._wrote:
            assert self._wrote.wait_for(lambda: not self._open, PATIENCE), self.stderr
        return self.popen.wait(PATIENCE)

    def stop(self, how=signal.SIGTERM):
        self.popen.send_signal(how)
        return self.wait()

    def close(self):
        if self._open:
            with suppress(ProcessLookupError):
                os.killpg(self.popen.pid, signal.SIGKILL)
        self.wait()


class Sayso:
    """A user's shell: a folder, and SAYSO_ settings such as `database_url` and `token`."""

    def __init__(self, folder, **settings):
        self.folder, self.settings = Path(folder), settings
        self._started = []

    def environment(self, **settings):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("SAYSO_")}
        given = (self.settings | settings).items()
        return inherited | {f"SAYSO_{name.upper()}": value for name, value in given if value}

    def run(self, *arguments, status=0, **settings):
        """Run a command to its end. No command may ever print a traceback."""
        done = subprocess.run(
            [*PROGRAM, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment(**settings),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, (done.returncode, done.stdout, done.stderr)
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def token(self, name, scopes, *options):
        return self.run("token", "create", name, "--scopes", scopes, *options).stdout.strip()

    def spawn(self, *arguments, **settings):
        command = [*PROGRAM, *map(str, arguments)]
        self._started.append(Process(command, cwd=self.folder, env=self.environment(**settings)))
        return self._started[-1]

    def start(self, *arguments, **settings):
        """Start a server or worker, and wait until it is ready. Later clients use that server."""
        serves = arguments[0] in ("up", "serve", "demo")
        port = ["--port", 0] if serves and "--port" not in arguments else []
        process = self.spawn(*arguments, *port, **settings)
        process.expect(_READY)
        if serves:
            self.settings["url"] = process.url
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.close()
