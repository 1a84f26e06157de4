"""Throwaway PostgreSQL and Redis on loopback."""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

_RESERVED = ExitStack()
atexit.register(_RESERVED.close)


def free_port():
    """On Linux it stays reserved, yet a server can bind it, and bind it again after a crash."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind(("127.0.0.1", 0))
        if sys.platform == "linux":
            _RESERVED.enter_context(probe.dup())
        return probe.getsockname()[1]


def postgres_binaries():
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    found = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max((path.parent for path in found), key=lambda bin: int(bin.parent.name), default=None)


class Postgres:
    def __init__(self, *more_settings, durable=False, buffers="32MB"):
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
            settings.writelines(f"{line}\n" for line in more_settings)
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


class PgBouncer:
    """In transaction mode, and with no help for prepared statements."""

    ROLE = "sayso_pooled"

    def __init__(self, postgres):
        port = free_port()
        self.url = f"postgresql://{self.ROLE}@127.0.0.1:{port}"
        self.folder = Path(tempfile.mkdtemp(prefix="sayso-pgbouncer-"))
        self.folder.chmod(0o755)
        (self.folder / "users").write_text(f'"{self.ROLE}" ""\n')
        (self.folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = trust\nauth_file = {self.folder / 'users'}\npool_mode = transaction\n"
            "server_round_robin = 1\nmax_client_conn = 500\n"
            # Whatever a client leaves on a connection is then surely lost.
            "server_reset_query_always = 1\n"
        )
        self.process = _launch(
            [pgbouncer_binary(), self.folder / "ini"],
            self.folder,
            "process up",
            user="postgres" if os.geteuid() == 0 else None,
        )

    def close(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)


def pgbouncer_binary():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


class Redis:
    """`options` may name the server's own port as {port}. With `config`, it is a Sentinel."""

    def __init__(self, *options, program="redis-server", config=None):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.folder = Path(tempfile.mkdtemp(prefix="sayso-redis-"))
        self._command = [program, "--save", ""]
        if config:
            (self.folder / "sentinel.conf").write_text(config)
            self._command = [program, self.folder / "sentinel.conf", "--sentinel"]
        self._ready = "+monitor" if config else "Ready to accept connections"
        self._command += ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", self.folder]
        self._command += [str(option).replace("{port}", str(self.port)) for option in options]
        self.start()

    def start(self):
        self.process = _launch(self._command, self.folder, self._ready)

    def crash(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.crash()
        shutil.rmtree(self.folder)


def _launch(command, folder, ready, **options):
    """It logs to a file, since a pipe that nobody reads would stall it in the end."""
    log = folder / "log"
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
    while ready not in log.read_text():
        if process.poll() is not None:
            raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
        time.sleep(0.01)
    return process
