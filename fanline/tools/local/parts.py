"""Fanline's own processes, run as children: `serve`, `worker` and `migrate`."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fanline.tools.local.child import Child
from fanline.tools.local.ports import HOST, free_port
from fanline.tools.local.probes import answers


class Part(Child):
    """`python -m fanline ARGUMENTS...`, with `environment` as its only FANLINE_* variables."""

    def __init__(self, arguments: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
        super().__init__(log)
        self.name = f"fanline {arguments[0]}"
        self.arguments = list(arguments)
        self.environment = dict(environment)

    def command(self) -> list[str]:
        # -P: a folder named `fanline` in the working directory is not the package.
        return [sys.executable, "-P", "-m", "fanline", *self.arguments]

    def spawn_options(self) -> dict[str, Any]:
        others = {
            name: text for name, text in os.environ.items() if not name.startswith("FANLINE_")
        }
        return {"env": others | {"PYTHONUNBUFFERED": "1"} | self.environment}


class Api(Part):
    def __init__(
        self,
        environment: Mapping[str, str],
        log: Path,
        *,
        port: int | None = None,
        ready_path: str = "/readyz",
    ) -> None:
        self.port = port or free_port()
        self.ready_path = ready_path
        super().__init__(["serve", "--host", HOST, "--port", str(self.port)], environment, log)

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def graphql_url(self) -> str:
        return f"{self.url}/graphql"

    @property
    def websocket_url(self) -> str:
        return f"ws://{HOST}:{self.port}/graphql"

    def is_ready(self) -> bool:
        return answers(self.url + self.ready_path)
