"""An OpenSearch node on loopback. This build has no security plugin, and so no password."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fanline.tools.local.child import Child
from fanline.tools.local.ports import HOST, free_port
from fanline.tools.local.privileges import as_server_user, make_server_folder, write_server_file
from fanline.tools.local.probes import answers
from fanline.tools.local.programs import OPENSEARCH, fetch

_LOG_TO_CONSOLE = """\
appender.console.type = Console
appender.console.name = console
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = [%d{ISO8601}][%p][%c{1.}] %m%n
rootLogger.level = info
rootLogger.appenderRef.console.ref = console
"""

# Java is started directly: the launcher script would first start several more JVMs.
_JAVA_OPTIONS = [
    "-javaagent:agent/opensearch-agent.jar",
    "--add-modules=jdk.incubator.vector",
    "--enable-native-access=ALL-UNNAMED",
    "-Dfile.encoding=UTF-8",
    "-Dio.netty.noUnsafe=true",
    "-Djava.awt.headless=true",
    "-Djava.locale.providers=SPI,CLDR",
    "-Dlog4j.shutdownHookEnabled=false",
    "-Dlog4j2.disable.jmx=true",
    "-Dopensearch.bundled_jdk=false",
    "-Dopensearch.distribution.type=tar",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:+UseSerialGC",
]


class OpenSearchServer(Child):
    """`quick_start` leaves out Java's optimising compiler: right for tests, not for benchmarks."""

    name = "OpenSearch"

    def __init__(
        self,
        folder: Path,
        *,
        port: int | None = None,
        heap_megabytes: int = 512,
        quick_start: bool = True,
        config: Mapping[str, object] | None = None,
        log: Path | None = None,
    ) -> None:
        super().__init__(log or folder / "server.log")
        self.folder = folder
        self.port = port or free_port()
        self.heap_megabytes = heap_megabytes
        self.quick_start = quick_start
        self.config = dict(config or {})

    @property
    def home(self) -> Path:
        return fetch(OPENSEARCH) / "libexec/opensearch"

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    def command(self) -> list[str]:
        return [
            str(fetch(OPENSEARCH) / "lib/jvm/bin/java"),
            *_JAVA_OPTIONS,
            *(["-XX:TieredStopAtLevel=1"] if self.quick_start else []),
            f"-Xms{self.heap_megabytes}m",
            f"-Xmx{self.heap_megabytes}m",
            f"-Djava.io.tmpdir={self.folder / 'tmp'}",
            f"-Dopensearch.path.home={self.home}",
            f"-Dopensearch.path.conf={self.folder / 'config'}",
            "-cp",
            f"{self.home}/lib/*",
            "org.opensearch.bootstrap.OpenSearch",
        ]

    def spawn_options(self) -> dict[str, Any]:
        # Java reads file names in the locale's encoding.
        environment = {"PATH": os.defpath, "LC_ALL": "C.UTF-8"}
        return {"cwd": self.home, "env": environment, **as_server_user()}

    def prepare(self) -> None:
        for folder in (self.folder, self.folder / "config", self.folder / "tmp"):
            make_server_folder(folder)
        config = {
            "discovery.type": "single-node",
            "node.name": "fanline",
            "network.host": HOST,
            "http.port": self.port,
            "transport.port": 0,
            "path.data": str(self.folder / "data"),
            "path.logs": str(self.folder / "logs"),
            # Otherwise a laptop's disk, at 95% full, makes every index read-only.
            "cluster.routing.allocation.disk.threshold_enabled": False,
        }
        lines = (f"{name}: {json.dumps(value)}\n" for name, value in (config | self.config).items())
        write_server_file(self.folder / "config/opensearch.yml", "".join(lines))
        write_server_file(self.folder / "config/log4j2.properties", _LOG_TO_CONSOLE)

    def is_ready(self) -> bool:
        return answers(f"{self.url}/_cluster/health?wait_for_status=yellow&timeout=100ms")
