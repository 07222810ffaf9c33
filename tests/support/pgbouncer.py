"""A throwaway PgBouncer in transaction mode, on loopback."""

import os
import socket

from support.daemons import Service
from support.postgres import find_program, free_port


class Pgbouncer(Service):
    def __init__(self, server):
        self._server, self.port = server, free_port()
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"

    def start(self):
        program = find_program("pgbouncer", "apt install pgbouncer", "/usr/sbin")
        self.folder.chmod(0o755)
        # Few server connections, taken in turn, so that no client keeps the same one.
        (self.folder / "ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={self._server.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\n"
            "server_round_robin = 1\n"
        )
        user = ["-u", "postgres"] if os.geteuid() == 0 else []  # it refuses to run as root
        self.spawn("pgbouncer", program, *user, self.folder / "ini")
        self.await_ready(self._is_listening)

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
