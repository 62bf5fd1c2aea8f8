"""Fetches and boots OpenSearch while the rest of the stack already serves."""

from fanline.tools.local import progress
from fanline.tools.local.child import Child
from fanline.tools.local.folder import DataFolder
from fanline.tools.local.opensearch import OpenSearchServer
from fanline.tools.local.programs import OPENSEARCH, fetch_command
from fanline.tools.local.supervisor import Supervisor


class Download(Child):
    name = "The download of OpenSearch"

    def command(self) -> list[str]:
        return fetch_command(OPENSEARCH)


class BackgroundSearch:
    def __init__(self, folder: DataFolder, supervisor: Supervisor) -> None:
        self.server = OpenSearchServer(
            folder.servers / "opensearch",
            port=folder.port("opensearch"),
            log=folder.new_log("opensearch"),
            quick_start=False,
        )
        self._download = Download(self.server.log)
        self._supervisor = supervisor
        self._is_ready = False

    def begin(self) -> None:
        if OPENSEARCH.is_fetched:
            progress.note("OpenSearch is starting in the background")
            self._supervisor.launch(self.server)
        else:
            progress.note("OpenSearch is downloading in the background (once; about 330 MB)")
            self._supervisor.launch(self._download)

    def poll(self) -> None:
        if not self._is_ready and self.server.is_running and self.server.is_ready():
            self._is_ready = True
            progress.done("OpenSearch is up")

    def owns(self, child: Child) -> bool:
        return child in (self.server, self._download)

    def handle_exit(self, child: Child) -> bool:
        """Goes on after the download or the server has exited. False if search cannot run."""
        if child is self._download and OPENSEARCH.is_fetched:
            self._supervisor.dismiss(child)
            self.begin()
            return True
        if self._is_ready and self._supervisor.revive(child):
            progress.note("OpenSearch exited, and is starting again")
            return True
        self._supervisor.dismiss(child)
        return False
