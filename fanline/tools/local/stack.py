"""`fanline up`: the servers, migrations, the API and a worker, until Ctrl-C."""

import os
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from fanline.base.errors import CommandFailed
from fanline.tools.local import community as demo_launcher
from fanline.tools.local import programs, progress
from fanline.tools.local.background_search import BackgroundSearch
from fanline.tools.local.child import Child
from fanline.tools.local.folder import DataFolder, hold_folder
from fanline.tools.local.parts import Api, Part
from fanline.tools.local.ports import HOST, choose_api_port
from fanline.tools.local.postgres import PostgresServer
from fanline.tools.local.redis import CACHE_CONFIG, RedisServer
from fanline.tools.local.supervisor import Supervisor, interrupt_on_stop_signals

# These would point the stack at another system, or offer accounts that it does not have.
_NOT_INHERITED = (
    "FANLINE_DATABASE_REPLICA_URLS",
    "FANLINE_OPENSEARCH_URL",
    "FANLINE_DEMO_ACCOUNTS",
    "FANLINE_DEMO_PASSWORD",
)


def run_stack(path: Path, *, port: int | None, demo: bool, search: bool) -> None:
    interrupt_on_stop_signals()
    with hold_folder(path) as folder:
        supervisor = Supervisor(folder)
        try:
            if leftovers := supervisor.end_leftovers():
                progress.done(
                    f"Stopped what the last run left behind ({leftovers} of its processes)"
                )
            stack = Stack(folder, supervisor, choose_api_port(port))
            stack.start(demo=demo, search=search)
            stack.supervise()
        except KeyboardInterrupt:
            pass
        except OSError as error:  # A full disk, or a program that the servers' user may not run.
            raise CommandFailed(f"The local stack cannot go on: {error}") from None
        finally:
            supervisor.stop_all()
    progress.console.print(f"\nStopped. Your data stays in {path}.")


class Stack:
    def __init__(self, folder: DataFolder, supervisor: Supervisor, port: int) -> None:
        self.folder = folder
        self.supervisor = supervisor
        self.port = port
        self.search: BackgroundSearch | None = None
        self.parts: list[Part] = []
        self.environment = {
            "FANLINE_SERVICE_KEY": folder.secret("service_key"),
            **{
                name: value
                for name, value in os.environ.items()
                if name.startswith("FANLINE_") and value and name not in _NOT_INHERITED
            },
            "FANLINE_URL": f"http://{HOST}:{port}",
        }

    def start(self, *, demo: bool, search: bool) -> None:
        self._start_stores()
        if search:
            self.search = BackgroundSearch(self.folder, self.supervisor)
            self.environment["FANLINE_OPENSEARCH_URL"] = self.search.server.url
        if demo:
            self.environment = demo_launcher.ENVIRONMENT | self.environment
        with progress.step("Migrations"):
            self._migrate()
        with progress.step("API, worker and demo community" if demo else "API and worker"):
            api = Api(self.environment, self.folder.new_log("api"), port=self.port)
            self.parts = [Part(["worker"], self.environment, self.folder.new_log("worker")), api]
            community = demo_launcher.Community(self.environment, self.folder) if demo else None
            if community:
                self.parts.append(community)
            self._start_all(*self.parts)
        if self.search:
            self.search.begin()  # Last, since Java would take the processors from all the rest.
        self.folder.publish(self.environment)
        rows = {"Web": api.url, "GraphiQL": api.graphql_url, "Logs": str(self.folder.logs)}
        if community:
            rows |= community.invitation(api.graphql_url)
        progress.summary("Fanline is running. Ctrl-C stops it.", rows)

    def supervise(self) -> None:
        while True:
            time.sleep(0.25)
            for child in self.supervisor.dead():
                self._handle_exit(child)
            if self.search:
                self.search.poll()

    def _start_stores(self) -> None:
        folder = self.folder
        if folder.servers != folder.path / "servers":
            progress.note(
                f"The servers' files are in {folder.servers}, linked from the data folder"
            )
        postgres = PostgresServer(
            folder.servers / "postgres",
            port=folder.port("postgres"),
            password=folder.secret("postgres_password"),
            log=folder.new_log("postgres"),
            # Room for a bulk import.
            config={"shared_buffers": "256MB", "max_wal_size": "2GB"},
        )
        cache, queue = (
            RedisServer(
                folder.servers / name,
                port=folder.port(name),
                password=folder.secret(f"{name}_password"),
                log=folder.new_log(name),
                config=config,
            )
            for name, config in {"cache": CACHE_CONFIG, "queue": {}}.items()
        )
        _find_programs(programs.POSTGRES, lambda: postgres.bin)
        _find_programs(programs.REDIS, lambda: cache.bin)
        with progress.step("PostgreSQL and Redis"):
            self._start_all(postgres, cache, queue)
        self.environment |= {
            "FANLINE_DATABASE_URL": postgres.url,
            "FANLINE_CACHE_URL": cache.url,
            "FANLINE_QUEUE_URL": queue.url,
        }

    def _start_all(self, *children: Child) -> None:
        for child in children:
            self.supervisor.launch(child)
        for child in children:
            child.wait_until_ready()

    def _migrate(self) -> None:
        migrate = Part(["migrate"], self.environment, self.folder.new_log("migrate"))
        self.supervisor.launch(migrate)
        while migrate.is_running:
            time.sleep(0.02)
        self.supervisor.dismiss(migrate)
        if migrate.exit_status != 0:
            raise migrate.failure("failed")

    def _handle_exit(self, child: Child) -> None:
        if self.search and self.search.owns(child):
            if not self.search.handle_exit(child):
                self._go_on_without_search()
                progress.note(f"Going on without post search. {child.failure('failed')}")
            return
        progress.note(f"{child.name} exited with status {child.exit_status}; see {child.log}")
        if not self.supervisor.revive(child):
            raise child.failure("keeps exiting")
        progress.done(f"{child.name} was started again")

    def _go_on_without_search(self) -> None:
        """Otherwise the worker would keep every post waiting for an index that never comes."""
        self.search = None
        del self.environment["FANLINE_OPENSEARCH_URL"]
        self.folder.publish(self.environment)
        for part in self.parts:
            part.stop()
            part.environment = dict(self.environment)
        self._start_all(*self.parts)


def _find_programs(package: programs.Package, find: Callable[[], Path]) -> None:
    with nullcontext() if package.is_fetched else progress.step(f"Getting {package.name}"):
        folder = find()
    if not folder.is_relative_to(package.prefix):
        progress.note(f"Using the {package.name} in {folder}, in place of conda-forge's")
