"""Finds where a post matched, as offsets into its text as it was typed."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from fanline.base.text import tokens
from fanline.base.text.characters import characters_of
from fanline.base.text.entities import Entity
from fanline.search.layout import exact_form
from fanline.search.query import Condition, Exact, Mention, Phrase

_TOKENISERS = {"text": tokens.WORDS, "signs": tokens.SIGNS}
_NOBODY: Mapping[str, int] = {}

Span = tuple[int, int]


def find_highlights(
    wanted: Sequence[Condition],
    text: str,
    entities: Sequence[Entity],
    account_ids: Mapping[str, int] = _NOBODY,
) -> list[Span]:
    """In UTF-16 units, in order, with no overlap, and never through the middle of a character.

    `account_ids` says who has the query's handles.
    """
    exact = {each.in_index(account_ids) if isinstance(each, Mention) else each for each in wanted}
    spans = [(e.start, e.end) for e in entities if (f := exact_form(e)) and Exact(*f) in exact]
    if phrases := [condition for condition in wanted if isinstance(condition, Phrase)]:
        spans += _find_phrases(phrases, text)
    return _merge(spans)


def _find_phrases(phrases: Sequence[Phrase], text: str) -> Iterator[Span]:
    # Folding changes lengths, so each character is folded alone, to know where it came from.
    typed = characters_of(text)
    folded = [tokens.fold_character(character) for character in typed]
    typed_at = [0, *accumulate(len(character.encode("utf-16-le")) // 2 for character in typed)]
    folded_at = [0, *accumulate(map(len, folded))]
    whole = "".join(folded)
    for field in {phrase.field for phrase in phrases}:
        in_field = [p for p in phrases if p.field == field]
        spellings = {each for p in in_field for each in (p.spelling, *p.variants)}
        for found in _tokenise(field, whole):
            for start, end in _occurrences(spellings, found):
                yield (
                    typed_at[bisect_right(folded_at, start) - 1],
                    typed_at[bisect_left(folded_at, end)],
                )


def _tokenise(field: str, folded: str) -> Iterator[list[tokens.Token]]:
    """The tokens of each reading that the index holds, with their positions in `folded`."""
    yield _TOKENISERS[field].locate(folded)
    if field == "text" and (left_out := tokens.inner_apostrophes(folded)):
        kept = [at for at in range(len(folded)) if at not in left_out]
        joined = tokens.WORDS.locate("".join(folded[at] for at in kept))
        yield [tokens.Token(text, kept[start], kept[end - 1] + 1) for text, start, end in joined]


def _occurrences(spellings: Iterable[str], found: list[tokens.Token]) -> Iterator[Span]:
    spelled = " ".join(["", *(token.text for token in found), ""])
    spelled_at = [0, *accumulate(len(token.text) + 1 for token in found)]
    for spelling in spellings:
        needle, more = f" {spelling} ", spelling.count(" ")
        position = -1
        while (position := spelled.find(needle, position + 1)) >= 0:
            first = bisect_left(spelled_at, position)
            yield found[first].start, found[first + more].end


def _merge(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
