"""Argon2, off the event loop."""

import asyncio
import unicodedata
from concurrent.futures import ThreadPoolExecutor

from argon2 import PasswordHasher, profiles
from argon2.exceptions import VerificationError

from fanline.settings import Settings

_HASHERS = {
    "standard": PasswordHasher.from_parameters(profiles.RFC_9106_LOW_MEMORY),
    "test": PasswordHasher.from_parameters(profiles.CHEAPEST),
}
# A hash takes 64 MiB, so a rush of sign-ins has to queue.
_THREADS = ThreadPoolExecutor(max_workers=2, thread_name_prefix="argon2")


def _normalise(password: str) -> str:
    # Keyboards differ in whether they send 한 or が as one code point or several.
    return unicodedata.normalize("NFKC", password)


async def hash_password(settings: Settings, password: str) -> str:
    hasher = _HASHERS[settings.password_cost]
    return await asyncio.get_running_loop().run_in_executor(
        _THREADS, hasher.hash, _normalise(password)
    )


async def password_matches(settings: Settings, stored_hash: str | None, password: str) -> bool:
    if stored_hash is None:
        # Takes as long as a wrong password does.
        await hash_password(settings, password)
        return False
    hasher = _HASHERS[settings.password_cost]
    try:
        return await asyncio.get_running_loop().run_in_executor(
            _THREADS, hasher.verify, stored_hash, _normalise(password)
        )
    except VerificationError:
        return False
