"""Formats that look like a table or JSON Lines, and would be misread as one."""

import re

from fanline.base.errors import CommandFailed

MASTODON_OUTBOX = (
    "This is a Mastodon archive (an ActivityPub outbox), which also holds private posts. "
    "docs/importing.md has a jq command that makes JSON Lines of its public ones."
)
_ARCHIVE_INSTEAD = "Name the archive's zip file or folder instead, with --as HANDLE."
_SIGNS = (
    (r'\{?\s*"@context" ?: ?[\[\s]*"https://www\.w3\.org/ns/activitystreams', MASTODON_OUTBOX),
    (
        r'"?tweet_id\b.*\bretweeted_status_user_id\b.*\bexpanded_urls',
        "This is tweets.csv from a Twitter archive, which has HTML entities and short links in "
        f"its texts. {_ARCHIVE_INSTEAD}",
    ),
    (
        r"(window\.YTD|Grailbird\.data)\.",
        f"This is a part of a Twitter archive. {_ARCHIVE_INSTEAD}",
    ),
    (
        r"\[\s*[{\]]",
        "The file is one JSON array. Make JSON Lines of it: jq -c '.[]' FILE > FILE.jsonl",
    ),
)
_CHARACTERS_READ = 1000


def refuse_other_formats(start: str) -> None:
    """Takes the file's first lines, as one text."""
    for sign, message in _SIGNS:
        if re.match(sign, start.lstrip()[:_CHARACTERS_READ]):
            raise CommandFailed(message)
