"""Reads what a person typed. Whatever is not an operator is text to look for."""

import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Literal

import regex

from fanline.base.errors import BadUserInput
from fanline.base.ids import MAX_ID, TIME_SHIFT, first_id_at
from fanline.base.text import tokens
from fanline.base.text.entities import find_entities
from fanline.model.account_rules import lookup_handle
from fanline.search.layout import exact_form

MAX_QUERY_LENGTH = 500
"""Room for a whole post, and too little to reach OpenSearch's limit of 1,024 clauses."""

_IDS_PER_DAY = 86_400_000 << TIME_SHIFT
# Phones type curly quotes, and Japanese keyboards full-width signs.
_QUOTES = '"“”„＂'
_PIECE = regex.compile(
    rf"(?P<minus>[-－−](?=\S))?(?:[{_QUOTES}](?P<phrase>[^{_QUOTES}]+)[{_QUOTES}]|(?P<bare>\S+))"
)
_DATE = regex.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


@dataclass(frozen=True)
class Phrase:
    field: Literal["text", "signs"]
    spelling: str
    """Tokens, with spaces between them."""


@dataclass(frozen=True)
class Exact:
    field: Literal["hashtags", "mentions", "has"]
    value: str


@dataclass(frozen=True)
class Author:
    handle: str


@dataclass(frozen=True)
class Period:
    first_id: int
    last_id: int


Condition = Phrase | Exact | Author | Period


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
    spelling = tokens.WORDS.spell(tokens.fold(typed))
    return Phrase("text", spelling) if spelling else None


def _read_signs(typed: str) -> Phrase | None:
    spelling = tokens.SIGNS.spell(tokens.fold(typed))
    return Phrase("signs", spelling) if spelling else None


def _read_entity(typed: str) -> Exact | None:
    """A tag or mention, by the rules that find them in posts, with only punctuation around it."""
    match find_entities(typed):
        case [entity] if _read_words(entity.value) == _read_words(typed):
            return Exact(*form) if (form := exact_form(entity)) else None
    return None


def _read_operator(typed: str) -> Condition | None:
    name, colon, value = unicodedata.normalize("NFKC", typed).partition(":")
    match name.lower() + colon:
        case "from:" if handle := lookup_handle(value):
            return Author(handle)
        case "has:" if value.lower() == "media":
            return Exact("has", "media")
        case "since:":
            return Period(_first_id_of_day(name, value), MAX_ID)
        case "until:":
            return Period(0, _first_id_of_day(name, value) + _IDS_PER_DAY - 1)
    return None


def _first_id_of_day(operator: str, typed: str) -> int:
    if _DATE.fullmatch(typed):
        with suppress(ValueError):
            first_id = first_id_at(datetime.combine(date.fromisoformat(typed), time(), UTC))
            # Ids reach from 1970 to 2109.
            return max(-_IDS_PER_DAY, min(first_id, MAX_ID - _IDS_PER_DAY))
    raise BadUserInput("query", f"{operator}: needs a date such as 2026-01-31, not “{typed}”.")
