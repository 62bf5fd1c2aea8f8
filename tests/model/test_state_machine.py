"""Random histories, with a tiny cap and threshold, compared with an independent model.

FANLINE_MODEL_EXAMPLES=500 runs a longer search.
"""

import asyncio
import itertools
import os
from functools import partial

import pytest
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from fanline.base.text.tags import tag_id
from fanline.feeds.bell import read_notifications
from fanline.feeds.feed import Feed
from fanline.feeds.kinds import KINDS
from fanline.feeds.kinds.user import UserFeed
from fanline.feeds.live.hub import open_hub
from fanline.model.topics import TopicKind
from tests.model.simulation import CLOSED, GROUPS, OPEN, Simulation

PEOPLE = 5
HOURS_LATER = [0, 4, 7]
TAGS = ["cats", "猫"]
EXAMPLES = int(os.environ.get("FANLINE_MODEL_EXAMPLES", "5"))

person = st.integers(0, PEOPLE - 1)
other = st.integers(1, PEOPLE - 1)
recent = st.integers(0, 7)
page_size = st.integers(1, 7)
tag = st.sampled_from(TAGS)
group = st.sampled_from(GROUPS)


class Timelines(RuleBasedStateMachine):
    """Each rule picks its people and posts, and hands them to the simulation."""

    def __init__(self, worlds, hub, loop):
        super().__init__()
        self.loop, self.steps = loop, itertools.count()
        self.simulation = Simulation(worlds, hub)

    def run(self, step):
        if next(self.steps) % 3 == 0:
            self.simulation.change_process()
        return asyncio.run_coroutine_threadsafe(step, self.loop).result()

    def active(self, number):
        accounts = list(filter(self.simulation.reference.is_active, self.simulation.accounts))
        return accounts[number % len(accounts)]

    def pair(self, number, distance):
        accounts, actor = self.simulation.accounts, self.active(number)
        return actor, accounts[(accounts.index(actor) + distance) % PEOPLE]

    def living(self, numbers):
        return sorted({self.active(number) for number in numbers})

    def recent_post(self, age, only=lambda post: True):
        posts = list(filter(only, self.simulation.every_post))
        return posts[-1 - age % len(posts)] if posts else None

    def has_people_to_spare(self):
        return sum(map(self.simulation.reference.is_active, self.simulation.accounts)) > 3

    @initialize(graph=st.randoms(use_true_random=True))
    def start(self, graph):
        self.run(self.simulation.start(PEOPLE))
        for number in range(PEOPLE):
            self.post(number, 1, [TAGS[number % 2]])
            self.toggle_tag(number, graph.choice(TAGS))
            for key in GROUPS:
                if number in (0, 1) or (number > 2 and graph.random() < 0.6):
                    self.toggle_membership(number, key)
                    self.post_in_group(number, key, [number + 1])
            for distance in range(1, PEOPLE):
                if graph.random() < 0.6:
                    self.follow(number, distance, None)
                if number < 2 and graph.random() < 0.6:
                    self.toggle_member(number, number + distance)
        self.watch_every_kind()
        # A history to begin with, so that even a short run has something to hide and to repeat.
        for _ in range(3):
            crowd = [(graph.randrange(PEOPLE), graph.choice(HOURS_LATER)) for _ in range(3)]
            self.repost(crowd, graph.randrange(8))
            self.reply_or_quote(graph.randrange(PEOPLE), graph.randrange(8), "parent")
        self.check_streams()

    def watch_every_kind(self):
        """Everyone's home, and two or more feeds of each other kind."""
        simulation = self.simulation
        people, first = simulation.accounts, simulation.every_post[0].id
        for watching in [
            *[(each, "home") for each in people],
            *[(each, "list", simulation.lists[each]) for each in people[:2]],
            *[(each, "public") for each in (people[2], None)],
            *[(people[3], "tag", TAGS[0]), (people[0], "tag", TAGS[1])],
            *[(each, "user", people[1]) for each in (people[4], people[2])],
            *[(each, "conversation", first) for each in people[3:]],
            *[(people[0], "group", CLOSED), (people[2], "group", OPEN)],
            *[(each, "conversation", simulation.every_post[1].id) for each in people[1:3]],
        ]:
            self.run(simulation.watch(*watching))
        for number in range(PEOPLE):
            self.join_the_first_conversation(number, number)

    @rule(who=person, count=st.integers(1, 5), tags=st.sets(tag))
    def post(self, who, count, tags=()):
        for _ in range(count):
            self.run(self.simulation.post(self.active(who), tags=sorted(tags)))

    @rule(who=person, age=recent, kind=st.sampled_from(["parent", "parent", "quoted"]))
    def reply_or_quote(self, who, age, kind):
        target = {kind: self.recent_post(age)}
        mentioned = self.living([age] if age > 3 else [])
        self.run(
            self.simulation.post(
                self.active(who), tags=TAGS[: age % 2], mentioned=mentioned, **target
            )
        )

    @rule(who=person, key=group, mentioned=st.lists(person, max_size=2))
    def post_in_group(self, who, key, mentioned):
        words = {"tags": TAGS[:1], "mentioned": self.living(mentioned)}
        self.run(self.simulation.post(self.active(who), group=key, **words))

    @rule(who=person, age=recent)
    def reply_in_group(self, who, age):
        self.run(self.simulation.post(self.active(who), self.recent_post(age, lambda p: p.group)))

    @rule(who=person, key=group)
    def toggle_membership(self, who, key):
        self.run(self.simulation.toggle_membership(key, self.active(who)))

    @rule(key=group, fate=st.sampled_from(["close_group", "close_group", "replace_group"]))
    def end_group(self, key, fate):
        self.run(getattr(self.simulation, fate)(key))

    @rule(age=recent, edits=st.lists(st.tuples(st.sets(tag), st.sets(person)), min_size=1))
    def edit(self, age, edits):
        post = self.recent_post(age, only=lambda post: not (post.original or post.quoted))
        for tags, mentioned in edits[:3]:
            self.run(self.simulation.edit(post, sorted(tags), self.living(mentioned)))

    @rule(age=recent, times=st.integers(1, 2), waits=st.booleans())
    def toggle_hidden(self, age, times, waits):
        post = self.recent_post(age)
        for _ in range(times):
            self.run(self.simulation.toggle_hidden(post.original or post))
            if waits:
                self.check_streams()

    @rule(who=person)
    def read_bell(self, who):
        self.run(self.simulation.drain())
        self.run(self.simulation.bells.mark(self.active(who)))

    @rule(who=person, age=recent)
    def join_the_first_conversation(self, who, age):
        parent = self.recent_post(
            age, only=lambda post: post.first is self.simulation.every_post[0]
        )
        self.run(self.simulation.post(self.active(who), parent))

    @rule(age=recent)
    def delete_from_the_first_conversation(self, age):
        post = self.recent_post(age, only=lambda post: post.first is self.simulation.every_post[0])
        self.run(self.simulation.delete_post(post))

    @rule(who=person, tag=tag)
    def toggle_tag(self, who, tag):
        self.run(self.simulation.toggle_tag(self.active(who), tag))

    @rule(owner=st.integers(0, 1), whom=person)
    def toggle_member(self, owner, whom):
        member = self.simulation.accounts[whom % PEOPLE]
        self.run(self.simulation.toggle_member(self.active(owner), member))

    @rule(seconds=st.sampled_from([-4, -3600, -7 * 3600, 60]))
    def step_clock(self, seconds):
        self.run(self.simulation.step_clock(seconds))

    @rule(age=recent)
    def delete_post(self, age):
        self.run(self.simulation.delete_post(self.recent_post(age)))

    @rule(crowd=st.lists(st.tuples(person, st.sampled_from(HOURS_LATER)), min_size=1), age=recent)
    def repost(self, crowd, age):
        post = self.recent_post(age)
        for who, hours_later in crowd[:4]:
            self.run(self.simulation.pass_hours(hours_later))
            self.run(self.simulation.repost(self.active(who), post))

    @rule(age=recent)
    def undo_repost(self, age):
        if repost := self.recent_post(age, only=lambda post: post.original):
            self.run(self.simulation.undo_repost(repost))

    @rule(who=person)
    def all_repost_and_the_first_undoes_it(self, who):
        self.post(who, 1)
        self.repost([(who + 1, 7), (who + 2, 0), (who + 3, 0)], age=0)
        self.check_streams()
        self.undo_repost(age=2)
        self.check_streams()

    @rule(who=person, age=recent, verb=st.sampled_from(["like", "like", "unlike"]))
    def like(self, who, age, verb):
        self.run(getattr(self.simulation, verb)(self.active(who), self.recent_post(age)))

    @rule(who=person, whom=other, show_reposts=st.sampled_from([None, True, False]))
    def follow(self, who, whom, show_reposts):
        self.run(self.simulation.relate("follow", *self.pair(who, whom), show_reposts))

    @rule(who=person, whom=other, verb=st.sampled_from(["mute", "block", "unfollow", "remove"]))
    def step_away(self, who, whom, verb):
        self.run(self.simulation.drain())
        self.run(self.simulation.relate(verb, *self.pair(who, whom)))
        self.read(who, 20)

    @rule(whom=person, verb=st.sampled_from(["mute", "block"]))
    def everyone_turns_away(self, whom, verb):
        target = self.active(whom)
        for account in sorted({self.active(number) for number in range(PEOPLE)} - {target}):
            self.run(self.simulation.relate(verb, account, target))
        self.check_streams()
        for account in sorted({self.active(number) for number in range(PEOPLE)} - {target}):
            self.run(self.simulation.relate(f"un{verb}", account, target))

    @rule(who=person, verb=st.sampled_from(["approve", "unmute", "unblock"]))
    def make_peace_with_everyone(self, who, verb):
        for whom in range(1, PEOPLE):
            self.run(self.simulation.relate(verb, *self.pair(who, whom)))

    @rule(whom=person, fan=other, demote_first=st.booleans())
    def promote_or_demote(self, whom, fan, demote_first):
        """The crowd comes and goes, and one loyal fan keeps a warm timeline throughout."""
        author, loyal_fan = self.active(whom), self.active(whom + fan)
        crowd = sorted({self.active(number) for number in range(PEOPLE)} - {author, loyal_fan})
        for verb, *extra in [("unfollow",), ("follow", None)][:: 1 if demote_first else -1]:
            self.run(self.simulation.world.timeline(loyal_fan))
            for member in crowd:
                self.run(self.simulation.relate(verb, member, author, *extra))
            self.run(self.simulation.post(author))
            self.run(self.simulation.drain())
            self.run(self.simulation.world.timeline(loyal_fan))
            self.run(self.simulation.post(author))
        self.run(self.simulation.drain())
        self.run(self.simulation.check_now(loyal_fan, 5))

    @rule(who=person)
    def toggle_protection(self, who):
        self.run(self.simulation.toggle_protection(self.active(who)))

    @rule(who=person, fate=st.sampled_from(["suspend", "restore", "restore", "delete"]))
    def moderate(self, who, fate):
        if fate == "restore":
            for account in sorted(self.simulation.reference.suspended):
                self.run(self.simulation.toggle_suspension(account))
        elif self.has_people_to_spare() and fate == "suspend":
            self.run(self.simulation.toggle_suspension(self.active(who)))
        elif self.has_people_to_spare():
            self.run(self.simulation.delete_account(self.active(who)))

    @rule(
        who=person, age=recent, how=st.sampled_from(["evict", "flush", "reset", "lose", "overrun"])
    )
    def lose_cache(self, who, age, how):
        if how == "evict":
            self.run(self.simulation.evict(self.active(who), self.recent_post(age)))
        elif how in ("lose", "overrun"):
            self.run(self.simulation.spoil_journal(is_overrun=how == "overrun"))
        elif how == "flush":
            self.run(self.simulation.world.cache_redis.flushall())
        else:
            self.run(self.simulation.reset_cache())

    @rule(picks=st.lists(st.tuples(recent, st.booleans()), min_size=1, max_size=4), again=recent)
    def run_batches_out_of_order(self, picks, again):
        if again > 4:
            self.run(self.simulation.replay_recent_events(again))
        for pick, is_announced in picks:
            self.run(self.simulation.run_batch(pick, is_announced=is_announced))

    @rule(who=person, size=page_size)
    def read(self, who, size):
        self.run(self.simulation.check_now(self.active(who), size))

    @rule(size=page_size)
    def check_everything(self, size):
        self.run(self.simulation.check_everything(size))

    @rule(start=st.integers(0, 2), updates=st.integers(0, 3), then_drop=st.booleans())
    def listen(self, start, updates, then_drop):
        for watcher in self.simulation.watchers()[start::3]:
            self.run(self.simulation.listen(watcher, updates, then_drop=then_drop))

    @rule()
    def check_streams(self):
        self.run(self.simulation.check_streams())

    def teardown(self):
        try:
            self.check_streams()
            self.check_everything(3)
            self.run(self.simulation.replay_recent_events())
            self.check_everything(100)
            self.check_streams()
        finally:
            self.run(self.simulation.stop())
            self.run(self.simulation.step_clock(-self.simulation.clock_seconds))


@pytest.mark.parametrize(
    ("threshold", "cap"),
    [(3, 3), (3, 12), (0, 4), (1000, 6)],
    ids=["hybrid-tiny", "hybrid", "pull", "push"],
)
async def test_every_history_gives_the_models_feeds(
    make_world, database_with_a_clock, threshold, cap
):
    worlds = await two_worlds(
        make_world,
        database_url=database_with_a_clock,
        celebrity_threshold=threshold,
        timeline_cap=cap,
    )
    await search(worlds, threshold * 100 + cap, EXAMPLES)


PLANTED_BUGS = {
    "home": (
        "topics",
        lambda feed: {TopicKind.AUTHOR: {feed.viewer.viewer_id, *feed.viewer.following}},
    ),
    "public": ("holds", lambda feed, post, loaded: post.topics[-1] == "everyone:0"),
    "tag": ("topics", lambda feed: {TopicKind.TAG: [tag_id(TAGS[0])]}),
    "user": ("accepts", Feed.accepts),
    "conversation": ("accepts", UserFeed.accepts),
    "list": ("hides_repeats", False),
    "group": ("accepts", UserFeed.accepts),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
async def test_a_planted_bug_is_caught(make_world, database_with_a_clock, monkeypatch, kind):
    monkeypatch.setattr(KINDS[kind], *PLANTED_BUGS[kind])
    worlds = await two_worlds(make_world, database_url=database_with_a_clock, timeline_cap=6)
    with pytest.raises(AssertionError, match=f"^{kind}"):
        await search(worlds, 1, examples=30)


@pytest.mark.parametrize(
    ("target", "bug", "message"),
    [
        (
            "fanline.model.viewpoint.may_read_group",
            lambda _, group: bool(group),
            "^(visibility|conversation|bell)",
        ),
        ("fanline.feeds.bell.read_unread", partial(read_notifications, wanted=100), "^bell"),
        ("fanline.model.events.Liked.recounted_posts", lambda _: (), "^details"),
    ],
    ids=["a closed group leaks", "the badge miscounts", "a cached count goes stale"],
)
async def test_a_planted_leak_or_miscount_is_caught(
    make_world, database_with_a_clock, monkeypatch, target, bug, message
):
    monkeypatch.setattr(target, bug)
    worlds = await two_worlds(make_world, database_url=database_with_a_clock, timeline_cap=6)

    with pytest.raises(AssertionError, match=message):
        await search(worlds, 1, examples=30)


async def two_worlds(make_world, **settings):
    """The second has room for a few dozen records, and so keeps evicting."""
    return [await make_world(**settings), await make_world(memory_cache_bytes=60_000, **settings)]


async def search(worlds, number, examples):
    loop = asyncio.get_running_loop()

    @seed(number)
    def machine():
        return Timelines(worlds, hub, loop)

    options = settings(
        max_examples=examples,
        stateful_step_count=50,
        phases=[Phase.generate],
        report_multiple_bugs=False,
    )
    async with open_hub(worlds[0].services) as hub:
        await asyncio.to_thread(run_state_machine_as_test, machine, settings=options)
