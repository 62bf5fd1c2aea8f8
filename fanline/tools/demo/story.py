"""Decides what the community does next, in the past or the present. It stores nothing."""

import random
import re
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass
from importlib.resources import files

import msgspec

from fanline.tools.demo import cast
from fanline.tools.demo.cast import Language, Person

# In lines.json, `{a|b}` stands for one of its choices.
_CHOICES = re.compile(r"\{(.*?)\}")

# People react to about a screenful of the latest posts.
_POSTS_IN_MIND = 8


class Lines(msgspec.Struct):
    posts: dict[str, list[str]]
    replies: dict[Language, list[str]]
    quotes: dict[Language, list[str]]
    conversations: list[list[tuple[str, str]]]


LINES = msgspec.json.decode(
    files("fanline.tools.demo").joinpath("lines.json").read_bytes(), type=Lines
)


@dataclass(frozen=True)
class Entry:
    author: str
    text: str = ""
    reply_to: int | None = None
    quote_of: int | None = None
    repost_of: int | None = None


class Story:
    """The `silent` accounts neither post nor like."""

    def __init__(self, chance: random.Random, silent: Collection[str] = ()) -> None:
        self._chance = chance
        self._silent = silent
        self._unused_lines: list[tuple[str, str]] = []
        self._in_mind: deque[tuple[int, Person]] = deque(maxlen=_POSTS_IN_MIND)

    def next_entry(self) -> Entry:
        kind = self._chance.choices(["post", "reply", "repost", "quote"], [14, 3, 2, 1])[0]
        if kind == "post" or not self._in_mind:
            return self._post()
        post_id, author = subject = self._chance.choice(self._in_mind)
        self._in_mind.remove(subject)
        if kind == "repost":
            return Entry(
                self._chance.choice(self._others(cast.REGULARS, author)), repost_of=post_id
            )
        readers = [one for one in cast.REGULARS if one.language == author.language]
        reader = self._chance.choice(self._others(readers, author))
        if kind == "reply":
            return Entry(reader, self._chance.choice(LINES.replies[author.language]), post_id)
        return Entry(reader, self._chance.choice(LINES.quotes[author.language]), quote_of=post_id)

    def note_posted(self, entry: Entry, post_id: int) -> list[str]:
        """Returns the handles of those who like the post."""
        author = cast.EVERYONE[entry.author]
        if entry.repost_of or author not in cast.REGULARS:
            return []
        if not (entry.reply_to or entry.quote_of):
            self._in_mind.append((post_id, author))
        most = 90 if author.handle in cast.CELEBRITIES else 3 if entry.reply_to else 12
        admirers = self._others(cast.REGULARS + cast.FANS, author)
        return self._chance.sample(admirers, self._chance.randint(most // 4, most))

    def _post(self) -> Entry:
        """Goes through every line before it uses any again."""
        if not self._unused_lines:
            self._unused_lines = [
                (handle, line)
                for handle, lines in LINES.posts.items()
                if handle not in self._silent
                for line in lines
            ]
            self._chance.shuffle(self._unused_lines)
        handle, line = self._unused_lines.pop()
        text = _CHOICES.sub(lambda found: self._chance.choice(found[1].split("|")), line)
        return Entry(handle, text)

    def _others(self, people: list[Person], author: Person) -> list[str]:
        return [one.handle for one in people if one != author and one.handle not in self._silent]
