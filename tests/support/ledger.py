"""Every write that the API acknowledged, and an audit of what it serves against them."""

from collections import defaultdict
from dataclasses import dataclass, field

from tests.support.people import nodes

_POSTS = """
query ($id: ID!, $after: String) { node(id: $id) { ... on User {
  posts(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    edges { node { id likeCount } }
  } } } }"""


@dataclass
class Findings:
    lost: list = field(default_factory=list)
    """Acknowledged writes that have no effect."""
    extra: list = field(default_factory=list)
    """Posts that were made twice, or came back after their deletion."""
    wrong_timelines: list = field(default_factory=list)


class Ledger:
    def __init__(self):
        self.posts = {}
        """Post id: (author's id, id of the parent's author or None)."""
        self.following = defaultdict(set)
        self.likes = defaultdict(set)

    def timeline(self, person):
        circle = self.following[person.id] | {person.id}
        return sorted(
            (
                post_id
                for post_id, (author, parent_author) in self.posts.items()
                if author == person.id or (author in circle and parent_author in {None, *circle})
            ),
            reverse=True,
        )

    async def audit(self, people):
        findings = Findings()
        for person in people:
            served, expected = await person.home(page_size=50), self.timeline(person)
            if served != expected:
                difference = sorted(set(served) ^ set(expected)) or "order or repeats"
                findings.wrong_timelines.append((person.handle, difference))

            profile = await _posts_of(person)
            written = {post_id for post_id, by in self.posts.items() if by[0] == person.id}
            findings.lost += written - profile.keys()
            findings.extra += profile.keys() - written
            findings.lost += [
                f"a like of {post_id}"
                for post_id, count in profile.items()
                if count != len(self.likes[post_id])
            ]

            user = await person.read_user(person, "following(first: 100) { edges { node { id } } }")
            findings.lost += [
                f"{person.id}'s last follow or unfollow of {other}"
                for other in set(nodes(user["following"])) ^ self.following[person.id]
            ]
        return findings


async def _posts_of(person):
    """Each post's count of likes."""
    found, after = {}, None
    while True:
        page = (await person.get(_POSTS, id=person.id, after=after))["posts"]
        found.update(zip(nodes(page), nodes(page, "likeCount"), strict=True))
        if not page["pageInfo"]["hasNextPage"]:
            return found
        after = page["pageInfo"]["endCursor"]
