"""berth, and the real databases and Keystone that it works with, each on loopback for a while."""

from __future__ import annotations

import base64
import contextlib
import os
import pwd
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from reference_placement import LOOPBACK, free_port

START_TIMEOUT_S = 120


class Process:
    """A server with a folder of its own. It can be stopped and started again."""

    # Databases refuse to run as root.
    account: str | None = None

    def __init__(self) -> None:
        self.home = Path(tempfile.mkdtemp(prefix="berth-test-"))
        self.port = free_port()
        self.process: subprocess.Popen[bytes] | None = None
        self.environment = dict(os.environ)
        self._launcher = ["setpriv", "--pdeathsig=KILL"]
        if self.account and os.geteuid() == 0:
            shutil.chown(self.home, self.account)
            group = pwd.getpwnam(self.account).pw_gid
            self._launcher += [f"--reuid={self.account}", f"--regid={group}", "--clear-groups"]

    def command(self) -> Sequence[object]:
        raise NotImplementedError

    def ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port)) == 0

    def run(self, *command: object) -> str:
        done = subprocess.run(
            [*self._launcher, *map(str, command)], cwd=self.home, capture_output=True, text=True
        )
        if done.returncode != 0:
            raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    @property
    def log(self) -> str:
        return (self.home / "log").read_text(errors="replace")

    @property
    def pid(self) -> int:
        assert self.process
        return self.process.pid

    def start(self) -> None:
        with (self.home / "log").open("wb") as log:
            self.process = process = subprocess.Popen(
                [*self._launcher, *map(str, self.command())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.home,
                env=self.environment,
            )
        wait_until(lambda: process.poll() is not None or self.ready())
        if process.poll() is not None:
            raise RuntimeError(f"{type(self).__name__} did not start:\n{self.log[-3000:]}")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        assert self.process
        self.process.send_signal(how)
        return self.process.wait(START_TIMEOUT_S)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.home)


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + START_TIMEOUT_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("waited in vain")
        time.sleep(0.02)


class BerthPlacement(Process):
    """`berth placement serve`; on a new SQLite file and with noauth2, unless told otherwise."""

    def __init__(
        self,
        program: str,
        *flags: object,
        database: str | None = None,
        env: Mapping[str, object] | None = None,
        wrapper: Sequence[object] = (),
    ) -> None:
        super().__init__()
        # These come before any that the machine has in /etc.
        (self.home / "placement.conf").touch()
        (self.home / "placement.conf.d").mkdir()
        self.environment["HOME"] = str(self.home)
        self.environment |= {name: str(value) for name, value in (env or {}).items()}
        configured = "--config-file" in flags
        self._command = [*wrapper, os.path.abspath(program), "placement", "serve", *flags]
        self._command += ["--listen", f"{LOOPBACK}:0", *["--auth", "noauth2"] * (not configured)]
        self._command += ["--database", database] * (database is not None)
        self.url = ""

    def command(self) -> Sequence[object]:
        return self._command

    def ready(self) -> bool:
        announced = re.search(r"serving Placement at (\S+)\n", self.log)
        self.url = announced[1] if announced else ""
        return bool(announced)


class Postgres(Process):
    account = "postgres"

    def __init__(self) -> None:
        super().__init__()
        self._programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.run(
            self._programs / "initdb", "-N", "-A", "trust", "-U", "berth", "-E", "UTF8", "data"
        )

    def command(self) -> Sequence[object]:
        return [
            self._programs / "postgres",
            "-D",
            "data",
            "-h",
            LOOPBACK,
            "-p",
            self.port,
            "-k",
            "",
        ]

    def ready(self) -> bool:
        return "ready to accept connections" in self.log

    def stop(self, how: signal.Signals = signal.SIGQUIT) -> int:
        return super().stop(how)

    def sql(self, url: str, statements: str) -> str:
        return self.run(self._programs / "psql", "-XAtq", "-c", statements, url)

    def new_database(self) -> str:
        name, server = f"db{uuid.uuid4().hex}", f"postgresql://berth@{LOOPBACK}:{self.port}"
        self.sql(f"{server}/postgres", f"CREATE DATABASE {name}")
        return f"{server}/{name}"


class MariaDb(Process):
    account = "mysql"

    def __init__(self, *flags: str) -> None:
        super().__init__()
        self.flags = list(flags)
        self._options = [
            "--no-defaults",
            f"--datadir={self.home}/data",
            "--innodb-log-file-size=8M",
        ]
        self.run("mariadb-install-db", *self._options, "--auth-root-authentication-method=normal")

    def command(self) -> Sequence[object]:
        network = [
            f"--bind-address={LOOPBACK}",
            f"--port={self.port}",
            f"--socket={self.home}/sock",
        ]
        return ["/usr/sbin/mariadbd", *self._options, *network, *self.flags]

    def ready(self) -> bool:
        return "ready for connections" in self.log

    def stop(self, how: signal.Signals = signal.SIGKILL) -> int:
        return super().stop(how)

    def sql(self, url: str, statements: str) -> str:
        login = ["--no-defaults", "-uroot", f"--socket={self.home}/sock"]
        return self.run("mariadb", *login, "-BN", "-e", statements, url.rpartition("/")[2])

    def new_database(self) -> str:
        name = f"db{uuid.uuid4().hex}"
        user = f"{name}@'{LOOPBACK}'"
        self.sql(
            "mysql",
            f"CREATE DATABASE {name}; CREATE USER {user} IDENTIFIED BY 'p@ss ''word';"
            f"GRANT ALL ON {name}.* TO {user}",
        )
        return f"mysql+pymysql://{name}:p%40ss%20%27word@{LOOPBACK}:{self.port}/{name}"


class GaleraNode(MariaDb):
    """The first node of a cluster, or one that joins it. All of them take writes."""

    def __init__(self, first: GaleraNode | None = None) -> None:
        super().__init__()
        self.group_port = free_port()
        peer = f"{LOOPBACK}:{first.group_port}" if first else ""
        provider = [
            f"gmcast.listen_addr=tcp://{LOOPBACK}:{self.group_port}",
            f"ist.recv_addr={LOOPBACK}:{free_port()}",
            "gcache.size=16M",
        ]
        self.flags += [
            "--wsrep-on",
            "--wsrep-provider=/usr/lib/galera/libgalera_smm.so",
            f"--wsrep-provider-options={';'.join(provider)}",
            f"--wsrep-cluster-address=gcomm://{peer}",
            f"--wsrep-node-address={LOOPBACK}:{self.group_port}",
            f"--wsrep-sst-receive-address={LOOPBACK}:{free_port()}",
            "--binlog-format=row",
        ]

    def ready(self) -> bool:
        return super().ready() and "Synchronized with group" in self.log


def make_certificate(folder: Path, name: str, alt_name: str) -> tuple[Path, Path]:
    """One that is its own authority, and its key. Any account can read them."""
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext"
    subprocess.run(
        [*make.split(), f"subjectAltName={alt_name}", "-subj", f"/CN={name}"]
        + ["-out", str(certificate), "-keyout", str(key)],
        check=True,
        capture_output=True,
    )
    key.chmod(0o644)
    return certificate, key


class Sqlite:
    """The same face as the two database servers."""

    def __init__(self, home: Path) -> None:
        self._home = home

    def sql(self, url: str, statements: str) -> str:
        with contextlib.closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as database:
            rows: list[Any] = []
            for statement in statements.split(";"):
                rows += database.execute(statement).fetchall()
            database.commit()
        return "".join(f"{row[0]}\n" for row in rows)

    def new_database(self) -> str:
        return f"sqlite:///{self._home}/{uuid.uuid4().hex}.db"


@contextlib.contextmanager
def database_server(kind: str) -> Iterator[Sqlite | Postgres | MariaDb]:
    if kind == "sqlite":
        with tempfile.TemporaryDirectory(prefix="berth-test-") as home:
            yield Sqlite(Path(home))
    else:
        server: Postgres | MariaDb = Postgres() if kind == "postgresql" else MariaDb()
        with server:
            yield server


KEYSTONE_CONF = """\
[DEFAULT]
log_dir = {home}
[database]
connection = sqlite:///{home}/keystone.db
[identity]
password_hash_rounds = 4
[fernet_tokens]
key_repository = {home}/keys
[fernet_receipts]
key_repository = {home}/keys
[credential]
key_repository = {home}/keys
"""


class Keystone(Process):
    """With the user `admin` in the project `admin`."""

    password = "s3cret-of-admin"

    def __init__(self) -> None:
        super().__init__()
        self.url = f"http://{LOOPBACK}:{self.port}/v3"
        (self.home / "keystone.conf").write_text(KEYSTONE_CONF.format(home=self.home))
        (self.home / "entry.py").write_text(
            "from keystone.server import wsgi\napplication = wsgi.initialize_public_application()\n"
        )
        manage = ["/usr/bin/keystone-manage", "--config-file", "keystone.conf"]
        (self.home / "keys").mkdir(0o700)
        (self.home / "keys" / "0").write_bytes(base64.urlsafe_b64encode(os.urandom(32)))
        # Keystone leaves reads open, which would otherwise lock out its own writes.
        Sqlite(self.home).sql(f"sqlite:///{self.home}/keystone.db", "PRAGMA journal_mode = WAL")
        self.run(*manage, "db_sync")
        self.run(
            *manage,
            "bootstrap",
            f"--bootstrap-password={self.password}",
            f"--bootstrap-public-url={self.url}",
            "--bootstrap-region-id=one",
        )

    def command(self) -> Sequence[object]:
        return [
            "uwsgi",
            "--plugin=python3",
            f"--http-socket={LOOPBACK}:{self.port}",
            "--wsgi-file=entry.py",
            f"--env=OS_KEYSTONE_CONFIG_DIR={self.home}",
            "--add-header=Connection: close",
            "--need-app",
        ]

    def ready(self) -> bool:
        return "spawned uWSGI worker" in self.log

    def stop(self, how: signal.Signals = signal.SIGKILL) -> int:
        return super().stop(how)
