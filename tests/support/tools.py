"""Programs that only some tests need."""

import os
import shutil

import pytest


def program(name, package):
    """Its path. Without it the test is skipped, except in CI, which installs them all."""
    if path := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin"):
        return path
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"{name} is not installed. Debian has it in the package `{package}`.")
