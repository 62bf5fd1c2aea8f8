"""Every setting, read from FANLINE_* variables. Each subject's are in a module of its own."""

import os
from collections.abc import Iterator
from difflib import get_close_matches

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from fanline.base.errors import CommandFailed
from fanline.settings.core import CoreSettings
from fanline.settings.limits import LimitSettings
from fanline.settings.live import LiveSettings
from fanline.settings.operations import OperationSettings
from fanline.settings.posts import PostSettings
from fanline.settings.search import SearchSettings
from fanline.settings.tokens import TokenSettings
from fanline.settings.web import WebSettings
from fanline.settings.webhooks import WebhookSettings

_PREFIX = "FANLINE_"
# Read by the local stack, the build and the tests.
_OTHER_NAMES = {"DATA_DIR", "PROGRAMS_DIR", "BUILD_WEB", "URL", "MODEL_EXAMPLES"}


class Settings(
    BaseSettings,
    CoreSettings,
    LimitSettings,
    LiveSettings,
    OperationSettings,
    PostSettings,
    SearchSettings,
    TokenSettings,
    WebSettings,
    WebhookSettings,
):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True)


def load_settings() -> Settings:
    """Reads the environment, and names each variable that is wrong."""
    try:
        return Settings()
    except ValidationError as error:
        # Pydantic's own message repeats the value, which may be a secret.
        problems = (
            f"FANLINE_{str(problem['loc'][0]).upper()}: {problem['msg']}"
            if problem["loc"]
            else problem["msg"]
            for problem in error.errors()
        )
        raise CommandFailed("\n".join(problems)) from None


def misspelt_settings() -> Iterator[str]:
    """A warning for each FANLINE_* variable that nothing reads. Its value may be a secret."""
    known = _OTHER_NAMES.union(map(str.upper, Settings.model_fields))
    for variable in sorted(os.environ):
        name = variable.upper().removeprefix(_PREFIX)
        if name != variable.upper() and name not in known and not name.startswith("TEST_"):
            [nearest] = get_close_matches(name, known, n=1, cutoff=0)
            yield f"{variable} is not a setting, and is ignored. The nearest is {_PREFIX}{nearest}."
