"""Spells a query in OpenSearch's JSON. What a person typed is only ever a value in it."""

from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import Any, assert_never

from fanline.search.layout import ANY_GROUP, group_term
from fanline.search.query import Author, Condition, Exact, Mention, Period, Phrase, Query, Term

Json = dict[str, Any]

# The most that one `terms` query takes.
_MAX_TERMS = 65_536
# An author is looked up in every segment. Past this many, it is quicker to check each match's.
_MAX_LOOKUPS = 1000


def matching(query: Query, account_ids: Mapping[str, int]) -> list[Json]:
    """One clause for each of the query's. Only words add to the score."""
    return [
        {"bool": {"should": [_term(term, account_ids) for term in terms]}}
        for terms in query.clauses
    ]


def side_by_side(query: Query) -> list[Json]:
    """Scores for neighbours in the query that are neighbours in the post, too."""
    phrases = [c.spelling for c in query.wanted if isinstance(c, Phrase) and c.field == "text"]
    return [{"match_phrase": {"text": f"{one} {other}"}} for one, other in pairwise(phrases)]


def by_any_of(author_ids: Collection[int]) -> Json:
    ids = list(author_ids)
    if len(ids) <= _MAX_LOOKUPS:
        return {"terms": {"author": [str(author_id) for author_id in ids]}}
    parts = (ids[at : at + _MAX_TERMS] for at in range(0, len(ids), _MAX_TERMS))
    return {"bool": {"should": [{"terms": {"author_column": part}} for part in parts]}}


def outside_groups_by_any_of(author_ids: Collection[int]) -> Json:
    return {"bool": {"filter": by_any_of(author_ids), "must_not": {"term": {"has": ANY_GROUP}}}}


def in_any_of(group_ids: Collection[int]) -> Json:
    return {"terms": {"has": list(map(group_term, group_ids))}}


def _term(term: Term, account_ids: Mapping[str, int]) -> Json:
    clause = _condition(term.condition, account_ids)
    if term.is_excluded:
        return {"bool": {"must_not": clause}}
    return clause if isinstance(term.condition, Phrase) else {"bool": {"filter": clause}}


def _condition(condition: Condition, account_ids: Mapping[str, int]) -> Json:
    match condition:
        case Phrase(field, spelling, variants):
            matches = [{"match_phrase": {field: each}} for each in (spelling, *variants)]
            return {"dis_max": {"queries": matches}} if variants else matches[0]
        case Exact(field, value, variants):
            return {"terms": {field: [value, *variants]}}
        case Author(handle):
            return by_any_of([account_ids[handle]] if handle in account_ids else [])
        case Mention():
            return _condition(condition.in_index(account_ids), account_ids)
        case Period(first_id, last_id):
            return {"range": {"id": {"gte": first_id, "lte": last_id}}}
        case _:
            assert_never(condition)
