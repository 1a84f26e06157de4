"""Throwaway PostgreSQL and Redis on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def postgres_binaries():
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    found = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max((path.parent for path in found), key=lambda bin: int(bin.parent.name), default=None)


class Postgres:
    def __init__(self, *, durable=False, buffers="32MB"):
        self.port = free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}"
        self.folder = Path(tempfile.mkdtemp(prefix="sayso-postgres-"))
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        with (self.folder / "data/postgresql.conf").open("a") as settings:
            settings.write(
                f"listen_addresses = '127.0.0.1'\nport = {self.port}\n"
                f"unix_socket_directories = ''\nmax_connections = 300\n"
                f"shared_buffers = {buffers}\nfsync = {'on' if durable else 'off'}\n"
            )
        self.start()

    def _run(self, program, *arguments):
        command = [postgres_binaries() / program, "-D", self.folder / "data", *arguments]
        subprocess.run(
            command, user=self._user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        self._run("pg_ctl", "-l", self.folder / "log", "-w", "start")

    def crash(self):
        self._run("pg_ctl", "-m", "immediate", "-w", "stop")

    def close(self):
        if (self.folder / "data/postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.folder)


class Redis:
    def __init__(self, *options, program="redis-server"):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self._command = [program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._command += ["--dir", tempfile.gettempdir(), *options]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.PIPE, text=True)
        if not any("Ready to accept connections" in line for line in self.process.stdout):
            raise RuntimeError(f"{self._command[0]} did not start")

    def close(self):
        self.process.send_signal(signal.SIGKILL)
        self.process.communicate()
