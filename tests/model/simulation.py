"""Applies each action to the real system and to the reference, and compares the two."""

from datetime import UTC, datetime, timedelta

import pytest

from fanline.base.errors import Forbidden, NotFound
from fanline.feeds.definition import defined_timeline
from fanline.model.details import load_details
from fanline.model.events import Consumer
from fanline.model.viewpoint import Viewpoint
from fanline.stores import event_log
from fanline.stores.cache import keys
from fanline.stores.postgres.partitions import ensure_partitions
from fanline.stores.system_state import start_generation
from fanline.usecases import follows, likes, mutes_and_blocks, reposts
from fanline.usecases.accounts import update_profile
from fanline.usecases.erasure import delete_account
from fanline.usecases.external import set_suspended
from fanline.usecases.post_deletion import delete_post
from fanline.workers.events import dispatchers
from tests.model.reference import Post, Reference
from tests.model.subscriber import Subscriber

_NEXT_POST_ID = """
    CREATE OR REPLACE FUNCTION next_post_id(is_repost boolean) RETURNS bigint LANGUAGE sql
    RETURN real_next_post_id(is_repost) - (CAST({hours_ago} AS bigint) * 3600000 << 21)
"""
FIRST_HOURS_AGO = 1000


class Simulation:
    def __init__(self, world, hub):
        self.world, self.services, self.hub = world, world.services, hub
        self.subscribers = {}
        self.reference = Reference()
        self.accounts = []
        self.every_post = []
        self.hours_ago = FIRST_HOURS_AGO

    async def start(self, people):
        await self.world.empty()
        now = datetime.now(UTC)
        await ensure_partitions(
            self.services.database, [now - timedelta(days) for days in (21, 42)]
        )
        await self.pass_hours(0)
        self.accounts = [await self.world.account(f"person{number}") for number in range(people)]
        for account in self.accounts:
            self.subscribers[account] = Subscriber(self.world, self.hub, account)
            await self.subscribers[account].sign_in()

    async def stop(self):
        for subscriber in self.subscribers.values():
            subscriber.drop()

    async def pass_hours(self, hours):
        self.hours_ago -= hours
        await self.world.sql(_NEXT_POST_ID.format(hours_ago=self.hours_ago))

    async def _attempt(self, action, refusal=None):
        """Runs the action, which has to be refused if and only if the reference says so."""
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

    async def post(self, author, parent=None, quoted=None):
        refusal = (parent and self._hidden(author, parent)) or (
            quoted and self._hidden(author, quoted)
        )
        writing = self.world.post(
            author, reply_to_id=parent and parent.id, quote_of_id=quoted and quoted.id
        )
        if post_id := await self._attempt(writing, refusal):
            self._remember(Post(post_id, author, parent=parent and (parent.original or parent)))
            # Immediate: no worker has run.
            assert post_id in await self.world.timeline(author)

    async def delete_post(self, post):
        if post.id in self.reference.posts:
            await delete_post(self.services, None, post.id)
            self.reference.delete_post(post)

    async def repost(self, account, post):
        original = post.original or post
        existing = self.reference.repost_by(account, original)
        refusal = self._hidden(account, post)
        if not refusal and not existing and original.author in self.reference.protected:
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
        if not reference.is_active(target):
            refusal = NotFound
        elif verb == "follow" and reference.has_block(actor, target):
            refusal = Forbidden
        if await self._attempt(use_case(self.services, actor, target, *extra), refusal):
            in_reference(actor, target, *extra)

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
        kinds = (keys.home_list, keys.author_list, keys.account)
        evicted = [kinds[account % 3](account), *([keys.post(post.id)] if post else [])]
        await self.world.cache_redis.delete(*evicted)

    async def reset_cache(self):
        async with self.services.database.write() as connection:
            await start_generation(connection)
        await self.services.state.refresh()

    async def run_job(self, pick, *, again):
        """Handles one outbox entry out of its turn, or one that was handled before."""
        candidates = await self.world.sql(
            "SELECT id, consumer FROM outbox WHERE consumer <> 'search'"
            " AND (finished_at IS NOT NULL) = :again ORDER BY id DESC",
            again=again,
        )
        if candidates:
            entry_id, consumer = candidates[pick % len(candidates)]
            await self.world.sql(
                "UPDATE outbox SET finished_at = NULL, attempts = 0, due_at = now() WHERE id = :id",
                id=entry_id,
            )
            await dispatchers(self.services)[Consumer(consumer)].run_these([entry_id])

    async def replay_recent_events(self):
        times = await self.world.sql("SELECT created_at FROM outbox ORDER BY id DESC LIMIT 30")
        await event_log.replay(self.services.database, times[-1].created_at)

    async def listen(self, account, updates, *, then_drop):
        subscriber = self.subscribers[account]
        await subscriber.connect()
        await self.hub.settle()
        subscriber.read(updates)
        if then_drop:
            subscriber.drop()

    async def check_streams(self):
        """Pages plus the events since equal fresh pages."""
        await self.world.drain()
        for account in filter(self.reference.is_active, self.accounts):
            subscriber = self.subscribers[account]
            await subscriber.catch_up()
            assert sorted(subscriber.held, reverse=True) == self.reference.timeline(account)

    async def check_now(self, viewer, page_size):
        """Before the outbox drains a page may lack new posts, but shows nothing hidden."""
        served = await self.world.timeline(viewer, page_size)
        assert served == sorted(set(served), reverse=True)
        reference = self.reference
        assert all(reference.can_see(viewer, reference.posts[post_id]) for post_id in served)
        visible = await Viewpoint(self.services, viewer).visible_posts(
            [post.id for post in self.every_post]
        )
        assert set(visible) == {p.id for p in self.every_post if reference.can_see(viewer, p)}
        unfinished = await self.world.sql(
            "SELECT 1 FROM outbox WHERE finished_at IS NULL AND event ->> 'kind' IN"
            " ('PostCreated', 'AccountErasureDue') AND consumer <> 'search'"
        )
        if not unfinished:
            assert served == reference.timeline(viewer)

    async def check_everything(self, page_size):
        await self.world.drain()
        reference = self.reference
        for viewer in filter(reference.is_active, self.accounts):
            expected = reference.timeline(viewer)
            assert await self.world.timeline(viewer, page_size) == expected
            assert await self._walk_backwards(viewer, page_size) == expected
            assert await defined_timeline(self.services.database, viewer) == expected
        present = [account for account in self.accounts if account not in reference.deleted]
        details = await load_details(self.services, None, list(reference.posts), present)
        for post in reference.posts.values():
            assert details.post(post.id)[:3] == reference.post_counts(post)
        for account in present:
            assert details.account(account)[:3] == reference.account_counts(account)

    async def _walk_backwards(self, viewer, page_size):
        ids, has_previous = [], True
        while has_previous:
            page = await self.world.page(
                viewer, page_size, before=ids[0] if ids else None, backwards=True, look_behind=True
            )
            assert page.has_next == bool(ids)
            ids = [post.id for post in page.posts] + ids
            has_previous = page.has_previous
        return ids
