"""The community's past, as rows for the importer."""

import random
from dataclasses import asdict
from datetime import datetime, timedelta

from fanline.tools.demo.story import LINES, Entry, Story

Row = dict[str, object]

SPAN = timedelta(days=14)
_ENTRIES = 320
# The written conversations come this many entries apart, at the end, where a visitor starts.
_ENTRIES_BETWEEN_CONVERSATIONS = 5


def make_history(now: datetime) -> tuple[list[Row], list[Row]]:
    """Posts and likes. Only the dates depend on `now`: a post has the same id every time."""
    chance = random.Random(0)
    story = Story(chance)
    entries: list[Entry] = []
    likes: list[Row] = []

    def add(entry: Entry) -> int:
        entries.append(entry)
        post_id = len(entries)
        likes.extend({"user": one, "post": post_id} for one in story.note_posted(entry, post_id))
        return post_id

    for _ in range(_ENTRIES):
        add(story.next_entry())
    for conversation in LINES.conversations:
        parent = None
        for author, text in conversation:
            parent = add(Entry(author, text, reply_to=parent))
        for _ in range(_ENTRIES_BETWEEN_CONVERSATIONS):
            add(story.next_entry())

    # Squaring crowds the posts towards the present, so that today has trends.
    ages = sorted((SPAN * chance.uniform(0.01, 1) ** 2 for _ in entries), reverse=True)
    posts = [
        asdict(entry) | {"id": post_id, "created_at": (now - age).isoformat()}
        for post_id, (entry, age) in enumerate(zip(entries, ages, strict=True), start=1)
    ]
    return posts, likes
