"""The product's rules once more, in memory and as plainly as possible. Shares no code with it."""

from dataclasses import dataclass, field

SIX_HOURS_MS = 6 * 60 * 60 * 1000


@dataclass(frozen=True)
class Post:
    id: int
    author: int
    parent: "Post | None" = None
    original: "Post | None" = None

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

    def is_active(self, account):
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

    def timeline(self, viewer):
        admitted = [post for post in self.posts.values() if self._admits(viewer, post)]

        def is_repeat(post):
            return post.original and any(
                post.original in (earlier, earlier.original)
                and earlier.id < post.id
                and post.milliseconds - earlier.milliseconds <= SIX_HOURS_MS
                for earlier in admitted
            )

        return sorted((post.id for post in admitted if not is_repeat(post)), reverse=True)

    def _admits(self, viewer, post):
        if post.author != viewer and (viewer, post.author) not in self.follows:
            return False
        if not self.can_see(viewer, post) or (viewer, post.author) in self.mutes:
            return False
        if post.parent and post.author != viewer:
            addressee = post.parent.author
            if addressee not in (viewer, post.author) and (viewer, addressee) not in self.follows:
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
