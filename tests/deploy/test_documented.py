"""The manual keeps up with the code."""

import re
from pathlib import Path

from fanline.settings import Settings
from fanline.settings.limits import LimitSettings

ROOT = Path(__file__).parents[2]
SETTINGS = (ROOT / "docs/settings.md").read_text()
LIMITS = (ROOT / "docs/limits.md").read_text()


def variables_in(text):
    return {name.lower() for name in re.findall(r"FANLINE_([A-Z_]+[A-Z])\b", text)}


def test_every_setting_is_documented():
    limits = LimitSettings.model_fields.keys()
    assert limits - variables_in(LIMITS) == set()
    assert Settings.model_fields.keys() - limits - variables_in(SETTINGS) == set()


def test_operators_are_told_of_no_setting_that_does_not_exist():
    guides = [f"docs/{name}.md" for name in ("operations", "monitoring", "scaling")]
    others = [*guides, "deploy/prometheus/alerts.yml"]
    text = SETTINGS + "".join((ROOT / path).read_text() for path in others)
    assert variables_in(text) - Settings.model_fields.keys() <= {"build_web"}
