"""Runs the example backends."""

import os
import sys
from pathlib import Path

from fanline.tools.local.child import Child
from tests.support.world import SERVICE_KEY

EXAMPLES = Path(__file__).parents[2] / "examples"


class Backend(Child):
    def __init__(self, log, port, fanline_url, program="own_users/backend.py", **variables):
        super().__init__(log)
        self.program = EXAMPLES / program
        self.variables = variables | {
            "PORT": str(port),
            "FANLINE_URL": fanline_url,
            "FANLINE_SERVICE_KEY": SERVICE_KEY,
        }

    def command(self):
        return [sys.executable, str(self.program)]

    def spawn_options(self):
        return {"env": os.environ | self.variables}

    def is_ready(self):
        return "Uvicorn running" in self.logs()
