"""The parts of a post: its attachments and the marked stretches of its text."""

from enum import Enum
from operator import attrgetter

import strawberry

from fanline.base.text.entities import Entity
from fanline.edge.execution.presented import Presented
from fanline.model import post_rules
from fanline.schema.fields import Fields
from fanline.schema.users import ACCOUNTS, User

_media = Fields[post_rules.Media]()
_entity = Fields[Entity]()


@strawberry.type(description="A picture or other file that your application hosts.")
class Media(Presented[post_rules.Media]):
    url: str = _media.fixed("Where the file is. Always http or https.", lambda media: media.url)
    alt_text: str | None = _media.fixed(
        "What it shows, for screen readers.", lambda media: media.alt_text
    )
    width: int | None = _media.fixed(
        "Its width in pixels, if the author gave it.", lambda media: media.width
    )
    height: int | None = _media.fixed(
        "Its height in pixels, if the author gave it.", lambda media: media.height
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
class TextEntity(Presented[Entity]):
    kind: TextEntityKind = _entity.fixed(
        "Which of the three it is.", lambda entity: TextEntityKind[entity.kind.name]
    )
    start: int = _entity.fixed(
        "The offset of its first unit, sign included.", lambda entity: entity.start
    )
    end: int = _entity.fixed("The offset just past its last unit.", lambda entity: entity.end)
    value: str = _entity.fixed(
        "A link's URL, or the tag or handle as it was typed, less the # or @.",
        lambda entity: entity.value,
    )
    user: User | None = _entity.link(
        "For a mention, the account that had the handle when the post was written, "
        "until it is deleted. Otherwise null.",
        ACCOUNTS,
        attrgetter("account_id"),
    )


@strawberry.type(description="A stretch of a post's text, in UTF-16 units.")
class TextRange:
    start: int = strawberry.field(description="The offset of its first unit.")
    end: int = strawberry.field(description="The offset just past its last unit.")
