"""The parts of a post: its attachments and the marked stretches of its text."""

from enum import Enum

import strawberry

from fanline.schema.users import User


@strawberry.type(description="A picture or other file that your application hosts.")
class Media:
    url: str = strawberry.field(description="Where the file is. Always http or https.")
    alt_text: str | None = strawberry.field(description="What it shows, for screen readers.")
    width: int | None = strawberry.field(description="Its width in pixels, if the author gave it.")
    height: int | None = strawberry.field(
        description="Its height in pixels, if the author gave it."
    )


@strawberry.enum(
    description="What a stretch of text is. Show a kind you do not know as plain text."
)
class TextEntityKind(Enum):
    HASHTAG = strawberry.enum_value("HASHTAG", description="A #tag, in any script.")
    MENTION = strawberry.enum_value("MENTION", description="An @handle.")
    LINK = strawberry.enum_value("LINK", description="A web address.")


@strawberry.type(
    description="A hashtag, mention or link in a post. Offsets count UTF-16 units, "
    "as JavaScript does: `text.slice(start, end)` gives the entity."
)
class TextEntity:
    kind: TextEntityKind = strawberry.field(description="Which of the three it is.")
    start: int = strawberry.field(description="The offset of its first unit, sign included.")
    end: int = strawberry.field(description="The offset just past its last unit.")
    value: str = strawberry.field(
        description="A link's URL, or the tag or handle as it was typed, less the # or @."
    )
    user: User | None = strawberry.field(
        description="For a mention, the account that has the handle. Otherwise null."
    )


@strawberry.type(description="A stretch of a post's text, in UTF-16 units.")
class TextRange:
    start: int = strawberry.field(description="The offset of its first unit.")
    end: int = strawberry.field(description="The offset just past its last unit.")
