"""The product's rules once more, in memory and as plainly as possible. Shares no code with it."""

from dataclasses import dataclass, field

SIX_HOURS_MS = 6 * 60 * 60 * 1000


@dataclass(frozen=True)
class Post:
    id: int
    author: int
    parent: "Post | None" = None
    original: "Post | None" = None
    tags: frozenset = frozenset()

    @property
    def first(self):
        """Of its conversation."""
        return self.parent.first if self.parent else self

    @property
    def milliseconds(self):
        return self.id >> 21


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
            and (
                author not in self.protected or author == viewer or (viewer, author) in self.follows
            )
            and (post.original is None or self.can_see(viewer, post.original))
        )

    def feed(self, viewer, kind, subject=None):
        """The ids, newest first. The subject is a tag, an account, a first post or a list."""
        visible = [post for post in self.posts.values() if self.can_see(viewer, post)]
        heard = [post for post in visible if (viewer, post.author) not in self.mutes]
        public = [
            post
            for post in heard
            if not (post.parent or post.original or post.author in self.protected)
        ]
        match kind:
            case "home":
                followed = {followee for follower, followee in self.follows if follower == viewer}
                tags = {tag for account, tag in self.followed_tags if account == viewer}
                posts = self._circle(viewer, followed | {viewer}, heard)
                posts += [post for post in public if post.tags & tags]
            case "public":
                posts = public
            case "tag":
                posts = [post for post in public if subject in post.tags]
            case "user":
                posts = [post for post in visible if post.author == subject]
            case "conversation":
                posts = [post for post in heard if post.parent and post.first.id == subject]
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
        if post.author not in circle:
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

    def unfollow(self, follower, followee):
        self.follows.pop((follower, followee), None)
        self.requests.pop((follower, followee), None)

    def block(self, blocker, target):
        self.blocks.add((blocker, target))
        self.unfollow(blocker, target)
        self.unfollow(target, blocker)

    def delete_post(self, post):
        self.posts = {p.id: p for p in self.posts.values() if post not in (p, p.original)}
        self.likes = {(account, liked) for account, liked in self.likes if liked != post.id}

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
            sum(post.author == account for post in self.posts.values()),
        )
