"""What the community says. In lines.json, `{a|b}` stands for one of its choices."""

import random
import re
from importlib.resources import files

import msgspec

from fanline.demo.cast import Language

_CHOICES = re.compile(r"\{(.*?)\}")


class Lines(msgspec.Struct):
    posts: dict[str, list[str]]
    replies: dict[Language, list[str]]
    quotes: dict[Language, list[str]]
    conversations: list[list[tuple[str, str]]]


LINES = msgspec.json.decode(files("fanline.demo").joinpath("lines.json").read_bytes(), type=Lines)


class Writer:
    """Goes through every line, in a random order, before it uses any again."""

    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._unused: list[tuple[str, str]] = []

    def next_post(self) -> tuple[str, str]:
        """An author's handle and a text."""
        if not self._unused:
            self._unused = [(handle, line) for handle, own in LINES.posts.items() for line in own]
            self._chance.shuffle(self._unused)
        handle, line = self._unused.pop()
        return handle, _CHOICES.sub(lambda found: self._chance.choice(found[1].split("|")), line)
