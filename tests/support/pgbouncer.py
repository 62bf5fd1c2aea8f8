"""PgBouncer in transaction mode, in front of one PostgreSQL."""

import signal

from fanline.tools.local.child import Child
from fanline.tools.local.ports import HOST, free_port, is_listening
from fanline.tools.local.postgres import USER
from fanline.tools.local.privileges import as_server_user, make_server_folder, write_server_file
from tests.support.tools import program


class PgBouncer(Child):
    name = "PgBouncer"
    stop_signal = signal.SIGQUIT

    def __init__(self, folder, postgres, pool_size):
        super().__init__(folder / "server.log")
        self.folder, self.postgres, self.pool_size = folder, postgres, pool_size
        self.port = free_port()
        self.url = f"postgresql://{USER}:{postgres.password}@{HOST}:{self.port}/postgres"

    def command(self):
        return [program("pgbouncer", "pgbouncer"), "pgbouncer.ini"]

    def spawn_options(self):
        return {"cwd": self.folder, **as_server_user()}

    def prepare(self):
        make_server_folder(self.folder)
        write_server_file(self.folder / "users", f'"{USER}" "{self.postgres.password}"\n')
        lines = [
            "[databases]",
            f"postgres = host={HOST} port={self.postgres.port}",
            "[pgbouncer]",
            f"listen_addr = {HOST}",
            f"listen_port = {self.port}",
            "unix_socket_dir =",
            "auth_type = scram-sha-256",
            "auth_file = users",
            "pool_mode = transaction",
            f"default_pool_size = {self.pool_size}",
            # Successive transactions of a client then land on different connections.
            "server_round_robin = 1",
        ]
        write_server_file(self.folder / "pgbouncer.ini", "\n".join(lines) + "\n")

    def is_ready(self):
        return is_listening(self.port)
