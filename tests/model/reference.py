"""The product's rules once more, in memory and as plainly as possible. Shares no code with it."""

from dataclasses import dataclass, field

SIX_HOURS_MS = 6 * 60 * 60 * 1000


@dataclass(frozen=True)
class Post:
    id: int
    author: int
    parent: "Post | None" = None
    original: "Post | None" = None
    quoted: "Post | None" = None
    group: str | None = None

    @property
    def first(self):
        """Of its conversation."""
        return self.parent.first if self.parent else self

    @property
    def milliseconds(self):
        return self.id >> 21


@dataclass(frozen=True)
class Words:
    text: str
    tags: frozenset
    mentioned: frozenset


@dataclass
class Reference:
    posts: dict = field(default_factory=dict)
    follows: dict = field(default_factory=dict)
    """(follower, followee): whether reposts show."""
    requests: dict = field(default_factory=dict)
    mutes: set = field(default_factory=set)
    blocks: set = field(default_factory=set)
    likes: set = field(default_factory=set)
    protected: set = field(default_factory=set)
    suspended: set = field(default_factory=set)
    deleted: set = field(default_factory=set)
    followed_tags: set = field(default_factory=set)
    members: set = field(default_factory=set)
    """(list, account)."""
    words: dict = field(default_factory=dict)
    """By post id, as last edited."""
    hidden: set = field(default_factory=set)
    closed: set = field(default_factory=set)
    joined: set = field(default_factory=set)
    """(group, account)."""
    approved: set = field(default_factory=set)
    """The follows that began with an approval."""

    def tags(self, post):
        return self.words[post.id].tags

    def text(self, post_id):
        """What an entry shows."""
        post = self.posts[post_id]
        return self.words[(post.original or post).id].text

    def can_read(self, viewer, group):
        return group not in self.closed or (group, viewer) in self.joined

    def is_active(self, account):
        """A visitor, who is None, always is."""
        return account not in self.suspended | self.deleted

    def has_block(self, one, other):
        return (one, other) in self.blocks or (other, one) in self.blocks

    def can_see(self, viewer, post):
        author = post.author
        return (
            post.id in self.posts
            and self.is_active(author)
            and not self.has_block(viewer, author)
            and (post.id not in self.hidden or author == viewer)
            and (
                self.can_read(viewer, post.group)
                if post.group
                else author not in self.protected
                or author == viewer
                or (viewer, author) in self.follows
            )
            and (post.original is None or self.can_see(viewer, post.original))
        )

    def feed(self, viewer, kind, subject=None):
        """The ids, newest first. The subject is a tag, account, first post, list or group."""
        visible = [post for post in self.posts.values() if self.can_see(viewer, post)]
        heard = [post for post in visible if (viewer, post.author) not in self.mutes]
        public = [
            post
            for post in heard
            if not (post.parent or post.original or post.group or post.author in self.protected)
        ]
        match kind:
            case "home":
                followed = {followee for follower, followee in self.follows if follower == viewer}
                tags = {tag for account, tag in self.followed_tags if account == viewer}
                posts = self._circle(viewer, followed | {viewer}, heard)
                posts += [post for post in public if self.tags(post) & tags]
                posts += [p for p in heard if (p.group, viewer) in self.joined and not p.parent]
            case "public":
                posts = public
            case "tag":
                posts = [post for post in public if subject in self.tags(post)]
            case "user":
                posts = [post for post in visible if post.author == subject and not post.group]
            case "conversation":
                posts = [post for post in heard if post.parent and post.first.id == subject]
            case "group":
                posts = [post for post in heard if post.group == subject and not post.parent]
            case "list":
                members = {account for list_id, account in self.members if list_id == subject}
                posts = self._circle(viewer, members, heard)
        return sorted({post.id for post in posts}, reverse=True)

    def _circle(self, viewer, circle, heard):
        admitted = [post for post in heard if self._admits(viewer, circle, post)]

        def is_repeat(post):
            return post.original and any(
                post.original in (earlier, earlier.original)
                and earlier.id < post.id
                and post.milliseconds - earlier.milliseconds <= SIX_HOURS_MS
                for earlier in admitted
            )

        return [post for post in admitted if not is_repeat(post)]

    def _admits(self, viewer, circle, post):
        if post.author not in circle or post.group:
            return False
        if post.parent and post.author != viewer:
            addressee = post.parent.author
            if addressee != viewer and addressee not in circle:
                return False
            if (viewer, addressee) in self.mutes or self.has_block(viewer, addressee):
                return False
        if post.original:
            is_muted = (viewer, post.original.author) in self.mutes
            return not is_muted and self.follows.get((viewer, post.author), True)
        return True

    def causes(self):
        """Everything that is a reason for a notification now: (whose, kind, post id, actor)."""
        found = {(self.posts[liked].author, "LIKE", liked, fan) for fan, liked in self.likes}
        found |= {(followee, "FOLLOW_REQUEST", 0, fan) for fan, followee in self.requests}
        for fan, followee in self.follows:
            was_approved = (fan, followee) in self.approved
            found.add(
                (fan, "FOLLOW_APPROVED", 0, followee)
                if was_approved
                else (followee, "FOLLOW", 0, fan)
            )
        for post in self.posts.values():
            if post.original:
                found.add((post.original.author, "REPOST", post.original.id, post.author))
                continue
            kinds = dict.fromkeys(self.words[post.id].mentioned, "MENTION")
            kinds |= {post.quoted.author: "QUOTE"} if post.quoted else {}
            kinds |= {post.parent.author: "REPLY"} if post.parent else {}
            found |= {(whose, kind, post.id, post.author) for whose, kind in kinds.items()}
        return {cause for cause in found if cause[0] != cause[3]}

    def bell(self, viewer):
        """The causes that the viewer is shown."""
        return {
            (whose, kind, post_id, actor)
            for whose, kind, post_id, actor in self.causes()
            if whose == viewer
            and self.is_active(actor)
            and (viewer, actor) not in self.mutes
            and not self.has_block(viewer, actor)
            and (not post_id or self.can_see(viewer, self.posts[post_id]))
        }

    def repost_by(self, account, original):
        mine = (p for p in self.posts.values() if (p.author, p.original) == (account, original))
        return next(mine, None)

    def follow(self, follower, followee, show_reposts):
        pair = (follower, followee)
        earlier = self.requests.pop(pair, self.follows.get(pair, True))
        waits = followee in self.protected and pair not in self.follows
        target = self.requests if waits else self.follows
        target[pair] = earlier if show_reposts is None else show_reposts

    def approve(self, followee, follower):
        if (follower, followee) in self.requests:
            self.follows[follower, followee] = self.requests.pop((follower, followee))
            self.approved.add((follower, followee))

    def unfollow(self, follower, followee):
        self.follows.pop((follower, followee), None)
        self.approved.discard((follower, followee))
        self.requests.pop((follower, followee), None)

    def block(self, blocker, target):
        self.blocks.add((blocker, target))
        self.unfollow(blocker, target)
        self.unfollow(target, blocker)

    def delete_post(self, post):
        self.posts = {p.id: p for p in self.posts.values() if post not in (p, p.original)}
        self.likes = {(account, liked) for account, liked in self.likes if liked != post.id}

    def delete_group(self, group):
        for post in [post for post in self.posts.values() if post.group == group]:
            self.delete_post(post)
        self.joined = {pair for pair in self.joined if pair[0] != group}

    def delete_account(self, account):
        self.deleted.add(account)
        for post in [post for post in self.posts.values() if post.author == account]:
            self.delete_post(post)
        self.follows = {pair: show for pair, show in self.follows.items() if account not in pair}
        self.requests = {pair: show for pair, show in self.requests.items() if account not in pair}
        self.mutes = {pair for pair in self.mutes if account not in pair}
        self.blocks = {pair for pair in self.blocks if account not in pair}
        self.likes = {like for like in self.likes if like[0] != account}
        self.members = {pair for pair in self.members if pair[1] != account}
        self.joined = {pair for pair in self.joined if pair[1] != account}

    def post_counts(self, post):
        return (
            sum(liked == post.id for _, liked in self.likes),
            sum(other.parent == post for other in self.posts.values()),
            sum(other.original == post for other in self.posts.values()),
        )

    def account_counts(self, account):
        return (
            sum(followee == account for _, followee in self.follows),
            sum(follower == account for follower, _ in self.follows),
            sum(post.author == account and not post.group for post in self.posts.values()),
        )
