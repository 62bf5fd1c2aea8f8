"""Every setting, read from FANLINE_* variables. Each subject's are in a module of its own."""

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from fanline.base.errors import CommandFailed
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
