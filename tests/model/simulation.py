"""Applies each action to the real system and to the reference, and compares the two."""

from datetime import UTC, datetime, timedelta
from itertools import count
from unittest.mock import AsyncMock, patch

import pytest

from fanline.base.errors import Forbidden, NotFound
from fanline.feeds.definitions import defined_feed
from fanline.model.details import load_details
from fanline.model.topics import TopicKind
from fanline.model.viewpoint import Viewpoint
from fanline.stores import batches, event_log
from fanline.stores.cache import keys
from fanline.stores.postgres.partitions import ensure_partitions
from fanline.stores.system_state import start_generation
from fanline.usecases import (
    editing,
    follows,
    groups,
    likes,
    lists,
    memberships,
    moderation,
    mutes_and_blocks,
    reposts,
    tags,
)
from fanline.usecases.accounts import update_profile
from fanline.usecases.consumers import replay
from fanline.usecases.erasure import delete_account
from fanline.usecases.external import set_suspended
from fanline.usecases.post_deletion import delete_post
from tests.model.bells import Bells
from tests.model.reference import Post, Reference, Words
from tests.model.subscriber import Subscriber
from tests.support.clock import date_posts, set_clock

FIRST_HOURS_AGO = 1000
OPEN, CLOSED = GROUPS = ("park", "club")


class Simulation:
    """Two API processes take turns: what one changes, the other has to serve."""

    def __init__(self, worlds, hub):
        self.worlds, self.hub = worlds, hub
        self.world, self.services = worlds[0], worlds[0].services
        self.subscribers = []
        self.lists = {}
        self.clock_seconds = 0
        self.reference = Reference()
        self.bells = Bells(self.services, self.reference)
        self.accounts = []
        self.every_post = []
        self._versions = count()
        self.hours_ago = FIRST_HOURS_AGO

    async def start(self, people):
        await self.world.empty()
        now = datetime.now(UTC)
        await ensure_partitions(
            self.services.database, [now - timedelta(days) for days in (21, 42, 63)]
        )
        await self.pass_hours(0)
        self.accounts = [await self.world.account(f"person{number}") for number in range(people)]
        for account in self.accounts:
            self.lists[account] = await lists.create_list(self.services, account, "mine")
        for group in GROUPS:
            await self._make_group(group)

    def change_process(self):
        self.world = self.worlds[self.world is self.worlds[0]]
        self.services = self.world.services

    async def watch(self, account, kind, subject=None):
        self.subscribers.append(
            Subscriber(self.worlds[len(self.subscribers) % 2], self.hub, account, kind, subject)
        )
        await self.subscribers[-1].sign_in()

    def watchers(self):
        return [each for each in self.subscribers if self.reference.is_active(each.account)]

    def expected(self, watcher):
        return self.reference.feed(watcher.account, watcher.kind, watcher.subject)

    async def stop(self):
        for subscriber in self.subscribers:
            subscriber.drop()

    async def step_clock(self, seconds):
        self.clock_seconds += seconds
        await set_clock(self.world, self.clock_seconds)

    async def pass_hours(self, hours):
        self.hours_ago -= hours
        await date_posts(self.world, self.hours_ago)

    async def _attempt(self, action, refusal=None):
        """Runs the action, which has to be refused if and only if the reference says so."""
        self.bells.remember_causes()
        if refusal is None:
            return await action or True
        with pytest.raises(refusal):
            await action
        return None

    def _hidden(self, viewer, post):
        return None if self.reference.can_see(viewer, post) else NotFound

    def _remember(self, post):
        self.reference.posts[post.id] = post
        self.every_post.append(post)

    def _outsider(self, account, group):
        if not self.reference.can_read(account, group):
            return NotFound
        return Forbidden if group and (group, account) not in self.reference.joined else None

    def _words(self, tags, mentioned):
        handles = [f"@person{self.accounts.index(account)}" for account in mentioned]
        text = " ".join(
            [f"v{next(self._versions)}", *(f"#{tag.upper()}" for tag in tags), *handles]
        )
        return Words(text, frozenset(tags), frozenset(mentioned))

    async def post(self, author, parent=None, quoted=None, tags=(), mentioned=(), group=None):
        refusal = (parent and self._hidden(author, parent)) or (
            quoted and self._hidden(author, quoted)
        )
        group = parent.group if parent else group
        words = self._words(tags, mentioned)
        writing = self.world.post(
            author,
            words.text,
            reply_to_id=parent and parent.id,
            quote_of_id=quoted and quoted.id,
            group_key=group,
        )
        if post_id := await self._attempt(writing, refusal or self._outsider(author, group)):
            parent, quoted = (each and (each.original or each) for each in (parent, quoted))
            self._remember(Post(post_id, author, parent, quoted=quoted, group=group))
            self.reference.words[post_id] = words
            # Immediate: no worker has run.
            assert (post_id in await self.world.timeline(author)) != bool(group and parent)

    async def edit(self, post, tags, mentioned):
        """By the service key."""
        words = self._words(tags, mentioned)
        change = editing.edit_post(
            self.services, None, post.id, {"text": words.text}, at_any_age=True
        )
        if await self._attempt(change, None if post.id in self.reference.posts else NotFound):
            self.reference.words[post.id] = words

    async def toggle_hidden(self, post):
        hidden = post.id not in self.reference.hidden
        change = moderation.set_hidden(self.services, None, post.id, hidden)
        if await self._attempt(change, None if post.id in self.reference.posts else NotFound):
            self.reference.hidden ^= {post.id}

    async def _make_group(self, group):
        await self._set_access(group, is_closed=group == CLOSED)

    async def _set_access(self, group, *, is_closed):
        changes = {"is_closed": is_closed}
        await groups.upsert_group(self.services, None, group, changes, may_create=True)
        (self.reference.closed.add if is_closed else self.reference.closed.discard)(group)

    async def close_group(self, group):
        await self._set_access(group, is_closed=True)

    async def replace_group(self, group):
        """Deletes it, and makes another with the same key."""
        await groups.delete_group(self.services, None, group)
        self.reference.delete_group(group)
        await self._make_group(group)

    async def toggle_membership(self, group, account):
        if (group, account) in self.reference.joined:
            await memberships.leave_group(self.services, account, group)
        elif group in self.reference.closed:
            await self._attempt(memberships.join_group(self.services, account, group), NotFound)
            await memberships.set_role(self.services, None, group, account, is_admin=False)
        else:
            await memberships.join_group(self.services, account, group)
        self.reference.joined ^= {(group, account)}

    async def delete_post(self, post):
        if post.id in self.reference.posts:
            await delete_post(self.services, None, post.id)
            self.reference.delete_post(post)

    async def repost(self, account, post):
        original = post.original or post
        existing = self.reference.repost_by(account, original)
        refusal = self._hidden(account, post)
        is_kept_in = original.group or original.author in self.reference.protected
        if not refusal and not existing and (is_kept_in or original.id in self.reference.hidden):
            refusal = Forbidden
        if ids := await self._attempt(reposts.repost(self.services, account, post.id), refusal):
            assert ids == (original.id, existing.id if existing else ids[1])
            if not existing:
                self._remember(Post(ids[1], account, original=original))

    async def undo_repost(self, repost):
        account, original = repost.author, repost.original
        if self.reference.is_active(account):
            undoing = reposts.undo_repost(self.services, account, original.id)
            await self._attempt(undoing, self._hidden(account, original))
            if existing := self.reference.repost_by(account, original):
                self.reference.delete_post(existing)

    async def like(self, account, post):
        if await self._attempt(
            likes.like(self.services, account, post.id), self._hidden(account, post)
        ):
            self.reference.likes.add((account, (post.original or post).id))

    async def unlike(self, account, post):
        post = post.original or post
        await self._attempt(
            likes.unlike(self.services, account, post.id), self._hidden(account, post)
        )
        self.reference.likes.discard((account, post.id))

    async def relate(self, verb, actor, target, *extra):
        reference = self.reference
        use_case, in_reference = {
            "follow": (follows.follow, reference.follow),
            "unfollow": (follows.unfollow, reference.unfollow),
            "approve": (follows.approve_follower, reference.approve),
            "remove": (follows.remove_follower, lambda *pair: reference.unfollow(*pair[::-1])),
            "mute": (mutes_and_blocks.mute, lambda *pair: reference.mutes.add(pair)),
            "unmute": (mutes_and_blocks.unmute, lambda *pair: reference.mutes.discard(pair)),
            "block": (mutes_and_blocks.block, reference.block),
            "unblock": (mutes_and_blocks.unblock, lambda *pair: reference.blocks.discard(pair)),
        }[verb]
        refusal = None
        works_on_suspended = verb not in ("follow", "approve", "mute")
        if target in reference.deleted or not (reference.is_active(target) or works_on_suspended):
            refusal = NotFound
        elif verb == "follow" and reference.has_block(actor, target):
            refusal = Forbidden
        if await self._attempt(use_case(self.services, actor, target, *extra), refusal):
            in_reference(actor, target, *extra)

    async def toggle_tag(self, account, tag):
        self.reference.followed_tags ^= {(account, tag)}
        is_followed = (account, tag) in self.reference.followed_tags
        await (tags.follow_tag if is_followed else tags.unfollow_tag)(self.services, account, tag)

    async def toggle_member(self, owner, account):
        list_id = self.lists[owner]
        if (list_id, account) in self.reference.members:
            change, refusal = lists.remove_from_list, None
        else:
            change = lists.add_to_list
            refusal = None if self.reference.is_active(account) else NotFound
        if await self._attempt(change(self.services, owner, list_id, account), refusal):
            self.reference.members ^= {(list_id, account)}

    async def toggle_protection(self, account):
        self.reference.protected ^= {account}
        is_protected = account in self.reference.protected
        await update_profile(self.services, account, {"is_protected": is_protected})

    async def toggle_suspension(self, account):
        if account not in self.reference.deleted:
            self.reference.suspended ^= {account}
            await set_suspended(self.services, account, account in self.reference.suspended)

    async def delete_account(self, account):
        await delete_account(self.services, account)
        self.reference.delete_account(account)

    async def evict(self, account, post):
        topics = [kind.of(account if kind is TopicKind.AUTHOR else 0) for kind in TopicKind]
        own = [keys.home_list(account), keys.account(account), keys.relationships(account)]
        candidates = [*own, keys.account_list(self.lists[account]), *map(keys.topic_list, topics)]
        evicted = [*candidates[len(self.every_post) % 3 :: 3], keys.post(post.id)]
        await self.world.cache_redis.delete(*evicted)

    async def reset_cache(self):
        async with self.services.database.write() as connection:
            await start_generation(connection)
        for world in self.worlds:
            await world.services.state.refresh()

    async def spoil_journal(self, *, is_overrun):
        if is_overrun:
            await self.world.cache_redis.xtrim(keys.JOURNAL, maxlen=1, approximate=False)
        else:
            await self.world.cache_redis.delete(keys.JOURNAL)

    async def run_batch(self, pick, *, is_announced):
        """Workers claim all that waits, in small batches, and only one of them gets to finish."""
        database, dispatchers = self.services.database, self.world.dispatchers()
        await event_log.append_pending(database)
        for name, dispatcher in dispatchers.items():
            size = min(dispatcher.consumer.batch_size, 1 + pick % 3)
            while await batches.claim_new(database, name, dispatcher.consumer.kind_names, size):
                pass
        if waiting := await self.world.sql(
            "SELECT id, consumer, is_replay FROM batches WHERE consumer = ANY(:names) ORDER BY -id",
            names=list(dispatchers),
        ):
            batch_id, name, is_replay = waiting[pick % len(waiting)]
            await self.world.sql(
                "UPDATE batches SET due_at = '-infinity' WHERE id = :id", id=batch_id
            )
            queue = self.services.queue
            with patch.object(queue, "announce", queue.announce if is_announced else AsyncMock()):
                await dispatchers[name].run_due(is_replay=is_replay)

    async def replay_recent_events(self, most=30):
        [(since,)] = await self.world.sql(
            "SELECT min(created_at) FROM events, log_state WHERE position > head - :count",
            count=most,
        )
        consumers = [each.consumer for each in self.world.dispatchers().values()]
        await replay(self.services, consumers, since)

    async def drain(self):
        await self.world.sql("UPDATE batches SET due_at = '-infinity'")
        await self.world.drain()
        for world in self.worlds:
            await world.services.state.refresh()

    async def listen(self, watcher, updates, *, then_drop):
        await watcher.connect()
        await self.hub.settle()
        watcher.read(updates)
        if then_drop:
            watcher.drop()

    async def check_streams(self):
        """Pages plus the events since equal fresh pages."""
        await self.drain()
        await self.hub.settle()
        for watcher in self.watchers():
            await watcher.catch_up()
            expected = {each: self.reference.text(each) for each in self.expected(watcher)}
            assert watcher.held == expected, watcher.key

    async def check_now(self, viewer, page_size):
        """Before the workers catch up a page may lack new posts, but shows nothing hidden."""
        reference = self.reference
        visible = await Viewpoint(self.services, viewer).visible_posts(
            [post.id for post in self.every_post]
        )
        expected = {post.id for post in self.every_post if reference.can_see(viewer, post)}
        assert set(visible) == expected, "visibility"
        for post_id, record in visible.items():
            assert record.repost_of_id or record.text == reference.text(post_id)
        await self.bells.check_now(viewer, page_size)
        unfinished = await self.world.sql("""
            SELECT kind FROM pending_events UNION SELECT kind FROM events, consumers
            WHERE name IN ('timeline', 'upkeep') AND (position > claimed OR EXISTS (
                SELECT FROM batches WHERE consumer = name AND NOT is_replay
                AND position BETWEEN first_position AND last_position
            ))
        """)
        if all(row.kind != "AccountErasureDue" for row in unfinished):
            await self._check_cached_details(viewer)
        for watcher in self.watchers():
            if watcher.account == viewer:
                served = await watcher.pages(page_size)
                assert served == sorted(set(served), reverse=True), watcher.key
                assert set(served) <= set(visible), watcher.key
                # Only home waits for a fan-out.
                awaited = {"AccountErasureDue", "PostCreated" if watcher.kind == "home" else None}
                if awaited.isdisjoint(row.kind for row in unfinished):
                    assert served == self.expected(watcher), watcher.key

    async def _check_cached_details(self, viewer):
        reference = self.reference
        details = await load_details(self.services, viewer, list(reference.posts), ())
        for post in reference.posts.values():
            flags = (viewer, post.id) in reference.likes, bool(reference.repost_by(viewer, post))
            assert details.post(post.id) == (*reference.post_counts(post), *flags), "details"

    async def check_everything(self, page_size):
        await self.drain()
        reference = self.reference
        for watcher in self.watchers():
            expected, key = self.expected(watcher), watcher.key
            assert await watcher.pages(page_size) == expected, key
            assert await self._walk_backwards(watcher, page_size) == expected, key
            assert await defined_feed(self.services.database, watcher.account or 0, key) == expected
        for account in filter(reference.is_active, self.accounts):
            await self.bells.check(account, page_size)
            await self._check_cached_details(account)
        present = [account for account in self.accounts if account not in reference.deleted]
        details = await load_details(self.services, None, list(reference.posts), present)
        for post in reference.posts.values():
            assert details.post(post.id)[:3] == reference.post_counts(post)
        for account in present:
            assert details.account(account)[:3] == reference.account_counts(account)

    async def _walk_backwards(self, watcher, page_size):
        ids, window = [], {"backwards": True, "look_behind": True}
        while page := await self.world.page(
            watcher.account, page_size, watcher.key, before=ids[0] if ids else None, **window
        ):
            assert page.has_next == bool(ids)
            ids = [post.id for post in page.posts] + ids
            if not page.has_previous:
                break
        return ids
