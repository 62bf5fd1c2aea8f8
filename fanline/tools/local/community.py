"""What `fanline up --demo` needs to know of the community, which runs in a process of its own."""

import json
import shlex
import sys
from collections.abc import Mapping

from fanline.tools.local.folder import DataFolder
from fanline.tools.local.parts import Part

PASSWORD = "fanline-demo"
SIGN_IN_HANDLES = ["maya", "haruto", "seoyeon", "nina"]
CELEBRITY_THRESHOLD = 200
"""Low enough that the community has celebrities."""

ENVIRONMENT = {
    "FANLINE_DEMO_ACCOUNTS": ",".join(SIGN_IN_HANDLES),
    "FANLINE_DEMO_PASSWORD": PASSWORD,
    "FANLINE_CELEBRITY_THRESHOLD": str(CELEBRITY_THRESHOLD),
}

_TIMELINE_QUERY = "{ homeTimeline(first: 5) { edges { node { author { handle } text } } } }"


class Community(Part):
    """Ready once it has seeded the database and written a token for its first account."""

    def __init__(self, environment: Mapping[str, str], folder: DataFolder) -> None:
        super().__init__(["demo"], environment, folder.new_log("demo"))
        self.name = "The demo community"
        self._token_file = folder.path / "demo.token"

    def command(self) -> list[str]:
        return [sys.executable, "-P", "-m", "fanline.tools.demo", str(self._token_file)]

    def prepare(self) -> None:
        self._token_file.unlink(missing_ok=True)
        self._token_file.touch(mode=0o600)

    def is_ready(self) -> bool:
        return self._token_file.read_text().endswith("\n")

    def invitation(self, graphql_url: str) -> dict[str, str]:
        handle, *others = SIGN_IN_HANDLES
        curl = [
            *("curl", "-s", graphql_url),
            *("-H", f"Authorization: Bearer {self._token_file.read_text().strip()}"),
            *("-H", "Content-Type: application/json"),
            *("-d", json.dumps({"query": _TIMELINE_QUERY})),
        ]
        return {
            "Sign in": f"{handle}, password {PASSWORD} (or {', '.join(others)})",
            "Timeline": shlex.join(curl),
        }
