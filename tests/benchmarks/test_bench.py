"""The benchmark still runs, and its contenders still serve the same posts. No figure is judged."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.tools import program

pytestmark = pytest.mark.slow


def test_a_quick_run_compares_the_contenders(server_folder, tmp_path):
    program("wrk", "wrk")
    options = ["--quick", "--no-plots", "--only", "pages", "fanout", "memory", "crowds", "bell"]
    folders = ["--data-dir", server_folder / "data", "--output", tmp_path]

    run = subprocess.run(
        [sys.executable, "-m", "benchmarks", *options, *folders],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )

    assert run.returncode == 0, run.stderr
    results = json.loads((tmp_path / "results.json").read_text())
    assert list(results["pages"]) == ["Fanline", "Textbook"]
    assert results["memory"]["Fanline"] < results["memory"]["Textbook"]
    assert "| pages | pages/s |" in run.stdout
