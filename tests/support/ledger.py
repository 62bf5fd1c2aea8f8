"""Every write that the API acknowledged, and an audit of what it serves against them."""

from collections import Counter, defaultdict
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
    wrong_bells: list = field(default_factory=list)


class Ledger:
    def __init__(self):
        self.posts = {}
        """Post id: (author's id, id of the parent's author or None)."""
        self.following = defaultdict(set)
        self.likes = defaultdict(set)
        self.changes = Counter()
        """(kind of event, actor's id, the id of the post or else of the other account)."""

    def unheard(self, events):
        """How the acknowledged changes differ from these events, of the same kinds and actors."""
        kinds, actors = ({change[part] for change in self.changes} for part in (0, 1))
        heard = Counter(
            (event["kind"], event["actor"]["id"], (event["post"] or event["user"])["id"])
            for event in events
            if event["kind"] in kinds and event["actor"] and event["actor"]["id"] in actors
        )
        missing, extra = self.changes - heard, heard - self.changes
        return [("missing", *each) for each in missing] + [("extra", *each) for each in extra]

    def bell(self, person):
        """How many actors there are for each kind and post."""
        expected = Counter()
        for post_id, (author, parent_author) in self.posts.items():
            expected["REPLY", post_id] = parent_author == person.id != author
            expected["LIKE", post_id] = author == person.id and len(self.likes[post_id] - {author})
        expected["FOLLOW", None] = sum(person.id in each for each in self.following.values())
        return +expected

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

            if (bell := await _bell_of(person)) != self.bell(person):
                findings.wrong_bells.append((person.handle, bell, self.bell(person)))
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


async def _bell_of(person):
    await person.bell(page_size=100)
    found = Counter()
    for edge in await person.walk("notifications", "kind post { id } actorCount", 100):
        kind, post, actors = edge["node"].values()
        found[kind, post and post["id"]] += actors
    return found


async def _posts_of(person):
    """Each post's count of likes."""
    found, after = {}, None
    while True:
        page = (await person.get(_POSTS, id=person.id, after=after))["posts"]
        found.update(zip(nodes(page), nodes(page, "likeCount"), strict=True))
        if not page["pageInfo"]["hasNextPage"]:
            return found
        after = page["pageInfo"]["endCursor"]
