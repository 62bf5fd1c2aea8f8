"""A Redis server on loopback."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import redis

from fanline.tools.local.child import Child
from fanline.tools.local.ports import HOST, free_port
from fanline.tools.local.privileges import as_server_user, make_server_folder, write_server_file
from fanline.tools.local.programs import redis_bin

# A gigabyte holds about 140,000 full timelines.
CACHE_CONFIG = {"maxmemory": "1gb", "maxmemory-policy": "allkeys-lru"}


class RedisServer(Child):
    """Saves nothing and evicts nothing, unless `config` says so."""

    name = "Redis"

    def __init__(
        self,
        folder: Path,
        *,
        port: int | None = None,
        password: str | None = None,
        config: Mapping[str, object] | None = None,
        log: Path | None = None,
    ) -> None:
        super().__init__(log or folder / "server.log")
        self.folder = folder
        self.port = port or free_port()
        self.password = password or secrets.token_hex(16)
        self.config = dict(config or {})

    @property
    def bin(self) -> Path:
        return redis_bin()

    @property
    def url(self) -> str:
        return f"redis://:{self.password}@{HOST}:{self.port}"

    def command(self) -> list[str]:
        return [str(self.bin / "redis-server"), "./redis.conf"]

    def spawn_options(self) -> dict[str, Any]:
        return {"cwd": self.folder, "env": {"LC_ALL": "C"}, **as_server_user()}

    def prepare(self) -> None:
        make_server_folder(self.folder)
        config = {"bind": HOST, "port": self.port, "requirepass": self.password, "save": '""'}
        lines = (f"{name} {value}\n" for name, value in (config | self.config).items())
        write_server_file(self.folder / "redis.conf", "".join(lines))

    def is_ready(self) -> bool:
        try:
            with redis.Redis.from_url(self.url, socket_timeout=1) as client:
                return bool(client.ping())
        except redis.RedisError:
            return False
