"""Compares everyone's notifications with the reference's causes."""

from collections import defaultdict

from fanline.feeds import bell
from fanline.model.viewpoint import Viewpoint


class Bells:
    def __init__(self, services, reference):
        self.services, self.reference = services, reference
        self.ever = set()
        self.before_mark = set()
        self.read = set()
        """Shown at a mark. One that was hidden or undone then may be read or not."""

    def remember_causes(self):
        self.ever |= self.reference.causes()

    async def walk(self, viewer, page_size):
        viewpoint, found = Viewpoint(self.services, viewer), []
        while page := await bell.read_notifications(
            viewpoint, page_size, **{"after": found[-1].seq} if found else {}
        ):
            found += page
        return found

    async def mark(self, viewer):
        """The workers must have caught up."""
        self.remember_causes()
        if listed := await self.walk(viewer, 100):
            await bell.mark_notifications_read(self.services, viewer, listed[0].seq)
            self.read |= self.reference.bell(viewer)
            self.before_mark |= {cause for cause in self.ever if cause[0] == viewer}

    async def check_now(self, viewer, page_size):
        """The badge equals the list even while the workers are behind."""
        listed = await self.walk(viewer, page_size)
        badge = len(await bell.read_unread(Viewpoint(self.services, viewer)))
        assert badge == sum(each.is_unread for each in listed), "bell: the badge is not the list"
        assert len({each.id for each in listed}) == len(listed), "bell: a repeat"
        return listed

    async def check(self, viewer, page_size):
        expected, served = defaultdict(set), defaultdict(list)
        for cause in self.reference.bell(viewer):
            expected[cause[1:3]].add(cause)
        # There is more than one if the clock has passed midnight, or the kind is not gathered.
        for each in await self.check_now(viewer, page_size):
            served[each.kind, each.post_id].append(each)
        assert served.keys() == expected.keys(), "bell: other notifications"
        for subject, causes in expected.items():
            actors = [actor for each in served[subject] for actor in each.actor_ids]
            assert set(actors) <= {cause[3] for cause in causes}, "bell: a wrong actor"
            assert len(set(actors)) == len(actors) >= min(3, len(causes)), "bell: too few actors"
            most = sum(cause[:3] == (viewer, *subject) for cause in self.reference.causes())
            count = sum(each.actor_count for each in served[subject])
            assert len(causes) <= count <= most, "bell: a wrong count of actors"
            is_unread = any(each.is_unread for each in served[subject])
            assert not (is_unread and causes <= self.read), "bell: unread again"
            assert is_unread or causes <= self.before_mark, "bell: read too soon"
