"""Every setting, read from FANLINE_* variables. Each subject's are in a module of its own."""

import os

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from fanline.errors import CommandFailed
from fanline.settings.core import CoreSettings
from fanline.settings.limits import LimitSettings
from fanline.settings.live import LiveSettings
from fanline.settings.operations import OperationSettings
from fanline.settings.search import SearchSettings
from fanline.settings.web import WebSettings


class Settings(
    BaseSettings,
    CoreSettings,
    LimitSettings,
    LiveSettings,
    OperationSettings,
    SearchSettings,
    WebSettings,
):
    model_config = SettingsConfigDict(env_prefix="FANLINE_", env_ignore_empty=True)


def load_settings() -> Settings:
    """Reads the environment. With no database named there, uses the running local stack."""
    if not os.environ.get("FANLINE_DATABASE_URL"):
        from fanline.local.discovery import running_environment

        local = running_environment()
        if local is None:
            raise CommandFailed(
                "FANLINE_DATABASE_URL is not set and no local stack is running. "
                "Set the URLs of your servers, or start one with `fanline up`."
            )
        for name, value in local.items():
            os.environ[name] = os.environ.get(name) or value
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
