"""Reads what a person typed. Whatever is not an operator is text to look for."""

import dataclasses
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import regex

from fanline.base.errors import BadUserInput
from fanline.base.ids import MAX_ID, TIME_SHIFT, first_id_at
from fanline.base.text import tokens
from fanline.base.text.entities import EntityKind, find_entities
from fanline.model.account_rules import lookup_handle
from fanline.model.viewpoint import Viewpoint
from fanline.search.layout import mention_term

MAX_QUERY_LENGTH = 500
"""Room for a whole post, and too little to reach OpenSearch's limit of 1,024 clauses."""

ME = "@me"
"""Stands for the viewer where a handle would. No handle has the sign in it."""

# Phones type curly quotes, and Japanese keyboards full-width signs and corner brackets.
_QUOTES = ('"“”„＂', "«»", "‹›", "「」｢｣", "『』")
_QUOTED = "|".join(f"[{marks}](?P<phrase>[^{marks}]+)[{marks}]" for marks in _QUOTES)
# No space comes before a corner bracket.
_PIECE = regex.compile(
    rf"(?P<minus>[-－−](?=\S))?(?:{_QUOTED}|(?P<bare>\S(?:(?<=:)\S|[^\s「『])*))"
)
_MOMENT = regex.compile(
    r"""(?P<day>\d{4}-\d\d-\d\d)
    (?: (?P<time>T\d\d:\d\d(?::\d\d(?:\.\d+)?)?) (?=.) )?  # a time needs its offset
    (?P<offset>Z|[+-]\d\d(?::?[0-5]\d)?)?""",
    regex.ASCII | regex.VERBOSE,
)
_IDS_PER_DAY = 86_400_000 << TIME_SHIFT


@dataclass(frozen=True)
class Phrase:
    field: Literal["text", "signs"]
    spelling: str
    """Tokens, with spaces between them."""
    variants: tuple[str, ...] = dataclasses.field(default=(), compare=False)
    """Other spellings that match as well."""


@dataclass(frozen=True)
class Exact:
    field: Literal["hashtags", "mentions", "has"]
    value: str
    variants: tuple[str, ...] = dataclasses.field(default=(), compare=False)


@dataclass(frozen=True)
class Author:
    handle: str


@dataclass(frozen=True)
class Mention:
    handle: str

    def in_index(self, account_ids: Mapping[str, int]) -> Exact:
        """An index of release 1 holds the bare handle."""
        term = mention_term(self.handle, account_ids.get(self.handle))
        return Exact("mentions", term, (self.handle,))


@dataclass(frozen=True)
class Period:
    first_id: int
    last_id: int


Condition = Phrase | Exact | Author | Mention | Period


@dataclass(frozen=True)
class Term:
    condition: Condition
    is_excluded: bool = False


@dataclass(frozen=True)
class Query:
    clauses: tuple[tuple[Term, ...], ...]
    """A post must match every clause, and a clause by any of its terms."""

    @property
    def wanted(self) -> list[Condition]:
        return [term.condition for terms in self.clauses for term in terms if not term.is_excluded]

    @property
    def handles(self) -> set[str]:
        """Whom it names."""
        conditions = (term.condition for terms in self.clauses for term in terms)
        return {each.handle for each in conditions if isinstance(each, Author | Mention)}

    async def account_ids(self, viewpoint: Viewpoint) -> dict[str, int]:
        """Of those of `handles` that someone has now."""
        found = await viewpoint.account_ids_by_handle(self.handles - {ME})
        return found | {ME: viewpoint.viewer_id} if viewpoint.viewer_id else found


def check_query(typed: str) -> None:
    if len(typed) > MAX_QUERY_LENGTH:
        raise BadUserInput(
            "query", f"A search may have {MAX_QUERY_LENGTH} characters, not {len(typed)}."
        )
    if not typed.strip():
        raise BadUserInput("query", "The search is empty. Type something to look for.")


def parse_query(typed: str) -> Query:
    check_query(typed)
    pieces = [(piece[0], term) for piece in _PIECE.finditer(typed) if (term := _read_term(piece))]
    if not pieces:
        raise BadUserInput("query", "The search has no letter, digit, emoji or sign to look for.")
    clauses: list[tuple[Term, ...]] = []
    follows_or = False
    for place, (spelling, term) in enumerate(pieces):
        if follows_or:
            clauses[-1] += (term,)
            follows_or = False
        elif spelling in ("OR", "ＯＲ") and 0 < place < len(pieces) - 1:
            follows_or = True
        else:
            clauses.append((term,))
    # Punctuation between words is no part of what is wanted: `cats & dogs`.
    if any(_is_in("text", clause[0]) for clause in clauses):
        clauses = [terms for terms in clauses if len(terms) > 1 or not _is_in("signs", terms[0])]
    return Query(tuple(dict.fromkeys(clauses)))


def _is_in(field: str, term: Term) -> bool:
    condition = term.condition
    return isinstance(condition, Phrase) and condition.field == field and not term.is_excluded


def _read_term(piece: regex.Match[str]) -> Term | None:
    if bare := piece["bare"]:
        condition = _read_operator(bare) or _read_entity(bare) or _read_words(bare)
        # Without a word after it, a minus is one more sign: -_-
        if condition is None:
            return Term(signs) if (signs := _read_signs(piece[0])) else None
    else:
        phrase = piece["phrase"]
        condition = _read_words(phrase) or _read_signs(phrase) or _read_signs(piece[0])
    return Term(condition, is_excluded=bool(piece["minus"])) if condition else None


def _read_words(typed: str) -> Phrase | None:
    folded = tokens.fold(typed)
    # An index of release 1 holds letters that were not unified.
    readings = [*tokens.readings(tokens.unify(folded)), folded]
    spelling, *variants = dict.fromkeys(map(tokens.WORDS.spell, readings))
    return Phrase("text", spelling, tuple(variants)) if spelling else None


def _read_signs(typed: str) -> Phrase | None:
    spelling = tokens.SIGNS.spell(tokens.fold(typed))
    return Phrase("signs", spelling) if spelling else None


def _read_entity(typed: str) -> Exact | Mention | None:
    """A tag or mention, by the rules that find them in posts, with only punctuation around it."""
    match find_entities(typed):
        case [entity] if _read_words(entity.value) == _read_words(typed):
            if entity.kind is EntityKind.HASHTAG:
                tag, in_release_1 = tokens.tag_key(entity.value), tokens.fold_tag(entity.value)
                return Exact("hashtags", tag, tuple({in_release_1} - {tag}))
            if entity.kind is EntityKind.MENTION:
                return Mention(entity.value.lower())
    return None


def _read_operator(typed: str) -> Condition | None:
    name, colon, value = unicodedata.normalize("NFKC", typed).partition(":")
    match name.lower() + colon:
        case "from:" if value.lower() == "me":
            return Author(ME)
        case "from:" if handle := lookup_handle(value.strip("".join(_QUOTES))):
            return Author(handle)
        case "has:" if value.lower() == "media":
            return Exact("has", "media")
        case "since:":
            return Period(_read_moment(name, value)[0], MAX_ID)
        case "until:":
            return Period(0, _read_moment(name, value)[1] - 1)
    return None


def _read_moment(operator: str, typed: str) -> tuple[int, int]:
    """The first id of a day or a time, and the first after it. A time has no length."""
    if parts := _MOMENT.fullmatch(typed.strip("".join(_QUOTES)).upper()):
        with suppress(ValueError):
            written = parts["day"] + (parts["time"] or "T00:00") + (parts["offset"] or "Z")
            first_id = first_id_at(datetime.fromisoformat(written))
            # Ids reach from 1970 to 2109.
            first_id = max(-_IDS_PER_DAY, min(first_id, MAX_ID - _IDS_PER_DAY))
            return first_id, first_id + (0 if parts["time"] else _IDS_PER_DAY)
    raise BadUserInput(
        "query",
        f"{operator}: needs a date such as 2026-01-31, or a time with its offset such as "
        f"2026-01-31T00:00+09:00, not “{typed}”.",
    )
