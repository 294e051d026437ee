"""The proxies that deployments commonly use: PgBouncer in front of Postgres, and nginx in front of a replica."""

import contextlib
import shutil
import socket

from benchmarks.rig.servers import NotInstalledError, Postgres, Server


class _Proxy(Server):
    def __init__(self, name: str) -> None:
        if not (program := shutil.which(name) or shutil.which(name, path="/usr/sbin")):
            raise NotInstalledError(f"{name} is not installed")
        super().__init__()
        self.program = program

    def listens(self) -> bool:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False


class PgBouncer(_Proxy):
    """PgBouncer in transaction mode, with so few server connections that clients must share them."""

    def __init__(self, postgres: Postgres) -> None:
        super().__init__("pgbouncer")
        self.postgres = postgres

    def start(self) -> None:
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.postgres.port} user=cara\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 3\n"
        )
        self.folder.chmod(0o755)
        self.launch([self.program, "pgbouncer.ini"], self.listens, user=self.postgres.owner)

    def through(self, url: str) -> str:
        return url.replace(f":{self.postgres.port}/", f":{self.port}/")


class Nginx(_Proxy):
    """Serves a replica under a prefix, which it takes off the path or leaves on."""

    def __init__(self, port: int, prefix: str, strips: bool) -> None:
        super().__init__("nginx")
        self.location = f"location {prefix}/ {{ proxy_pass http://127.0.0.1:{port}{'/' * strips}; }}"
        self.url = f"http://127.0.0.1:{self.port}{prefix}"

    def start(self) -> None:
        scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid pid; events {} "
            f"http {{ access_log off; {scratch} server {{ listen 127.0.0.1:{self.port}; {self.location} }} }}"
        )
        self.launch([self.program, "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"], self.listens)
